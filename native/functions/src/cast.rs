//! Casts between numbers.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Float32Type, Float64Type, Int32Type, Int64Type};
use datafusion_common::{Result, internal_err};

use crate::decimal;
use crate::doubt::fallible;
use crate::expression::Overflow;
use crate::number::{Digits, Number};

/// A double holds every number of this many digits, so one division rounds correctly.
const EXACT_DOUBLE_DIGITS: u8 = 15;

pub fn apply(values: &ArrayRef, from: Number, to: Number, overflow: Overflow) -> Result<ArrayRef> {
    let (ints, longs) = (|| values.as_primitive::<Int32Type>(), || values.as_primitive::<Int64Type>());
    Ok(match (from, to) {
        (Number::Int, Number::Long) => Arc::new(ints().unary::<_, Int64Type>(i64::from)),
        (Number::Int, Number::Float) => Arc::new(ints().unary::<_, Float32Type>(|value| value as f32)),
        (Number::Int, Number::Double) => Arc::new(ints().unary::<_, Float64Type>(f64::from)),
        (Number::Long, Number::Int) => {
            let narrow = |&value: &i64| {
                Some(value as i32).filter(|&int| overflow == Overflow::Lenient || i64::from(int) == value)
            };
            Arc::new(fallible::<Int32Type>(
                longs().values().iter().map(narrow),
                values.nulls().cloned(),
                overflow,
            )?)
        }
        (Number::Long, Number::Float) => Arc::new(longs().unary::<_, Float32Type>(|value| value as f32)),
        (Number::Long, Number::Double) => Arc::new(longs().unary::<_, Float64Type>(|value| value as f64)),
        (Number::Float, Number::Double) => {
            Arc::new(values.as_primitive::<Float32Type>().unary::<_, Float64Type>(f64::from))
        }
        (Number::Int | Number::Long, Number::Decimal(to)) => {
            decimal::cast(values, Digits { precision: 19, scale: 0 }, to, overflow)?
        }
        (Number::Decimal(from), Number::Decimal(to)) => decimal::cast(values, from, to, overflow)?,
        (Number::Decimal(Digits { precision: ..=EXACT_DOUBLE_DIGITS, scale }), Number::Double) => {
            let divisor = decimal::power(scale) as f64;
            Arc::new(longs().unary::<_, Float64Type>(|value| value as f64 / divisor))
        }
        _ => return internal_err!("there is no cast from {from:?} to {to:?}"),
    })
}

/// Floats with one NaN and one zero, and other values as they are. Adding 0.0 changes nothing but -0.0.
pub fn normalised(values: &ArrayRef) -> ArrayRef {
    if !values.data_type().is_floating() {
        return Arc::clone(values);
    }
    match values.as_primitive_opt::<Float32Type>() {
        Some(floats) => Arc::new(
            floats.unary::<_, Float32Type>(|value| if value.is_nan() { f32::NAN } else { value + 0.0 }),
        ),
        None => {
            let doubles = values.as_primitive::<Float64Type>();
            Arc::new(
                doubles.unary::<_, Float64Type>(|value| if value.is_nan() { f64::NAN } else { value + 0.0 }),
            )
        }
    }
}
