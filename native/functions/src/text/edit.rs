//! Cuts, joins, pads and searches strings.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::Int32Type;
use datafusion_common::Result;
use memchr::memmem::Finder;

use super::{build, map_text, remembering, utf8};
use crate::call_site::{Built, CallSite};

/// `position` counts characters from 1, or from the end if it is negative.
fn part(text: &[u8], position: i64, length: i64) -> Result<&[u8]> {
    let letters = if text.is_ascii() { None } else { Some(utf8(text)?) };
    let count = letters.map_or(text.len(), |letters| letters.chars().count()) as i64;
    let start = if position < 0 { count + position } else { (position - 1).max(0) };
    let offset = |place: i64| {
        let place = place.clamp(0, count) as usize;
        letters.map_or(place, |letters| letters.char_indices().nth(place).map_or(text.len(), |found| found.0))
    };
    Ok(&text[offset(start)..offset(start + length.max(0))])
}

/// The position and the length are literals, or else operands.
pub fn substring(call: &CallSite) -> Built {
    if call.operands.len() == 1 {
        let (position, length) = (call.integer(0)?, call.integer(1)?);
        return call.kernel(move |[strings]| {
            map_text(strings, |text, out| part(text, position, length).map(|cut| out.put(cut)))
        });
    }
    call.kernel(|[strings, positions, lengths]| {
        let nulls = any_null([strings, positions, lengths]);
        let [positions, lengths] = [positions, lengths].map(|numbers| numbers.as_primitive::<Int32Type>());
        let strings = strings.as_binary_view();
        build(strings.len(), nulls, |row, out| {
            part(strings.value(row), positions.value(row).into(), lengths.value(row).into())
                .map(|cut| out.put(cut))
        })
    })
}

fn any_null<'a>(columns: impl IntoIterator<Item = &'a ArrayRef>) -> Option<NullBuffer> {
    columns.into_iter().fold(None, |nulls, column| NullBuffer::union(nulls.as_ref(), column.nulls()))
}

pub fn concat(call: &CallSite) -> Built {
    call.variadic(|columns| {
        let parts = Vec::from_iter(columns.iter().map(|column| column.as_binary_view()));
        build(columns[0].len(), any_null(columns), |row, out| {
            parts.iter().for_each(|part| out.put(part.value(row)));
            Ok(())
        })
    })
}

/// The literal is the separator. Nulls are left out.
pub fn concat_ws(call: &CallSite) -> Built {
    let separator = call.text(0)?.to_vec();
    call.variadic(move |columns| {
        let parts = Vec::from_iter(columns.iter().map(|column| column.as_binary_view()));
        build(columns[0].len(), None, |row, out| {
            for (place, part) in parts.iter().filter(|part| part.is_valid(row)).enumerate() {
                out.put(if place == 0 { &[] } else { &separator });
                out.put(part.value(row));
            }
            Ok(())
        })
    })
}

/// The literal holds the characters to take off.
pub fn trim(call: &CallSite, at_start: bool, at_end: bool) -> Built {
    let letters = Vec::from_iter(utf8(call.text(0)?)?.chars());
    call.kernel(move |[strings]| {
        map_text(strings, |text, out| {
            let text = utf8(text)?;
            let text = if at_start { text.trim_start_matches(&letters[..]) } else { text };
            out.put(if at_end { text.trim_end_matches(&letters[..]) } else { text }.as_bytes());
            Ok(())
        })
    })
}

/// The literals are the length and the padding.
pub fn pad(call: &CallSite, at_start: bool) -> Built {
    let length = call.integer(0)?.max(0);
    let padding = String::from_iter(utf8(call.text(1)?)?.chars().cycle().take(length as usize));
    let ends = Vec::from_iter(padding.char_indices().map(|letter| letter.0).chain([padding.len()]));
    call.kernel(move |[strings]| {
        map_text(strings, |text, out| {
            let missing = (length as usize).saturating_sub(utf8(text)?.chars().count());
            let mut parts =
                [part(text, 1, length)?, &padding.as_bytes()[..ends[missing.min(ends.len() - 1)]]];
            parts.rotate_left(at_start.into());
            parts.iter().for_each(|part| out.put(part));
            Ok(())
        })
    })
}

/// The literals are what to find, which is not empty, and what to put in its place.
pub fn replace(call: &CallSite) -> Built {
    let (finder, replacement) = (Finder::new(call.text(0)?).into_owned(), call.text(1)?.to_vec());
    call.kernel(move |[strings]| {
        map_text(strings, |text, out| {
            let mut done = 0;
            for found in finder.find_iter(text) {
                out.put(&text[done..found]);
                out.put(&replacement);
                done = found + finder.needle().len();
            }
            out.put(&text[done..]);
            Ok(())
        })
    })
}

pub fn instr(call: &CallSite) -> Built {
    let wanted = utf8(call.text(0)?)?.to_owned();
    call.kernel(move |[strings]| {
        let places = remembering(strings, |text| {
            let text = utf8(text)?;
            Ok(text.find(&wanted).map_or(0, |found| text[..found].chars().count() as i32 + 1))
        })?;
        Ok(Arc::new(Int32Array::new(places.into(), strings.nulls().cloned())))
    })
}

/// The literals are the delimiter, which is not empty, and the part: from 1, or from the end if it is negative.
pub fn split_part(call: &CallSite) -> Built {
    let (delimiter, wanted) = (utf8(call.text(0)?)?.to_owned(), call.integer(1)?);
    call.kernel(move |[strings]| {
        map_text(strings, |text, out| {
            // A search from the end would cut elsewhere, where a delimiter can overlap itself.
            let mut parts = utf8(text)?.split(delimiter.as_str());
            let place = if wanted < 0 { parts.clone().count() as i64 + wanted } else { wanted - 1 };
            out.put(usize::try_from(place).ok().and_then(|place| parts.nth(place)).unwrap_or("").as_bytes());
            Ok(())
        })
    })
}
