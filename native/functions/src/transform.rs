//! Iceberg's partition transforms, as its Spark functions compute them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, Int32Array};
use arrow::datatypes::{DataType, Decimal128Type, Int32Type, Int64Type};
use datafusion_common::Result;
use icekeel_model::Type;
use icekeel_write::{bucket as bucket_of, shortest_bytes};

use crate::decimal::{WIDE, power};
use crate::doubt::fallible;
use crate::expression::Overflow;
use crate::text::utf8;
use crate::time::{DAY, SECOND};

const HOUR: i64 = 3600 * SECOND;

#[derive(Clone, Copy)]
pub enum Period {
    Years,
    Months,
    Days,
    Hours,
}

/// Whole periods since 1970, of dates or timestamps.
pub fn periods(values: &ArrayRef, period: Period) -> Result<ArrayRef> {
    let of_days = |days: i64| match period {
        Period::Years => months(days).div_euclid(12) as i32,
        Period::Months => months(days) as i32,
        _ => days as i32,
    };
    if let Some(dates) = values.as_primitive_opt::<Int32Type>() {
        return Ok(Arc::new(dates.unary::<_, Int32Type>(|days| of_days(days.into()))));
    }
    // Before 1970, Iceberg moves the last microsecond of each second. Its own code says where to.
    let periods = values.as_primitive::<Int64Type>().values().iter().map(|&micros| {
        (micros >= 0 || micros.rem_euclid(SECOND) != SECOND - 1).then(|| match period {
            Period::Hours => micros.div_euclid(HOUR) as i32,
            _ => of_days(micros.div_euclid(DAY)),
        })
    });
    Ok(Arc::new(fallible::<Int32Type>(periods, values.nulls().cloned(), Overflow::Ansi)?))
}

/// Counts in eras of 400 years from March of the year 0, so that a leap day ends its year. Arrow's calendar ends
/// long before Spark's does.
fn months(days: i64) -> i64 {
    let (era, day) = ((days + 719_468).div_euclid(146_097), (days + 719_468).rem_euclid(146_097));
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day_of_year = day - (365 * year + year / 4 - year / 100);
    (400 * era + year - 1970) * 12 + 2 + (5 * day_of_year + 2) / 153
}

pub fn seconds(timestamps: &ArrayRef) -> ArrayRef {
    Arc::new(timestamps.as_primitive::<Int64Type>().unary::<_, Int64Type>(|micros| micros.div_euclid(SECOND)))
}

pub fn bucket(values: &ArrayRef, ty: &Type, count: i32) -> Result<ArrayRef> {
    let count = count.cast_unsigned();
    let of_long = |number: i64| bucket_of(&number.to_le_bytes(), count).cast_signed();
    let of_decimal = |digits: i128| bucket_of(shortest_bytes(&digits.to_be_bytes()), count).cast_signed();
    let buckets: Int32Array = match (values.data_type(), ty) {
        (DataType::Int32, _) => values.as_primitive::<Int32Type>().unary(|number| of_long(number.into())),
        (DataType::Int64, Type::Decimal { .. }) => {
            values.as_primitive::<Int64Type>().unary(|digits| of_decimal(digits.into()))
        }
        (DataType::Int64, _) => values.as_primitive::<Int64Type>().unary(of_long),
        (DataType::Decimal128(..), _) => values.as_primitive::<Decimal128Type>().unary(of_decimal),
        _ => {
            let strings = values.as_binary_view();
            if *ty == Type::String {
                strings.iter().flatten().try_for_each(|bytes| utf8(bytes).map(drop))?;
            }
            Int32Array::from_unary(strings, |bytes| bucket_of(bytes, count).cast_signed())
        }
    };
    Ok(Arc::new(buckets))
}

/// Integers wrap at each step, as Java's do.
pub fn truncate(values: &ArrayRef, ty: &Type, width: i32) -> Result<ArrayRef> {
    let nulls = values.nulls().cloned();
    Ok(match (values.data_type(), ty) {
        (narrow_or_wide, &Type::Decimal { precision, .. }) => {
            let limit = power(precision);
            let cut = |digits: i128| {
                digits.checked_sub(digits.rem_euclid(width.into())).filter(|&cut| cut > -limit)
            };
            if *narrow_or_wide == WIDE {
                let cuts = values.as_primitive::<Decimal128Type>().values().iter().map(|&digits| cut(digits));
                Arc::new(fallible::<Decimal128Type>(cuts, nulls, Overflow::Ansi)?.with_data_type(WIDE))
            } else {
                let digits = values.as_primitive::<Int64Type>().values().iter();
                let cuts = digits.map(|&digits| cut(digits.into()).map(|cut| cut as i64));
                Arc::new(fallible::<Int64Type>(cuts, nulls, Overflow::Ansi)?)
            }
        }
        (DataType::Int32, _) => {
            Arc::new(values.as_primitive::<Int32Type>().unary::<_, Int32Type>(|number| {
                number.wrapping_sub((number % width).wrapping_add(width) % width)
            }))
        }
        (DataType::Int64, _) => Arc::new(
            values
                .as_primitive::<Int64Type>()
                .unary::<_, Int64Type>(|number| number.wrapping_sub(number.rem_euclid(width.into()))),
        ),
        _ => {
            let end = |bytes: &[u8]| match ty {
                Type::String => utf8(bytes)
                    .map(|text| text.char_indices().nth(width as usize).map_or(text.len(), |cut| cut.0)),
                _ => Ok(bytes.len().min(width as usize)),
            };
            let cuts = values
                .as_binary_view()
                .iter()
                .map(|value| value.map(|bytes| Ok(&bytes[..end(bytes)?])).transpose());
            Arc::new(cuts.collect::<Result<BinaryViewArray>>()?)
        }
    })
}
