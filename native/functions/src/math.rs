//! Functions of one number, and the greatest or least of several values.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::kernels::{cmp, zip::zip};
use arrow::datatypes::{Float32Type, Float64Type, Int32Type, Int64Type};
use datafusion_common::{Result, internal_err};

use crate::call_site::{Built, CallSite};
use crate::cast::{normalised, rounded_digits};
use crate::decimal::{self, power, unscaled};
use crate::doubt::certain;
use crate::expression::Overflow;
use crate::number::Number;

pub fn abs(call: &CallSite) -> Built {
    let [number] = call.numbers()?;
    call.kernel(move |[values]| match number {
        Number::Int => certain::<Int32Type, Int32Type>(values, i32::checked_abs),
        Number::Long => certain::<Int64Type, Int64Type>(values, i64::checked_abs),
        Number::Float => Ok(Arc::new(values.as_primitive::<Float32Type>().unary::<_, Float32Type>(f32::abs))),
        Number::Double => {
            Ok(Arc::new(values.as_primitive::<Float64Type>().unary::<_, Float64Type>(f64::abs)))
        }
        Number::Decimal(digits) => {
            let numbers = unscaled(values);
            decimal::build(
                numbers.iter().map(|number| number.checked_abs()),
                values.nulls().cloned(),
                digits,
                Overflow::Ansi,
            )
        }
    })
}

/// Of doubles. The literal is the scale.
pub fn round(call: &CallSite) -> Built {
    let scale = call.integer(0)? as u8;
    let round = move |value: f64| match value {
        _ if !value.is_finite() || value.fract() == 0.0 => Some(value + 0.0),
        _ => Some(rounded_digits(value, scale)? as f64 / power(scale) as f64),
    };
    call.kernel(move |[values]| certain::<Float64Type, Float64Type>(values, round))
}

/// `floor` with a direction of -1, and `ceil` with 1.
pub fn whole(call: &CallSite, direction: i8) -> Built {
    match (call.numbers()?, Number::of(call.result)?) {
        ([Number::Double], _) => call.kernel(move |[values]| {
            let whole = |value: f64| (if direction < 0 { value.floor() } else { value.ceil() }) as i64;
            Ok(Arc::new(values.as_primitive::<Float64Type>().unary::<_, Int64Type>(whole)))
        }),
        ([Number::Decimal(from)], Number::Decimal(to)) => call.kernel(move |[values]| {
            let (numbers, unit, sign) = (unscaled(values), power(from.scale), -i128::from(direction));
            let wholes =
                numbers.iter().map(|number| number.checked_mul(sign)?.div_euclid(unit).checked_mul(sign));
            decimal::build(wholes, values.nulls().cloned(), to, Overflow::Ansi)
        }),
        _ => internal_err!("{} takes a double or a decimal", call.call.function),
    }
}

/// Nulls are passed over. Of equal values, such as 0.0 and -0.0, the first stays.
pub fn extreme(call: &CallSite, is_greatest: bool) -> Built {
    let better = move |best: ArrayRef, next: &ArrayRef| -> Result<ArrayRef> {
        let (old, new) = (normalised(&best), normalised(next));
        let is_better = if is_greatest { cmp::gt(&new, &old) } else { cmp::lt(&new, &old) }?;
        let mut takes_next = is_better.values().clone();
        if let Some(nulls) = next.nulls() {
            takes_next = &takes_next & nulls.inner();
        }
        if let Some(nulls) = best.nulls() {
            takes_next = &takes_next | &!nulls.inner();
        }
        Ok(zip(&BooleanArray::new(takes_next, None), next, &best)?)
    };
    call.variadic(move |columns| columns[1..].iter().try_fold(Arc::clone(&columns[0]), better))
}
