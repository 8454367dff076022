//! Decimal arithmetic: the exact result, rounded half up to the result's scale, if it fits its precision.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Decimal128Type, Int32Type, Int64Type, i256};
use datafusion_common::{Result, internal_err};
use icekeel_model::DECIMAL64_DIGITS;

use crate::doubt::{doubt, fallible};
use crate::expression::Overflow;
use crate::number::{Arithmetic, Digits};

pub const MAX_DIGITS: u8 = 38;
/// Carries every decimal that a long cannot.
pub const WIDE: DataType = DataType::Decimal128(MAX_DIGITS, 0);

pub fn power(digits: u8) -> i128 {
    10i128.pow(digits.into())
}

fn wide_power(digits: u8) -> i256 {
    i256::from_i128(10).wrapping_pow(digits.into())
}

/// Also takes integers.
pub fn unscaled(values: &ArrayRef) -> Cow<'_, [i128]> {
    match values.data_type() {
        DataType::Int32 => {
            values.as_primitive::<Int32Type>().values().iter().map(|&n| i128::from(n)).collect()
        }
        DataType::Int64 => {
            values.as_primitive::<Int64Type>().values().iter().map(|&n| i128::from(n)).collect()
        }
        _ => Cow::Borrowed(values.as_primitive::<Decimal128Type>().values()),
    }
}

/// `None` is a value that does not fit.
pub fn build(
    values: impl Iterator<Item = Option<i128>> + Clone,
    nulls: Option<NullBuffer>,
    result: Digits,
    overflow: Overflow,
) -> Result<ArrayRef> {
    let limit = power(result.precision) as u128;
    let values = values.map(move |value| value.filter(|value| value.unsigned_abs() < limit));
    Ok(match result.precision {
        ..=DECIMAL64_DIGITS => {
            Arc::new(fallible::<Int64Type>(values.map(|n| n.map(|n| n as i64)), nulls, overflow)?)
        }
        _ => Arc::new(fallible::<Decimal128Type>(values, nulls, overflow)?.with_data_type(WIDE)),
    })
}

/// From one scale to another.
pub fn rescaler(from: u8, to: u8) -> impl Fn(i256) -> Option<i128> + Copy {
    let factor = wide_power(from.abs_diff(to));
    let half = factor.wrapping_div(i256::from_i128(2));
    move |value| {
        let away = if value.is_negative() { half.wrapping_neg() } else { half };
        if to >= from { value.checked_mul(factor) } else { value.checked_add(away)?.checked_div(factor) }?
            .to_i128()
    }
}

/// Also takes integers, as decimals of scale zero.
pub fn cast(values: &ArrayRef, from: Digits, to: Digits, overflow: Overflow) -> Result<ArrayRef> {
    let (numbers, nulls) = (unscaled(values), values.nulls().cloned());
    if to.scale >= from.scale && from.whole() + to.scale <= MAX_DIGITS {
        let factor = power(to.scale - from.scale);
        return build(numbers.iter().map(|number| Some(number.wrapping_mul(factor))), nulls, to, overflow);
    }
    let rescale = rescaler(from.scale, to.scale);
    build(numbers.iter().map(|&number| rescale(i256::from_i128(number))), nulls, to, overflow)
}

pub fn arithmetic(
    op: Arithmetic,
    values: [&ArrayRef; 2],
    [left, right]: [Digits; 2],
    result: Digits,
    overflow: Overflow,
) -> Result<ArrayRef> {
    let nulls = NullBuffer::union(values[0].nulls(), values[1].nulls());
    let (lefts, rights) = (unscaled(values[0]), unscaled(values[1]));
    let pairs = lefts.iter().copied().zip(rights.iter().copied());
    if op == Arithmetic::Divide {
        let divide = divider(result.scale + right.scale, left.scale);
        return build(pairs.map(move |(left, right)| divide(left, right)), nulls, result, overflow);
    }
    if op == Arithmetic::Multiply {
        let scale = left.scale + right.scale;
        if scale == result.scale {
            return build(pairs.map(|(left, right)| multiply(left, right)), nulls, result, overflow);
        }
        let rescale = rescaler(scale, result.scale);
        let products =
            pairs.map(|(left, right)| rescale(i256::from_i128(left).wrapping_mul(i256::from_i128(right))));
        return build(products, nulls, result, overflow);
    }
    let scale = left.scale.max(right.scale);
    let digits = left.whole().max(right.whole()) + scale;
    if scale == result.scale && digits <= MAX_DIGITS {
        let factors = (power(scale - left.scale), power(scale - right.scale));
        let aligned =
            pairs.map(|(left, right)| (left.wrapping_mul(factors.0), right.wrapping_mul(factors.1)));
        return match op {
            Arithmetic::Add => build(aligned.map(|(a, b)| a.checked_add(b)), nulls, result, overflow),
            Arithmetic::Subtract => build(aligned.map(|(a, b)| a.checked_sub(b)), nulls, result, overflow),
            Arithmetic::Remainder => build(aligned.map(|(a, b)| a.checked_rem(b)), nulls, result, overflow),
            _ => internal_err!("decimals have no {op:?}"),
        };
    }
    let (factors, rescale) =
        ((wide_power(scale - left.scale), wide_power(scale - right.scale)), rescaler(scale, result.scale));
    let aligned = pairs.map(|(a, b)| {
        (i256::from_i128(a).wrapping_mul(factors.0), i256::from_i128(b).wrapping_mul(factors.1))
    });
    // Java refuses a remainder whose quotient has more digits than Spark lets it use.
    let has_long_quotient =
        |(a, b): (i256, i256)| a.checked_div(b).is_some_and(|quotient| quotient.to_i128().is_none());
    match op {
        Arithmetic::Add => build(aligned.map(|(a, b)| rescale(a.wrapping_add(b))), nulls, result, overflow),
        Arithmetic::Subtract => {
            build(aligned.map(|(a, b)| rescale(a.wrapping_sub(b))), nulls, result, overflow)
        }
        Arithmetic::Remainder if aligned.clone().any(has_long_quotient) => Err(doubt()),
        Arithmetic::Remainder => {
            build(aligned.map(|(a, b)| rescale(a.checked_rem(b)?)), nulls, result, overflow)
        }
        _ => internal_err!("decimals have no {op:?}"),
    }
}

/// Divides, and moves the point by `up` digits less `down`. A dividend too long for 256 bits has no quotient that fits.
fn divider(up: u8, down: u8) -> impl Fn(i128, i128) -> Option<i128> + Copy {
    let (up, down) = (wide_power(up.saturating_sub(down)), wide_power(down.saturating_sub(up)));
    let short_up = up.to_i128().filter(|_| down == i256::ONE);
    move |left, right| {
        let size = match short_up.and_then(|up| multiply(left, up)) {
            Some(dividend) => {
                let divisor = right.unsigned_abs();
                (dividend.unsigned_abs() + divisor / 2).checked_div(divisor)?.try_into().ok()?
            }
            None => {
                let divisor = i256::from_i128(right).wrapping_abs().checked_mul(down)?;
                let dividend = i256::from_i128(left).wrapping_abs().checked_mul(up)?;
                dividend.checked_add(divisor >> 1)?.checked_div(divisor)?.to_i128()?
            }
        };
        Some(if (left < 0) == (right < 0) { size } else { -size })
    }
}

/// Most values are far shorter than their type allows, and checking a wide product is slow.
fn multiply(left: i128, right: i128) -> Option<i128> {
    match (i64::try_from(left), i64::try_from(right)) {
        (Ok(left), Ok(right)) => Some(i128::from(left) * i128::from(right)),
        _ => left.checked_mul(right),
    }
}
