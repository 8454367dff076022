//! Turns the last row that is in the running into a test of statistics.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
    TimestampMicrosecondType,
};
use arrow_array::{Array, ArrayRef};
use icekeel_model::{DECIMAL64_DIGITS, Field, Literal, Type};

use crate::task::{Comparison, Predicate};

/// A longer string may not lie wholly in a rank.
const RANKED_STRING_BYTES: usize = 16;

/// A first key that is a top-level column.
#[derive(Clone, Copy)]
pub struct FirstKey {
    pub column: usize,
    pub is_descending: bool,
    pub has_nulls_first: bool,
}

impl FirstKey {
    /// `None` for a value that statistics or a rank do not hold whole.
    pub(super) fn value(self, columns: &[ArrayRef], fields: &[Field], row: usize) -> Option<Literal> {
        let column = &columns[self.column];
        Some(match fields[self.column].ty {
            _ if column.is_null(row) => Literal::Null,
            Type::Int => Literal::Integer(column.as_primitive_opt::<Int32Type>()?.value(row).into()),
            Type::Date => Literal::Integer(column.as_primitive_opt::<Date32Type>()?.value(row).into()),
            Type::Long => Literal::Integer(column.as_primitive_opt::<Int64Type>()?.value(row)),
            Type::Timestamp { .. } => {
                Literal::Integer(column.as_primitive_opt::<TimestampMicrosecondType>()?.value(row))
            }
            Type::Float => Literal::Real(column.as_primitive_opt::<Float32Type>()?.value(row).into()),
            Type::Double => Literal::Real(column.as_primitive_opt::<Float64Type>()?.value(row)),
            Type::Decimal { precision: ..=DECIMAL64_DIGITS, .. } => {
                Literal::Decimal(column.as_primitive_opt::<Decimal64Type>()?.value(row).into())
            }
            Type::Decimal { .. } => Literal::Decimal(column.as_primitive_opt::<Decimal128Type>()?.value(row)),
            Type::String | Type::Binary => {
                let text = column.as_binary_view_opt()?.value(row);
                (text.len() <= RANKED_STRING_BYTES).then(|| Literal::Binary(text.into()))?
            }
            _ => return None,
        })
    }

    /// Holds for every row whose key is `last`, or comes before it.
    pub(super) fn up_to(self, last: Literal, fields: &[Field]) -> Predicate {
        let leaf = |op, literals| Predicate::Leaf { field_id: fields[self.column].id, op, literals };
        let nulls = self.has_nulls_first.then(|| leaf(Comparison::IsNull, Vec::new()));
        let op = if self.is_descending { Comparison::GtEq } else { Comparison::LtEq };
        match last {
            Literal::Null => nulls.unwrap_or(Predicate::Unknown),
            last => Predicate::Or(nulls.into_iter().chain([leaf(op, vec![last])]).collect()),
        }
    }
}
