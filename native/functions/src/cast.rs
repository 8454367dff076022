//! Casts between numbers.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, Float32Array, Float64Array, Int32Array};
use arrow::datatypes::{Float32Type, Float64Type, Int32Type, Int64Type};
use datafusion_common::{Result, internal_err};
use icekeel_model::DECIMAL64_DIGITS;

use crate::decimal;
use crate::doubt::{certain, doubt, fallible};
use crate::expression::Overflow;
use crate::number::{Digits, Number};

/// A double holds every integer below this, and these powers of ten, so one division rounds correctly.
const EXACT_INTEGERS: u128 = 1 << 53;
const EXACT_POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
    1e19, 1e20, 1e21, 1e22,
];
/// Every JVM prints a double of up to 15 digits as the shortest text that reads back as it.
const MOST_ROUNDED: f64 = 1e14;

pub fn apply(values: &ArrayRef, from: Number, to: Number, overflow: Overflow) -> Result<ArrayRef> {
    let (ints, longs) = (|| values.as_primitive::<Int32Type>(), || values.as_primitive::<Int64Type>());
    let doubles = || values.as_primitive::<Float64Type>();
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
        (Number::Decimal(from), Number::Double) if from.precision <= DECIMAL64_DIGITS => {
            Arc::new(longs().unary::<_, Float64Type>(|digits| decimal_to_double(digits.into(), from.scale)))
        }
        (Number::Decimal(from), Number::Double) => {
            let doubles = decimal::unscaled(values)
                .iter()
                .map(|&digits| decimal_to_double(digits, from.scale))
                .collect();
            Arc::new(Float64Array::new(doubles, values.nulls().cloned()))
        }
        (Number::Decimal(from), Number::Float) => {
            let floats =
                decimal::unscaled(values).iter().map(|&digits| nearest::<f32>(digits, from.scale)).collect();
            Arc::new(Float32Array::new(floats, values.nulls().cloned()))
        }
        (Number::Decimal(from), Number::Int) => {
            let wholes = truncated::<Int32Type>(values, from, overflow)?;
            if overflow != Overflow::Lenient && may_round_up(values, from, wholes.as_primitive()) {
                return Err(doubt());
            }
            wholes
        }
        (Number::Decimal(from), Number::Long) => truncated::<Int64Type>(values, from, overflow)?,
        (Number::Double, Number::Float) => Arc::new(doubles().unary::<_, Float32Type>(|value| value as f32)),
        (Number::Double, Number::Int) => {
            let ints = doubles()
                .values()
                .iter()
                .map(|&value| fitting(value, i32::MAX.into(), i32::MIN.into(), overflow));
            Arc::new(fallible::<Int32Type>(
                ints.map(|value| Some(value? as i32)),
                values.nulls().cloned(),
                overflow,
            )?)
        }
        (Number::Double, Number::Long) => {
            let longs = doubles()
                .values()
                .iter()
                .map(|&value| fitting(value, i64::MAX as f64, i64::MIN as f64, overflow));
            Arc::new(fallible::<Int64Type>(
                longs.map(|value| Some(value? as i64)),
                values.nulls().cloned(),
                overflow,
            )?)
        }
        (Number::Double, Number::Decimal(to)) => {
            let digits = certain::<Float64Type, Int64Type>(values, |value| rounded_digits(value, to.scale))?;
            decimal::cast(&digits, Digits { precision: 18, scale: to.scale }, to, overflow)?
        }
        _ => return internal_err!("there is no cast from {from:?} to {to:?}"),
    })
}

#[inline]
pub fn decimal_to_double(digits: i128, scale: u8) -> f64 {
    match EXACT_POWERS.get(usize::from(scale)) {
        Some(unit) if digits.unsigned_abs() < EXACT_INTEGERS => digits as i64 as f64 / unit,
        _ => nearest(digits, scale),
    }
}

fn nearest<T: FromStr + Default>(digits: i128, scale: u8) -> T {
    format!("{digits}e-{scale}").parse().unwrap_or_default()
}

/// Spark rounds a double as it is printed, so the double that is nearest to a half counts as that half.
pub fn rounded_digits(value: f64, scale: u8) -> Option<i64> {
    let unit = EXACT_POWERS.get(usize::from(scale))?;
    let below = Some((value.abs() * unit).floor()).filter(|&below| below < MOST_ROUNDED)?;
    Some((below + f64::from(value.abs() >= (below + 0.5) / unit)).copysign(value) as i64)
}

/// Without ANSI, Java's own cast takes any value, as Rust's does.
fn fitting(value: f64, most: f64, least: f64, overflow: Overflow) -> Option<f64> {
    (overflow == Overflow::Lenient || value.floor() <= most && value.ceil() >= least).then_some(value)
}

/// A checked cast to an int goes by way of a double, if Spark happens to hold the decimal as a `BigDecimal`.
fn may_round_up(values: &ArrayRef, from: Digits, wholes: &Int32Array) -> bool {
    decimal::unscaled(values).iter().zip(wholes).any(|(&digits, whole)| {
        whole.is_some_and(|whole| decimal_to_double(digits, from.scale).trunc() != f64::from(whole))
    })
}

/// Without ANSI, one that does not fit wraps, which is left to Spark.
fn truncated<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(
    values: &ArrayRef,
    from: Digits,
    overflow: Overflow,
) -> Result<ArrayRef> {
    let (numbers, unit) = (decimal::unscaled(values), decimal::power(from.scale));
    let wholes = numbers.iter().map(|number| T::Native::try_from(number / unit).ok());
    let overflow = if overflow == Overflow::Try { overflow } else { Overflow::Ansi };
    Ok(Arc::new(fallible::<T>(wholes, values.nulls().cloned(), overflow)?))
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
