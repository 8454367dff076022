//! `+ - * / %`, `div` and `pmod` as Spark does them.

use std::ops::{Add, Div, Mul, Rem, Sub};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Float32Type, Float64Type, Int32Type, Int64Type};
use datafusion_common::{Result, internal_err};

use crate::decimal;
use crate::doubt::fallible;
use crate::expression::Overflow;
use crate::number::{Arithmetic, Number};

pub fn apply(
    op: Arithmetic,
    values: [&ArrayRef; 2],
    operands: [Number; 2],
    result: Number,
    overflow: Overflow,
) -> Result<ArrayRef> {
    match (operands, result) {
        ([Number::Decimal(left), Number::Decimal(right)], Number::Decimal(result)) => {
            decimal::arithmetic(op, values, [left, right], result, overflow)
        }
        _ if operands != [result; 2] => internal_err!("arithmetic has operands of two types"),
        (_, Number::Int) => integers::<Int32Type>(op, values, overflow),
        (_, Number::Long) => integers::<Int64Type>(op, values, overflow),
        (_, Number::Float) => floats::<Float32Type>(op, values, overflow),
        _ => floats::<Float64Type>(op, values, overflow),
    }
}

fn each<T: ArrowPrimitiveType>(
    [left, right]: [&ArrayRef; 2],
    overflow: Overflow,
    op: impl Fn(T::Native, T::Native) -> Option<T::Native> + Copy,
) -> Result<ArrayRef> {
    let pairs = left.as_primitive::<T>().values().iter().zip(right.as_primitive::<T>().values().iter());
    let nulls = NullBuffer::union(left.nulls(), right.nulls());
    Ok(Arc::new(fallible::<T>(pairs.map(move |(&left, &right)| op(left, right)), nulls, overflow)?))
}

fn integers<T: ArrowPrimitiveType>(
    op: Arithmetic,
    values: [&ArrayRef; 2],
    overflow: Overflow,
) -> Result<ArrayRef> {
    match (op, overflow) {
        (Arithmetic::Add, Overflow::Lenient) => each::<T>(values, overflow, |a, b| Some(a.add_wrapping(b))),
        (Arithmetic::Subtract, Overflow::Lenient) => {
            each::<T>(values, overflow, |a, b| Some(a.sub_wrapping(b)))
        }
        (Arithmetic::Multiply, Overflow::Lenient) => {
            each::<T>(values, overflow, |a, b| Some(a.mul_wrapping(b)))
        }
        (Arithmetic::Add, _) => each::<T>(values, overflow, |a, b| a.add_checked(b).ok()),
        (Arithmetic::Subtract, _) => each::<T>(values, overflow, |a, b| a.sub_checked(b).ok()),
        (Arithmetic::Multiply, _) => each::<T>(values, overflow, |a, b| a.mul_checked(b).ok()),
        (Arithmetic::Remainder, _) => {
            each::<T>(values, overflow, |a, b| (!b.is_zero()).then(|| a.mod_wrapping(b)))
        }
        (Arithmetic::PositiveRemainder, _) => each::<T>(values, overflow, |a, b| {
            let remainder = (!b.is_zero()).then(|| a.mod_wrapping(b))?;
            Some(if remainder < T::Native::ZERO {
                remainder.add_wrapping(b).mod_wrapping(b)
            } else {
                remainder
            })
        }),
        (Arithmetic::Divide, Overflow::Lenient) => {
            each::<T>(values, overflow, |a, b| (!b.is_zero()).then(|| a.div_wrapping(b)))
        }
        (Arithmetic::Divide, _) => {
            each::<T>(values, overflow, |a, b| (!b.is_zero()).then(|| a.div_checked(b).ok())?)
        }
    }
}

fn floats<T>(op: Arithmetic, values: [&ArrayRef; 2], overflow: Overflow) -> Result<ArrayRef>
where
    T: ArrowPrimitiveType,
    T::Native: Add<Output = T::Native>
        + Sub<Output = T::Native>
        + Mul<Output = T::Native>
        + Div<Output = T::Native>
        + Rem<Output = T::Native>,
{
    match op {
        Arithmetic::Add => each::<T>(values, overflow, |a, b| Some(a + b)),
        Arithmetic::Subtract => each::<T>(values, overflow, |a, b| Some(a - b)),
        Arithmetic::Multiply => each::<T>(values, overflow, |a, b| Some(a * b)),
        Arithmetic::Divide => each::<T>(values, overflow, |a, b| (b != T::Native::ZERO).then(|| a / b)),
        Arithmetic::Remainder => each::<T>(values, overflow, |a, b| (b != T::Native::ZERO).then(|| a % b)),
        Arithmetic::PositiveRemainder => each::<T>(values, overflow, |a, b| {
            (b != T::Native::ZERO).then(|| if a % b < T::Native::ZERO { (a % b + b) % b } else { a % b })
        }),
    }
}
