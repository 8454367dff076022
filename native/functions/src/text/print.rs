//! Numbers and timestamps as text.

use arrow::array::{Array, AsArray};
use arrow::datatypes::Int64Type;
use chrono::format::StrftimeItems;
use chrono::{DateTime, Datelike};
use datafusion_common::internal_datafusion_err;

use super::{build, utf8};
use crate::call_site::{Built, CallSite};
use crate::decimal::unscaled;
use crate::doubt::doubt;
use crate::expression::Overflow;
use crate::number::Number;
use crate::time::Zone;

/// Of a decimal with its sign, its point and an exponent.
pub const NUMBER_BYTES: usize = 48;
/// Java gives a smaller decimal an exponent.
const LEAST_PLAIN_EXPONENT: isize = -6;
/// Ends the pattern of a cast, which drops the zeros that end the fraction.
const SHORT_FRACTION: &str = "%.6f";

/// Takes integers and decimals.
pub fn number(call: &CallSite) -> Built {
    let scale = if let [Number::Decimal(digits)] = call.numbers()? { usize::from(digits.scale) } else { 0 };
    let is_always_plain = call.call.overflow != Overflow::Lenient;
    call.kernel(move |[values]| {
        let (numbers, mut buffer) = (unscaled(values), itoa::Buffer::new());
        build(values.len(), values.nulls().cloned(), |row, out| {
            let digits = buffer.format(numbers[row].unsigned_abs());
            out.put(if numbers[row] < 0 { b"-" } else { b"" });
            let exponent = digits.len() as isize - 1 - scale as isize;
            match digits.split_at(digits.len().saturating_sub(scale)) {
                _ if scale == 0 => out.put(digits.as_bytes()),
                _ if exponent < LEAST_PLAIN_EXPONENT && !is_always_plain => {
                    let point = if digits.len() > 1 { "." } else { "" };
                    out.print(format_args!("{}{point}{}E{exponent}", &digits[..1], &digits[1..]))?
                }
                ("", fraction) => out.print(format_args!("0.{fraction:0>scale$}"))?,
                (whole, fraction) => [whole, ".", fraction].iter().for_each(|part| out.put(part.as_bytes())),
            }
            Ok(())
        })
    })
}

/// The literals are a time zone and a pattern of chrono's. Java signs a year that does not have four digits.
pub fn timestamp(call: &CallSite) -> Built {
    let (zone, pattern) = (Zone::new(call.text(0)?)?, utf8(call.text(1)?)?);
    let items = StrftimeItems::new(pattern).parse_to_owned();
    let items = items.map_err(|cause| internal_datafusion_err!("a pattern of times is invalid: {cause}"))?;
    let has_short_fraction = pattern.ends_with(SHORT_FRACTION) && !pattern.contains("%%");
    call.kernel(move |[values]| {
        let instants = values.as_primitive::<Int64Type>();
        build(instants.len(), instants.nulls().cloned(), |row, out| {
            let local = zone.local(instants.value(row)).and_then(DateTime::from_timestamp_micros);
            let local = local.map(|time| time.naive_utc()).filter(|time| (0..=9999).contains(&time.year()));
            local.ok_or_else(doubt)?.format_with_items(items.iter()).write_to(out).map_err(|_| doubt())?;
            if has_short_fraction {
                let length = utf8(out.written())?.trim_end_matches('0').trim_end_matches('.').len();
                out.truncate(length);
            }
            Ok(())
        })
    })
}
