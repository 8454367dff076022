//! The types of numbers, and the operators on them.

use datafusion_common::{Result, internal_err};
use icekeel_model::Type;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int,
    Long,
    Float,
    Double,
    Decimal(Digits),
}

impl Number {
    pub fn of(ty: &Type) -> Result<Self> {
        Ok(match *ty {
            Type::Int | Type::Date => Self::Int,
            Type::Long | Type::Timestamp { .. } => Self::Long,
            Type::Float => Self::Float,
            Type::Double => Self::Double,
            Type::Decimal { precision, scale } => Self::Decimal(Digits { precision, scale }),
            _ => return internal_err!("{ty} is not a number"),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Digits {
    pub precision: u8,
    pub scale: u8,
}

impl Digits {
    pub fn whole(self) -> u8 {
        self.precision.saturating_sub(self.scale)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    /// Of integers, it drops the fraction.
    Divide,
    Remainder,
    /// Of integers and floats only.
    PositiveRemainder,
}
