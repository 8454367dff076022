//! The stage that computes columns.

use arrow::array::{Array, ArrayRef};
use icekeel_error::{Error, Result};
use icekeel_functions::{Expression, uncarried};
use icekeel_model::Field;
use icekeel_scan::Handling;

use crate::batch::Batch;
use crate::stage::{Intake, Stage};
use crate::values::Values;

pub struct Project {
    values: Values,
    columns: Vec<usize>,
    output: Option<Batch>,
}

impl Project {
    pub fn new(computed: &[Expression], columns: Vec<usize>) -> Result<Self> {
        Ok(Self { values: Values::new(computed.iter())?, columns, output: None })
    }

    fn give(&mut self, batch: &Batch, computed: &[ArrayRef]) -> Result<Intake> {
        let all = [batch.rows.columns(), computed].concat();
        self.output = Some(Batch::new(all, batch.rows.len(), batch.origin.clone())?.select(&self.columns)?);
        Ok(Intake::Taken)
    }
}

impl Stage for Project {
    fn handling(&self) -> Handling {
        Handling { copies: 1, row_bytes: self.values.row_bytes }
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
        Ok(self.output.take())
    }
}
