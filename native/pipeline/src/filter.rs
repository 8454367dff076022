//! The stage that drops rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use icekeel_error::{Error, Result};
use icekeel_functions::{Conjuncts, Expression, Size};
use icekeel_model::{Field, Type};
use icekeel_scan::{Handling, keep_rows};

use crate::batch::Batch;
use crate::stage::{Intake, Stage};

pub struct Filter {
    pub conjuncts: Arc<Conjuncts>,
    columns: Vec<usize>,
    answer: [Field; 1],
    handling: Handling,
    output: Option<Batch>,
}

impl Filter {
    pub fn new(conjuncts: &[Expression], columns: Vec<usize>) -> Result<Self> {
        let Size { copies, bytes } = Size::most(conjuncts.iter().map(Expression::held));
        Ok(Self {
            handling: Handling { copies: 1 + copies, row_bytes: bytes },
            conjuncts: Arc::new(Conjuncts::new(conjuncts).map_err(Error::internal)?),
            columns,
            answer: [Field::required(0, "passes", Type::Boolean)],
            output: None,
        })
    }

    fn keep(&mut self, batch: &Batch, passing: BooleanBuffer) -> Result<Intake> {
        self.output = match passing.count_set_bits() {
            0 => None,
            rows if rows == batch.rows.len() => Some(batch.select(&self.columns)?),
            rows => {
                let Batch { rows: wanted, origin } = batch.select(&self.columns)?;
                Some(Batch::new(keep_rows(wanted.columns(), passing)?, rows, origin)?)
            }
        };
        Ok(Intake::Taken)
    }
}

impl Stage for Filter {
    fn handling(&self) -> Handling {
        self.handling
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        match self.conjuncts.evaluate(|column| batch.rows.column(column), batch.rows.len()) {
            Ok(passing) => self.keep(batch, passing),
            Err(_) => Ok(Intake::InDoubt),
        }
    }

    fn answer_fields(&self) -> &[Field] {
        &self.answer
    }

    fn take_answered(&mut self, batch: &Batch, answers: &[ArrayRef]) -> Result<Intake> {
        self.keep(batch, answers[0].as_boolean().values().clone())
    }

    fn next_output(&mut self, _: bool) -> Result<Option<Batch>> {
        Ok(self.output.take())
    }
}
