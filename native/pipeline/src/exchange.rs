//! The stages on either side of Spark's shuffle.

use std::sync::Arc;

use arrow::array::builder::make_view;
use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, Int32Array};
use arrow::buffer::Buffer;
use icekeel_error::{Error, Result};
use icekeel_memory::{Reservation, TaskMemory};
use icekeel_model::Field;
use icekeel_scan::Handling;
use icekeel_shuffle::{FrameHeader, Framer, Frames, Partitioning, SPARK_SEED, Shape, read_frames};
use icekeel_spark_rows::to_columns;

use crate::batch::Batch;
use crate::keys::{Key, Keys};
use crate::stage::{Intake, Stage};

pub struct Distribution {
    pub columns: Vec<Field>,
    pub keys: Vec<Key>,
    pub partitions: Partitions,
}

pub enum Partitions {
    Hashed(u32),
    /// The keys that end each range but the last, as `UnsafeRow`s.
    Ranges(Vec<u8>),
}

fn shape(columns: &[Field], memory: &TaskMemory) -> Shape {
    Shape::new(columns.iter().map(|column| column.ty.to_arrow()).collect(), memory.share())
}

/// Gives a row for each frame: its partition and its bytes.
pub struct ToFrames {
    keys: Keys,
    framer: Framer,
    /// Of the batch that Spark is answering for.
    rows_in_doubt: usize,
}

impl ToFrames {
    pub fn new(
        Distribution { columns, keys, partitions }: Distribution,
        memory: &TaskMemory,
    ) -> Result<Self> {
        let (order, keys) = (Keys::order(&keys), Keys::new(&keys)?);
        let partitioning = match partitions {
            Partitions::Hashed(count) => Partitioning::Hash { count, seed: SPARK_SEED },
            Partitions::Ranges(rows) => {
                let (order, (bounds, _)) =
                    (order?, to_columns(&keys.values.answer_fields, &[], rows.into())?);
                Partitioning::Range { bounds: order.encode(&keys.values.answered(&bounds)?)?, order }
            }
        };
        Ok(Self {
            keys,
            framer: Framer::new(shape(&columns, memory), partitioning, memory),
            rows_in_doubt: 0,
        })
    }
}

impl Stage for ToFrames {
    fn handling(&self) -> Handling {
        Handling::ONE_COPY
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        let (columns, rows) = (batch.rows.columns(), batch.rows.len());
        if let Err(refusal) =
            self.framer.admit(columns, rows, self.keys.working_bytes(self.keys.encoded(batch), rows))
        {
            return Ok(Intake::Refused(refusal));
        }
        match self.keys.values.evaluate(batch) {
            Some(keys) => self.framer.push(columns, &keys, rows).map(|()| Intake::Taken),
            None => {
                self.rows_in_doubt = rows;
                Ok(Intake::InDoubt)
            }
        }
    }

    fn answer_fields(&self) -> &[Field] {
        &self.keys.values.answer_fields
    }

    fn take_answered(&mut self, batch: &Batch, answers: &[ArrayRef]) -> Result<Intake> {
        self.rows_in_doubt -= batch.rows.len();
        self.framer.push(batch.rows.columns(), &self.keys.values.answered(answers)?, batch.rows.len())?;
        Ok(Intake::Taken)
    }

    fn next_output(&mut self, has_input_ended: bool) -> Result<Option<Batch>> {
        if self.rows_in_doubt > 0 {
            return Ok(None);
        }
        let Some(Frames { partitions, ends, bytes }) = self.framer.next_frames(has_input_ended)? else {
            return Ok(None);
        };
        let starts = [0].into_iter().chain(ends.iter().copied());
        let views = Vec::from_iter(
            starts.zip(&ends).map(|(start, &end)| make_view(&bytes[start..end], 0, start as u32)),
        );
        let frames = BinaryViewArray::try_new(views.into(), vec![Buffer::from_vec(bytes)], None)
            .map_err(Error::internal)?;
        Batch::new(vec![Arc::new(Int32Array::from(partitions)), Arc::new(frames)], ends.len(), None).map(Some)
    }
}

/// Joins the frames in the last column of each batch into one batch of their rows.
pub struct FromFrames {
    shape: Shape,
    output: Option<Batch>,
    reservation: Reservation,
}

impl FromFrames {
    pub fn new(columns: &[Field], memory: &TaskMemory) -> Self {
        Self { shape: shape(columns, memory), output: None, reservation: memory.nothing() }
    }
}

impl Stage for FromFrames {
    fn handling(&self) -> Handling {
        Handling::ONE_COPY
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        let frames = batch.rows.columns().last().and_then(|frames| frames.as_binary_view_opt());
        let frames = frames.ok_or_else(|| Error::internal("a batch has no column of frames"))?;
        let weights = frames.bytes_iter().map(|frame| Ok(FrameHeader::of(frame)?.weight as usize));
        // Lengths are read in full before the values that they measure.
        if let Err(refusal) =
            self.reservation.resize(2 * weights.sum::<Result<usize>>()? + self.shape.batch_bytes())
        {
            return Ok(Intake::Refused(refusal));
        }
        let (columns, rows) = read_frames(&self.shape.types, frames.bytes_iter())?;
        self.output = Some(Batch::new(columns, rows, None)?);
        Ok(Intake::Taken)
    }

    fn next_output(&mut self, _: bool) -> Result<Option<Batch>> {
        Ok(self.output.take())
    }
}
