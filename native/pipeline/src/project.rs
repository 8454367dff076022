//! The stage that computes columns. For grouping sets it gives each batch several times, with other columns.

use arrow::array::{Array, ArrayRef};
use icekeel_error::{Error, Result};
use icekeel_functions::{Expression, Size, uncarried};
use icekeel_model::Field;
use icekeel_scan::Handling;

use crate::batch::Batch;
use crate::stage::{Intake, Stage};
use crate::values::Values;

pub struct Project {
    values: Values,
    outputs: Vec<Vec<usize>>,
    handling: Handling,
    /// Those that are yet to be given, in reverse order.
    batches: Vec<Batch>,
}

impl Project {
    pub fn new(computed: &[Expression], outputs: Vec<Vec<usize>>) -> Result<Self> {
        let values = Values::new(computed.iter())?;
        // Whatever takes a batch makes one copy of it.
        let Size { copies, bytes } = Size::total(computed.iter().map(Expression::size).chain([values.held]));
        Ok(Self {
            values,
            outputs,
            handling: Handling { copies: 1 + copies, row_bytes: bytes },
            batches: Vec::new(),
        })
    }

    fn give(&mut self, batch: &Batch, computed: &[ArrayRef]) -> Result<Intake> {
        let all = [batch.rows.columns(), computed].concat();
        let all = Batch::new(all, batch.rows.len(), batch.origin.clone())?;
        self.batches = self.outputs.iter().rev().map(|columns| all.select(columns)).collect::<Result<_>>()?;
        Ok(Intake::Taken)
    }
}

impl Stage for Project {
    fn handling(&self) -> Handling {
        self.handling
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        let Some(values) = self.values.evaluate(batch) else { return Ok(Intake::InDoubt) };
        let values =
            values.iter().zip(&self.values.answer_fields).map(|(values, field)| uncarried(values, &field.ty));
        self.give(batch, &values.collect::<Result<Vec<_>, _>>().map_err(Error::internal)?)
    }

    fn answer_fields(&self) -> &[Field] {
        &self.values.answer_fields
    }

    fn take_answered(&mut self, batch: &Batch, answers: &[ArrayRef]) -> Result<Intake> {
        self.give(batch, answers)
    }

    fn next_output(&mut self, _: bool) -> Result<Option<Batch>> {
        Ok(self.batches.pop())
    }
}
