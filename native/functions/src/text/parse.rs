//! Casts from text. The usual spellings are read here, as is text that cannot be a value. Spark takes many more.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, PrimitiveArray};
use arrow::datatypes::{ArrowPrimitiveType, Float32Type, Float64Type, Int32Type, Int64Type, i256};
use chrono::{NaiveDate, NaiveTime};
use datafusion_common::{Result, internal_err};
use icekeel_model::Type;

use super::{remembering, utf8};
use crate::call_site::{Built, CallSite};
use crate::decimal::{self, MAX_DIGITS};
use crate::doubt::doubt;
use crate::expression::Overflow;
use crate::number::Digits;
use crate::time::Zone;

/// `None` is Spark's null or error, and an error is a doubt.
type Parsed<T> = Result<Option<T>>;

/// The literal is the time zone, for a timestamp.
pub fn cast(call: &CallSite) -> Built {
    let overflow = call.call.overflow;
    match *call.result {
        Type::Int => primitives::<Int32Type>(call, move |text| integer(text, overflow)),
        Type::Long => primitives::<Int64Type>(call, move |text| integer(text, overflow)),
        Type::Float => primitives::<Float32Type>(call, real),
        Type::Double => primitives::<Float64Type>(call, real),
        Type::Date => primitives::<Int32Type>(call, date),
        Type::Timestamp { utc } => {
            let zone = Zone::new(call.text(0)?)?;
            primitives::<Int64Type>(call, move |text| timestamp(text, &zone, utc).ok_or_else(doubt).map(Some))
        }
        Type::Decimal { precision, scale } => call.kernel(move |[strings]| {
            let numbers = each(strings, |text| digits(text, scale))?;
            decimal::build(
                numbers.iter().copied(),
                strings.nulls().cloned(),
                Digits { precision, scale },
                overflow,
            )
        }),
        _ => internal_err!("text is not cast to {}", call.result),
    }
}

fn primitives<T: ArrowPrimitiveType>(
    call: &CallSite,
    parse: impl Fn(&str) -> Parsed<T::Native> + Send + Sync + 'static,
) -> Built {
    let overflow = call.call.overflow;
    call.kernel(move |[strings]| {
        let values = PrimitiveArray::<T>::from_iter(each(strings, &parse)?);
        if overflow == Overflow::Ansi && values.null_count() > strings.null_count() {
            return Err(doubt());
        }
        Ok(Arc::new(values))
    })
}

fn each<T: Copy>(strings: &ArrayRef, parse: impl Fn(&str) -> Parsed<T>) -> Result<Vec<Option<T>>> {
    remembering(strings, |text| {
        let text = utf8(text)?.trim_matches(' ');
        if is_no_value(text) { Ok(None) } else { parse(text) }
    })
}

/// Such as an empty string, or `N/A`.
fn is_no_value(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_digit() && byte != b'.')
        && !text
            .as_bytes()
            .windows(3)
            .any(|word| word.eq_ignore_ascii_case(b"inf") || word.eq_ignore_ascii_case(b"nan"))
}

/// The sign with the whole digits, and the digits after the point if there is one.
fn plain_number(text: &str) -> Result<(&str, Option<&str>)> {
    let (whole, fraction) =
        text.split_once('.').map_or((text, None), |(whole, fraction)| (whole, Some(fraction)));
    let are_digits = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let is_plain =
        are_digits(whole.strip_prefix(['+', '-']).unwrap_or(whole)) && fraction.is_none_or(are_digits);
    is_plain.then_some((whole, fraction)).ok_or_else(doubt)
}

fn integer<T: FromStr>(text: &str, overflow: Overflow) -> Parsed<T> {
    let (whole, fraction) = plain_number(text)?;
    Ok(whole.parse().ok().filter(|_| fraction.is_none() || overflow == Overflow::Lenient))
}

fn real<T: FromStr>(text: &str) -> Parsed<T> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    text.parse().ok().filter(|_| is_plain).ok_or_else(doubt).map(Some)
}

/// The unscaled value at `scale`.
fn digits(text: &str, scale: u8) -> Parsed<i128> {
    let (whole, fraction) = plain_number(text).map(|(whole, fraction)| (whole, fraction.unwrap_or("")))?;
    let whole = whole.trim_start_matches(['+', '-']);
    if whole.len() + fraction.len() > MAX_DIGITS.into() {
        return Err(doubt());
    }
    let size =
        whole.bytes().chain(fraction.bytes()).fold(0, |sum, digit| sum * 10 + i128::from(digit - b'0'));
    let number = if text.starts_with('-') { -size } else { size };
    Ok(decimal::rescaler(fraction.len() as u8, scale)(i256::from_i128(number)))
}

/// The numbers of text that starts as `shape` does, which has a 0 for each digit, and the rest of the text.
fn shaped<'a>(text: &'a str, shape: &str) -> Option<([u32; 3], &'a str)> {
    let (start, rest) = text.split_at_checked(shape.len())?;
    let (mut numbers, mut place) = ([0; 3], 0);
    for (byte, wanted) in start.bytes().zip(shape.bytes()) {
        match wanted {
            b'0' => numbers[place] = numbers[place] * 10 + char::from(byte).to_digit(10)?,
            _ if byte == wanted => place += 1,
            _ => return None,
        }
    }
    Some((numbers, rest))
}

/// The day, if the calendar has it, and the text of any time after it.
fn day_of(text: &str) -> Option<(Option<NaiveDate>, Option<&str>)> {
    let ([year, month, day], rest) = shaped(text, "0000-00-00")?;
    let time = if rest.is_empty() { None } else { Some(rest.strip_prefix([' ', 'T'])?) };
    Some((NaiveDate::from_ymd_opt(year.cast_signed(), month, day), time))
}

fn date(text: &str) -> Parsed<i32> {
    Ok(day_of(text).ok_or_else(doubt)?.0.map(|day| day.to_epoch_days()))
}

fn timestamp(text: &str, zone: &Zone, may_name_utc: bool) -> Option<i64> {
    let (day, time) = day_of(text)?;
    let ([hour, minute, second], rest) = shaped(time.unwrap_or("00:00:00"), "00:00:00")?;
    let (rest, is_utc) =
        rest.strip_suffix('Z').filter(|_| may_name_utc).map_or((rest, false), |rest| (rest, true));
    let fraction = if rest.is_empty() { "0" } else { rest.strip_prefix('.')? };
    if !(1..=9).contains(&fraction.len()) || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let nanos = fraction.parse::<u32>().ok()? * 10u32.pow(9 - fraction.len() as u32);
    let local = day?
        .and_time(NaiveTime::from_hms_nano_opt(hour, minute, second, nanos)?)
        .and_utc()
        .timestamp_micros();
    if is_utc { Some(local) } else { zone.instant(local, None) }
}
