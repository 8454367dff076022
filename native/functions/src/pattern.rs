//! `LIKE` and its kin, on bytes. Where characters count, a string that is not UTF-8 is left to Spark.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryViewArray, BooleanArray, ByteView, Int32Array, MAX_INLINE_VIEW_LEN,
};
use arrow::buffer::BooleanBuffer;
use datafusion_common::Result;
use memchr::memmem::Finder;

use crate::doubt::doubt;
use crate::text::{Remembered, remembering, utf8};

const ANY_CHARACTER: u8 = 0xff;
/// How far ahead one search looks.
const LOOKAHEAD_BYTES: usize = 16 << 10;
/// Strings this close together are taken to lie in the order of their rows.
const MAX_GAP_BYTES: usize = 64;

pub struct Pattern {
    /// What lies between the `%`s, and before the first and after the last.
    pub segments: Vec<Vec<u8>>,
    /// Whether the byte 0xff, which UTF-8 never uses, stands for `_`.
    pub has_wildcards: bool,
}

pub fn length(strings: &ArrayRef) -> Result<ArrayRef> {
    let lengths = remembering(strings, |bytes| Ok(utf8(bytes)?.chars().count() as i32))?;
    Ok(Arc::new(Int32Array::new(lengths.into(), strings.nulls().cloned())))
}

pub fn like(strings: &BinaryViewArray, pattern: &Pattern) -> Result<ArrayRef> {
    let matcher = Matcher::new(pattern);
    let needle =
        matcher.middle.iter().max_by_key(|finder| finder.needle().len()).filter(|_| !pattern.has_wildcards);
    let mut lookahead =
        needle.map(|finder| Lookahead { finder, strings, buffer: 0, last_end: 0, clear: 0..0 });
    let mut remembered = Remembered::new();
    let mut is_in_doubt = false;
    let matches = BooleanBuffer::collect_bool(strings.len(), |row| {
        let view = strings.views()[row];
        if lookahead.as_mut().is_some_and(|ahead| ahead.rules_out(view.into())) {
            return false;
        }
        remembered.get(view, || {
            let text = strings.value(row);
            let is_unreadable = pattern.has_wildcards && str::from_utf8(text).is_err();
            is_in_doubt |= is_unreadable;
            !is_unreadable && matcher.matches(text)
        })
    });
    if is_in_doubt {
        Err(doubt())
    } else {
        Ok(Arc::new(BooleanArray::new(matches, strings.nulls().cloned())))
    }
}

/// A plain page holds its strings one after another, and one long search is far faster than many short ones.
struct Lookahead<'a> {
    finder: &'a Finder<'a>,
    strings: &'a BinaryViewArray,
    buffer: u32,
    last_end: usize,
    /// Bytes of that buffer that do not hold the needle.
    clear: Range<usize>,
}

impl Lookahead<'_> {
    fn rules_out(&mut self, view: ByteView) -> bool {
        if view.length <= MAX_INLINE_VIEW_LEN {
            return false;
        }
        let (start, end) = (view.offset as usize, view.offset as usize + view.length as usize);
        if view.buffer_index != self.buffer {
            (self.buffer, self.clear) = (view.buffer_index, 0..0);
        }
        let follows = start.wrapping_sub(std::mem::replace(&mut self.last_end, end)) <= MAX_GAP_BYTES;
        if follows && !self.clear.contains(&start) {
            let bytes = &self.strings.data_buffers()[self.buffer as usize][start..];
            let ahead = &bytes[..bytes.len().min(LOOKAHEAD_BYTES)];
            let found = self.finder.find(ahead).map(|at| at + self.finder.needle().len() - 1);
            self.clear = start..start + found.unwrap_or(ahead.len());
        }
        self.clear.start <= start && end <= self.clear.end
    }
}

struct Matcher<'a> {
    first: &'a [u8],
    middle: Vec<Finder<'a>>,
    /// `None` for a pattern without `%`.
    last: Option<&'a [u8]>,
    has_wildcards: bool,
}

impl<'a> Matcher<'a> {
    fn new(pattern: &'a Pattern) -> Self {
        let mut segments = pattern.segments.iter().map(Vec::as_slice);
        let (first, last) = (segments.next().unwrap_or_default(), segments.next_back());
        let middle = segments.filter(|segment| !segment.is_empty()).map(Finder::new).collect();
        Self { first, middle, last, has_wildcards: pattern.has_wildcards }
    }

    /// The earliest place for each segment leaves the most room for those after it.
    fn matches(&self, text: &[u8]) -> bool {
        let rest = self.strip(self.first, text);
        let rest = rest.and_then(|rest| {
            self.middle.iter().try_fold(rest, |rest, segment| self.skip_past(segment, rest))
        });
        match (rest, self.last) {
            (None, _) => false,
            (Some(rest), None) => rest.is_empty(),
            (Some(rest), Some(last)) if !self.has_wildcards => rest.ends_with(last),
            (Some(rest), Some(last)) => {
                starts(rest).any(|tail| self.strip(last, tail).is_some_and(<[u8]>::is_empty))
            }
        }
    }

    fn skip_past<'t>(&self, segment: &Finder, text: &'t [u8]) -> Option<&'t [u8]> {
        match self.has_wildcards {
            true => starts(text).find_map(|tail| self.strip(segment.needle(), tail)),
            false => segment.find(text).map(|at| &text[at + segment.needle().len()..]),
        }
    }

    fn strip<'t>(&self, segment: &[u8], text: &'t [u8]) -> Option<&'t [u8]> {
        if !self.has_wildcards {
            return text.strip_prefix(segment);
        }
        segment.iter().try_fold(text, |text, &wanted| match wanted {
            ANY_CHARACTER => starts(text).nth(1),
            _ => text.strip_prefix(&[wanted]),
        })
    }
}

/// The text from each of its characters on, and last nothing.
fn starts(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..=text.len()).map(|at| &text[at..]).filter(|tail| tail.first().is_none_or(|byte| byte & 0xc0 != 0x80))
}
