//! The stage that sorts.

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take_arrays;
use icekeel_error::{Error, ErrorKind, Result};
use icekeel_memory::TaskMemory;
use icekeel_model::Field;
use icekeel_scan::Handling;
use icekeel_shuffle::Load;
use icekeel_sort::Sorter;
use icekeel_storage::{Interrupt, Scratch};

use crate::batch::Batch;
use crate::group_limit::{GroupLimit, Ranker, Standing};
use crate::keys::{Key, Keys};
use crate::stage::{Intake, Stage};

pub struct Ordering {
    pub columns: Vec<Field>,
    pub keys: Vec<Key>,
    pub scratch: Scratch,
    /// Only with keys that are never in doubt.
    pub limit: Option<GroupLimit>,
}

pub struct Sort {
    keys: Keys,
    sorter: Sorter,
    ranker: Option<Ranker>,
    /// Of the rows that it has given.
    standing: Standing,
}

impl Sort {
    pub fn new(
        Ordering { columns, keys, scratch, limit }: Ordering,
        interrupt: Interrupt,
        memory: &TaskMemory,
    ) -> Result<Self> {
        let types = columns.iter().map(|column| column.ty.to_arrow()).collect();
        Ok(Self {
            keys: Keys::new(&keys)?,
            ranker: limit.map(|limit| Ranker::new(limit, &keys)).transpose()?,
            standing: Standing::default(),
            sorter: Sorter::new(types, Keys::order(&keys)?, scratch, interrupt, memory),
        })
    }

    /// A row that ranks too low in its own batch does so among all.
    fn hold(&mut self, batch: &Batch, keys: &[ArrayRef]) -> Result<Intake> {
        let narrow = |rows: &mut Vec<u32>| {
            self.ranker.as_ref().map_or(Ok(()), |ranker| ranker.narrow(rows, keys, &mut Standing::default()))
        };
        self.sorter.push(batch.rows.columns(), keys, narrow).map(|()| Intake::Taken)
    }
}

impl Stage for Sort {
    fn handling(&self) -> Handling {
        Handling::ONE_COPY
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        let (columns, rows, encoded) = (batch.rows.columns(), batch.rows.len(), self.keys.encoded(batch));
        match self.sorter.admit(
            Load::of(columns, rows),
            rows,
            encoded,
            self.keys.working_bytes(encoded, rows),
        ) {
            Err(refusal) if refusal.kind() == ErrorKind::Memory => return Ok(Intake::Refused(refusal)),
            admitted => admitted?,
        }
        match self.keys.values.evaluate(batch) {
            Some(keys) => self.hold(batch, &keys),
            None => Ok(Intake::InDoubt),
        }
    }

    fn answer_fields(&self) -> &[Field] {
        &self.keys.values.answer_fields
    }

    fn take_answered(&mut self, batch: &Batch, answers: &[ArrayRef]) -> Result<Intake> {
        self.hold(batch, &self.keys.values.answered(answers)?)
    }

    fn next_output(&mut self, has_input_ended: bool) -> Result<Option<Batch>> {
        while has_input_ended && let Some((columns, rows)) = self.sorter.next_batch()? {
            let batch = Batch::new(columns, rows, None)?;
            let Some(ranker) = &self.ranker else { return Ok(Some(batch)) };
            let keys =
                self.keys.values.evaluate(&batch).ok_or_else(|| Error::internal("a key is in doubt"))?;
            let mut kept = Vec::from_iter(0..rows as u32);
            ranker.narrow(&mut kept, &keys, &mut self.standing)?;
            if let rows @ 1.. = kept.len() {
                let columns = take_arrays(batch.rows.columns(), &UInt32Array::from(kept), None);
                return Batch::new(columns.map_err(Error::internal)?, rows, None).map(Some);
            }
        }
        Ok(None)
    }

    fn spilled_bytes(&self) -> u64 {
        self.sorter.spilled_bytes
    }
}
