//! The stage of Spark's partial aggregation. It may give a group more than once, since a final aggregate follows.

use arrow::array::{Array, ArrayRef};
use icekeel_error::{Error, Result};
use icekeel_functions::{Expression, Outcome, Size, carrier};
use icekeel_memory::{Reservation, TaskMemory};
use icekeel_model::Field;
use icekeel_scan::Handling;

use crate::batch::Batch;
use crate::groups::{Buffer, GroupTable};
use crate::stage::{Intake, Stage};
use crate::values::Values;

/// What a key or a buffer takes for a new group, with the copy that growing or giving it makes.
const GROUP_VALUE_BYTES: usize = 64;

/// Gives the keys, and then the buffers.
pub struct Aggregation {
    pub keys: Vec<Expression>,
    pub inputs: Vec<Expression>,
    pub buffers: Vec<Buffer>,
}

pub struct PartialAggregate {
    /// The keys, and then the inputs.
    values: Values,
    key_count: usize,
    table: GroupTable,
    handling: Handling,
    /// For the groups that are held from one batch to the next.
    reservation: Reservation,
}

impl PartialAggregate {
    pub fn new(Aggregation { keys, inputs, buffers }: &Aggregation, memory: &TaskMemory) -> Result<Self> {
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
            reservation: memory.nothing(),
        })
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
        // Growing and giving each hold a second copy for a moment.
        let bytes = 2 * self.table.bytes();
        let is_full = bytes > self.reservation.memory().share() / 2;
        if !has_input_ended && !is_full && self.table.is_grouping() && self.reservation.resize_if_spare(bytes)
        {
            return Ok(None);
        }
        let groups = self.table.emit(is_full).map_err(Error::internal)?;
        groups.map(|(columns, rows)| Batch::new(columns, rows, None)).transpose()
    }
}
