//! `rlike` and `regexp_extract`. The JVM has rewritten the pattern, having made sure that both engines agree on it.

use std::sync::Arc;

use arrow::array::{Array, BooleanArray};
use datafusion_common::Result;
use regex::{Regex, RegexBuilder};

use super::{map_text, remembering, utf8};
use crate::call_site::{Built, CallSite};
use crate::doubt::doubt;

/// For the compiled pattern, and again for the states that a search keeps. Nothing reserves them.
const MOST_BYTES: usize = 512 << 10;
const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

struct Pattern {
    /// `None` if it is too large.
    regex: Option<Regex>,
    has_end_anchor: bool,
}

impl Pattern {
    fn of(call: &CallSite) -> Result<Self> {
        let source = utf8(call.text(0)?)?;
        let regex = RegexBuilder::new(source).size_limit(MOST_BYTES).dfa_size_limit(MOST_BYTES).build().ok();
        Ok(Self { regex, has_end_anchor: source.contains('$') })
    }

    /// Java's `$` also matches before a line's end that ends the text.
    fn for_text<'a>(&self, text: &'a [u8]) -> Result<(&Regex, &'a str)> {
        let text = utf8(text)?;
        let regex = self.regex.as_ref().filter(|_| !(self.has_end_anchor && text.ends_with(LINE_ENDS)));
        Ok((regex.ok_or_else(doubt)?, text))
    }
}

pub fn rlike(call: &CallSite) -> Built {
    let pattern = Pattern::of(call)?;
    call.kernel(move |[strings]| {
        let found =
            remembering(strings, |text| pattern.for_text(text).map(|(regex, text)| regex.is_match(text)))?;
        Ok(Arc::new(BooleanArray::new(found.into(), strings.nulls().cloned())))
    })
}

/// The second literal is the group.
pub fn extract(call: &CallSite) -> Built {
    let (pattern, group) = (Pattern::of(call)?, call.integer(1)? as usize);
    call.kernel(move |[strings]| {
        let mut places = None;
        map_text(strings, |text, out| {
            let (regex, text) = pattern.for_text(text)?;
            let places = places.get_or_insert_with(|| regex.capture_locations());
            if let Some((start, end)) = regex.captures_read(places, text).and_then(|_| places.get(group)) {
                out.put(&text.as_bytes()[start..end]);
            }
            Ok(())
        })
    })
}
