//! `get_json_object`, for a string, a number or a boolean in strict JSON. Spark's parser takes more than that, and
//! prints an object or an array anew.

use std::borrow::Cow;
use std::fmt;

use icekeel_model::Literal;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::call_site::{Built, CallSite};
use crate::doubt::doubt;
use crate::text::{Writer, map_text, utf8};

/// Jackson refuses a longer name.
const MOST_BYTES: usize = 50_000;
/// Jackson refuses a deeper value, and a number with more digits.
const MOST_DEPTH_OR_DIGITS: usize = 990;
/// Up to 15 digits and a point are read exactly, and printed alike by every JVM.
const MOST_REAL_BYTES: usize = 16;

/// The literals are the path: keys and indexes.
pub fn get(call: &CallSite) -> Built {
    let path = call.call.literals.clone();
    call.kernel(move |[texts]| {
        map_text(texts, |text, out| {
            if !is_within_limits(text) {
                return Err(doubt());
            }
            let mut parser = serde_json::Deserializer::from_str(utf8(text)?);
            let search = Search { path: &path, is_element: false, text, out };
            if text.is_empty() || !search.deserialize(&mut parser).map_err(|_| doubt())? {
                out.put_null();
            }
            Ok(())
        })
    })
}

fn is_within_limits(text: &[u8]) -> bool {
    text.len() <= MOST_DEPTH_OR_DIGITS
        || text.len() <= MOST_BYTES
            && memchr::memchr2_iter(b'[', b'{', text).count().max(longest_number(text))
                <= MOST_DEPTH_OR_DIGITS
}

fn longest_number(text: &[u8]) -> usize {
    text.split(|byte| !byte.is_ascii_digit() && !b".eE".contains(byte)).map(<[u8]>::len).max().unwrap_or(0)
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Writes what lies at the rest of the path, and says whether anything does.
struct Search<'a> {
    path: &'a [Literal],
    is_element: bool,
    text: &'a [u8],
    out: &'a mut Writer,
}

impl Search<'_> {
    fn scalar<E: Error>(self, value: impl fmt::Display) -> Result<bool, E> {
        if self.path.is_empty() {
            self.out.print(value).map_err(E::custom)?;
        }
        Ok(self.path.is_empty())
    }

    fn inner(&mut self, is_element: bool) -> Search<'_> {
        Search { path: &self.path[1..], is_element, text: self.text, out: self.out }
    }

    /// Fails if the path ends here.
    fn step<E: Error>(&self) -> Result<&Literal, E> {
        self.path.first().ok_or_else(|| E::custom("Spark prints this"))
    }
}

impl<'de> DeserializeSeed<'de> for Search<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<bool, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Search<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<bool, E> {
        self.scalar(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<bool, E> {
        self.scalar(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<bool, E> {
        self.scalar(value)
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<bool, E> {
        self.scalar(value)
    }

    /// Outside this range Java prints an exponent.
    fn visit_f64<E: Error>(self, value: f64) -> Result<bool, E> {
        if !(1e-3..1e7).contains(&value.abs()) || longest_number(self.text) > MOST_REAL_BYTES {
            self.step::<E>()?;
        }
        self.scalar(format_args!("{value:?}"))
    }

    fn visit_unit<E: Error>(self) -> Result<bool, E> {
        if self.is_element { self.scalar("null") } else { Ok(false) }
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<bool, A::Error> {
        let wanted = if let Literal::Integer(index) = self.step::<A::Error>()? { *index } else { -1 };
        let mut is_found = false;
        for place in 0.. {
            let found = match place == wanted {
                true => elements.next_element_seed(self.inner(true))?,
                false => elements.next_element::<IgnoredAny>()?.map(|_| false),
            };
            let Some(found) = found else { break };
            is_found |= found;
        }
        Ok(is_found)
    }

    /// Of equal keys, the first under which the path leads to something counts.
    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<bool, A::Error> {
        self.step::<A::Error>()?;
        let mut is_found = false;
        while let Some(Key(key)) = fields.next_key()? {
            if !is_found && matches!(&self.path[0], Literal::Binary(wanted) if wanted == key.as_bytes()) {
                is_found = fields.next_value_seed(self.inner(false))?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(is_found)
    }
}
