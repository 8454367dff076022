//! The stage of Spark's partial aggregation. It may give a group more than once, since a final aggregate follows.

use arrow::array::{Array, ArrayRef};
use icekeel_error::{Error, Result};
use icekeel_functions::{Expression, Outcome, Size, carrier, uncarried};
use icekeel_memory::{Reservation, TaskMemory};
use icekeel_model::Field;
use icekeel_scan::Handling;
use icekeel_shuffle::Load;

use crate::batch::{Batch, Slices};
use crate::groups::{Buffer, GroupTable};
use crate::stage::{Intake, Stage};
use crate::values::Values;

/// What a key or a buffer takes for a new group, with the copy that growing or giving it makes.
const GROUP_VALUE_BYTES: usize = 64;
/// The most groups that it gives at a time, and how many such batches would fill a task's share.
const SLICE_ROWS: usize = 8192;
const SLICES_IN_SHARE: usize = 64;

/// Gives the keys, and then the buffers.
pub struct Aggregation {
    pub keys: Vec<Expression>,
    pub inputs: Vec<Expression>,
    pub buffers: Vec<Buffer>,
    /// What it gives.
    pub columns: Vec<Field>,
}

pub struct PartialAggregate {
    /// The keys, and then the inputs.
    values: Values,
    key_count: usize,
    columns: Vec<Field>,
    table: GroupTable,
    handling: Handling,
    output: Slices,
    /// For the groups that are held from one batch to the next.
    reservation: Reservation,
}

impl PartialAggregate {
    pub fn new(aggregation: &Aggregation, memory: &TaskMemory) -> Result<Self> {
        let Aggregation { keys, inputs, buffers, columns } = aggregation;
        let all = || keys.iter().chain(inputs);
        let carriers: Vec<_> = all().map(|expression| carrier(&expression.ty)).collect();
        let (key_carriers, input_carriers) = carriers.split_at(keys.len());
        let kept = || {
            keys.iter().chain(buffers.iter().flat_map(|buffer| &buffer.inputs).map(|&input| &inputs[input]))
        };
        let strings = Size::total(kept().map(Expression::size));
        let group_bytes = if keys.is_empty() { 0 } else { (kept().count() + 1) * GROUP_VALUE_BYTES };
        let values = Values::new(all())?;
        let handling = Handling {
            copies: 2 * strings.copies + values.held.copies,
            row_bytes: 2 * strings.bytes + group_bytes + values.held.bytes,
        };
        Ok(Self {
            values,
            key_count: keys.len(),
            table: GroupTable::new(key_carriers, input_carriers, buffers).map_err(Error::internal)?,
            handling,
            columns: columns.clone(),
            output: Slices::default(),
            reservation: memory.nothing(),
        })
    }

    /// Growing and giving each hold a second copy for a moment.
    pub fn held_bytes(&self) -> usize {
        2 * self.table.bytes()
    }

    /// Every group so far. Only a table that `is_full` may then stop grouping.
    pub fn emit(&mut self, is_full: bool) -> Result<Slices> {
        let Some((columns, rows)) = self.table.emit(is_full).map_err(Error::internal)? else {
            return Ok(Slices::default());
        };
        let columns = columns.iter().zip(&self.columns).map(|(values, field)| uncarried(values, &field.ty));
        let columns: Vec<_> = columns.collect::<Result<_, _>>().map_err(Error::internal)?;
        let bytes = Load::of(&columns, rows).bytes.max(1);
        let slice_rows = (self.reservation.memory().share() / SLICES_IN_SHARE).saturating_mul(rows) / bytes;
        Ok(Slices::of(Batch::new(columns, rows, None)?, slice_rows.clamp(1, SLICE_ROWS)))
    }

    fn update(&mut self, values: &[ArrayRef], rows: usize) -> Result<Intake> {
        let (keys, inputs) = values.split_at(self.key_count);
        let outcome = self.table.update(keys, inputs, rows).map_err(Error::internal)?;
        Ok(if outcome == Outcome::Taken { Intake::Taken } else { Intake::SumOverflowed })
    }
}

impl Stage for PartialAggregate {
    fn handling(&self) -> Handling {
        self.handling
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        self.values
            .evaluate(batch)
            .map_or(Ok(Intake::InDoubt), |values| self.update(&values, batch.rows.len()))
    }

    fn answer_fields(&self) -> &[Field] {
        &self.values.answer_fields
    }

    fn take_answered(&mut self, batch: &Batch, answers: &[ArrayRef]) -> Result<Intake> {
        self.update(&self.values.answered(answers)?, batch.rows.len())
    }

    fn next_output(&mut self, has_input_ended: bool) -> Result<Option<Batch>> {
        if let Some(groups) = self.output.next() {
            return Ok(Some(groups));
        }
        let bytes = self.held_bytes();
        let is_full = bytes > self.reservation.memory().share() / 2;
        if !has_input_ended && !is_full && self.table.is_grouping() && self.reservation.resize_if_spare(bytes)
        {
            return Ok(None);
        }
        self.output = self.emit(is_full)?;
        // The shuffle that takes the groups needs room too.
        self.reservation.shrink_to(bytes / 2);
        Ok(self.output.next())
    }
}
