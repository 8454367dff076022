//! `variant_get`, where the value that is found is of about the type that is asked for. The encoding is Parquet's.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int32Array, Int64Array};
use datafusion_common::Result;
use icekeel_model::{Literal, Type};

use crate::call_site::{Built, CallSite};
use crate::cast::decimal_to_double;
use crate::doubt::doubt;
use crate::text::{build, utf8};

/// From so many fields on, Spark takes an object's keys to be sorted.
const SORTED_FIELDS: usize = 32;
/// Spark refuses a larger variant.
const MOST_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
enum Found<'a> {
    Null,
    Flag(bool),
    Integer(i64),
    Real(f64),
    Text(&'a [u8]),
}

/// The literals are the path: keys and indexes.
pub fn get(call: &CallSite) -> Built {
    let (path, ty) = (call.call.literals.clone(), call.result.clone());
    call.kernel(move |[variants]| {
        let [values, names] = [0, 1].map(|part| variants.as_struct().column(part).as_binary_view());
        let found = (0..variants.len()).map(|row| match variants.is_valid(row) {
            true => find(values.value(row), names.value(row), &path).ok_or_else(doubt),
            false => Ok(Found::Null),
        });
        column(&found.collect::<Result<Vec<_>>>()?, &ty)
    })
}

fn column(found: &[Found], ty: &Type) -> Result<ArrayRef> {
    fn each<T, A: FromIterator<Option<T>>>(
        found: &[Found],
        convert: impl Fn(Found) -> Option<T>,
    ) -> Result<A> {
        let converted = |&value| match value {
            Found::Null => Ok(None),
            _ => convert(value).ok_or_else(doubt).map(Some),
        };
        found.iter().map(converted).collect()
    }
    let integer = |value: Found| if let Found::Integer(number) = value { Some(number) } else { None };
    Ok(match ty {
        Type::Boolean => Arc::new(each::<_, BooleanArray>(found, |value| {
            if let Found::Flag(flag) = value { Some(flag) } else { None }
        })?),
        Type::Int => Arc::new(each::<i32, Int32Array>(found, |value| integer(value)?.try_into().ok())?),
        Type::Long => Arc::new(each::<_, Int64Array>(found, integer)?),
        Type::Double => Arc::new(each::<_, Float64Array>(found, |value| {
            if let Found::Real(number) = value { Some(number) } else { Some(integer(value)? as f64) }
        })?),
        _ => build(found.len(), None, |row, out| {
            match found[row] {
                Found::Null => out.put_null(),
                Found::Flag(flag) => out.print(flag)?,
                Found::Integer(number) => out.print(number)?,
                Found::Text(text) => out.put(utf8(text)?.as_bytes()),
                Found::Real(_) => return Err(doubt()),
            }
            Ok(())
        })?,
    })
}

/// `None` is a doubt, also about bytes that are no variant.
fn find<'a>(mut value: &'a [u8], names: &[u8], path: &[Literal]) -> Option<Found<'a>> {
    if value.len().max(names.len()) > MOST_BYTES || names.first()? & 0xf != 1 {
        return None;
    }
    for step in path {
        let (kind, header) = (value.first()? & 3, usize::from(value.first()? >> 2));
        let inner = match (kind, step) {
            (2, Literal::Binary(key)) => field(&value[1..], header, names, key)?,
            (3, &Literal::Integer(index)) => element(&value[1..], header, index as usize)?,
            (0, _) => return primitive(value).map(|_| Found::Null),
            _ => None,
        };
        let Some(inner) = inner else { return Some(Found::Null) };
        value = inner;
    }
    primitive(value)
}

/// The number at a place in a list of numbers of `width` bytes.
fn number(bytes: &[u8], width: usize, place: usize) -> Option<usize> {
    Some(
        bytes
            .get(place * width..)?
            .get(..width)?
            .iter()
            .rev()
            .fold(0, |sum, &byte| sum << 8 | usize::from(byte)),
    )
}

/// A count, and what follows it.
fn counted(bytes: &[u8], width: usize) -> Option<(usize, &[u8])> {
    Some((number(bytes, width, 0)?, &bytes[width..]))
}

/// `bytes` are `count` offsets, one more for the end, and the values.
fn value_at(bytes: &[u8], width: usize, count: usize, place: usize) -> Option<&[u8]> {
    bytes.get((count + 1) * width + number(bytes, width, place)?..)
}

fn element(bytes: &[u8], header: usize, index: usize) -> Option<Option<&[u8]>> {
    let (count, rest) = counted(bytes, if header & 4 == 0 { 1 } else { 4 })?;
    if index < count { value_at(rest, (header & 3) + 1, count, index).map(Some) } else { Some(None) }
}

fn name(names: &[u8], id: usize) -> Option<&[u8]> {
    let width = usize::from(names[0] >> 6) + 1;
    let (count, rest) = counted(&names[1..], width).filter(|&(count, _)| id < count)?;
    value_at(rest, width, count, id)?
        .get(..number(rest, width, id + 1)?.checked_sub(number(rest, width, id)?)?)
}

fn field<'a>(bytes: &'a [u8], header: usize, names: &[u8], key: &[u8]) -> Option<Option<&'a [u8]>> {
    let (count, ids) = counted(bytes, if header & 16 == 0 { 1 } else { 4 })?;
    let id_width = (header >> 2 & 3) + 1;
    let (mut low, mut end) = (0, count);
    while low < end {
        let place = if count < SORTED_FIELDS { low } else { (low + end - 1) / 2 };
        // The key is ASCII, so Java's order of strings is that of their bytes.
        match name(names, number(ids, id_width, place)?)?.cmp(key) {
            Ordering::Equal => {
                return value_at(ids.get(count * id_width..)?, (header & 3) + 1, count, place).map(Some);
            }
            Ordering::Greater if count >= SORTED_FIELDS => end = place,
            _ => low = place + 1,
        }
    }
    Some(None)
}

fn primitive(value: &[u8]) -> Option<Found<'_>> {
    let (&first, rest) = value.split_first()?;
    let signed = |bytes: &[u8], width: usize| {
        let unused = 64 - 8 * width;
        Some((number(bytes, width, 0)? as i64) << unused >> unused)
    };
    Some(match (first & 3, first >> 2) {
        (0, 0) => Found::Null,
        (0, kind @ (1 | 2)) => Found::Flag(kind == 1),
        (0, kind @ 3..=6) => Found::Integer(signed(rest, 1 << (kind - 3))?),
        (0, 7) => Found::Real(f64::from_le_bytes(*rest.first_chunk()?)),
        (0, kind @ (8 | 9)) => {
            let (&scale, digits) = rest.split_first().filter(|(scale, _)| **scale <= 9 << (kind - 8))?;
            Found::Real(decimal_to_double(signed(digits, 4 << (kind - 8))?.into(), scale))
        }
        (0, 16) => counted(rest, 4).and_then(|(length, text)| text.get(..length)).map(Found::Text)?,
        (1, length) => Found::Text(rest.get(..length.into())?),
        _ => return None,
    })
}
