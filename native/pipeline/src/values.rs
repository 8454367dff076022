//! The expressions of a stage, which Spark works out for the rows that they doubt.

use arrow::array::{Array, ArrayRef};
use icekeel_error::{Error, Result};
use icekeel_functions::{Compiled, Expression, Size, carried};
use icekeel_model::{Field, Type};

use crate::batch::Batch;

pub struct Values {
    expressions: Vec<Compiled>,
    pub answer_fields: Vec<Field>,
    /// The most that evaluating them holds.
    pub held: Size,
}

impl Values {
    pub fn new<'a>(expressions: impl Iterator<Item = &'a Expression> + Clone) -> Result<Self> {
        // Of a value that is only counted, Spark answers with a flag that is null where the value is.
        let answered = |ty: &Type| if *ty == Type::Unknown { Type::Boolean } else { ty.clone() };
        let all = || expressions.clone();
        Ok(Self {
            expressions: all().map(Compiled::new).collect::<Result<_, _>>().map_err(Error::internal)?,
            answer_fields: all()
                .map(|expression| Field::optional(0, "value", answered(&expression.ty)))
                .collect(),
            held: Size::total(all().map(Expression::held)),
        })
    }

    /// In their carriers. `None` if the batch is in doubt.
    pub fn evaluate(&self, batch: &Batch) -> Option<Vec<ArrayRef>> {
        let evaluate = |expression: &Compiled| {
            expression.evaluate(|column| batch.rows.column(column), batch.rows.len(), None).ok()
        };
        self.expressions.iter().map(evaluate).collect()
    }

    /// Spark's values, in their carriers.
    pub fn answered(&self, answers: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let values =
            answers.iter().zip(&self.answer_fields).map(|(values, field)| carried(values, &field.ty));
        values.collect::<Result<_, _>>().map_err(Error::internal)
    }
}
