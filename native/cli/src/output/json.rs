//! JSON, with the values and columns that Arrow's writer would lose or refuse.

use std::sync::Arc;

use arrow::array::{Array, AsArray, MapArray, RecordBatch};
use arrow::datatypes::{DataType, FieldRef};
use arrow::error::ArrowError;
use arrow::json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use icekeel_table::distinct_names;

use crate::Outcome;

fn options() -> EncoderOptions {
    EncoderOptions::default().with_explicit_nulls(true).with_encoder_factory(Arc::new(Faithful))
}

pub fn lines(batch: &RecordBatch) -> Outcome<String> {
    let columns = batch.schema_ref().fields().iter().zip(batch.columns());
    let columns: Vec<_> = columns.map(|(field, column)| values(field, column)).collect::<Outcome<_>>()?;
    let keys: Vec<String> = distinct_names(batch.schema_ref())
        .iter()
        .map(|name| Ok(harmless(serde_json::to_string(name)?)))
        .collect::<Outcome<_>>()?;
    let line = |row: usize| {
        let members: Vec<String> =
            keys.iter().zip(&columns).map(|(key, column)| format!("{key}:{}", column[row])).collect();
        format!("{{{}}}\n", members.join(","))
    };
    Ok((0..batch.num_rows()).map(line).collect())
}

pub fn values(field: &FieldRef, column: &dyn Array) -> Outcome<Vec<String>> {
    let options = options();
    let (mut encoder, nulls) = (make_encoder(field, column, &options)?, column.logical_nulls());
    let value = |row| {
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Ok("null".into());
        }
        let mut text = Vec::new();
        encoder.encode(row, &mut text);
        Ok(harmless(String::from_utf8(text)?))
    };
    (0..column.len()).map(value).collect()
}

/// JSON escapes only the first 32 control characters by itself.
fn harmless(json: String) -> String {
    if !json.contains(char::is_control) {
        return json;
    }
    json.chars().map(|c| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

/// Writes NaN and the infinities as strings instead of nulls, and takes map keys of any type.
#[derive(Debug)]
struct Faithful;

impl EncoderFactory for Faithful {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        options: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let formatter = |array| ArrayFormatter::try_new(array, &FormatOptions::new());
        let encoder: Box<dyn Encoder> = match array.data_type() {
            DataType::Float32 | DataType::Float64 => Box::new(Floats(formatter(array)?)),
            DataType::Map(..) => {
                let map = array.as_map();
                Box::new(Maps {
                    map,
                    keys: formatter(map.keys())?,
                    values: make_encoder(field, map.values(), options)?,
                })
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.nulls().cloned())))
    }
}

struct Floats<'a>(ArrayFormatter<'a>);

impl Encoder for Floats<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        let number = self.0.value(row).to_string();
        out.extend(match number.as_str() {
            "NaN" => b"\"NaN\"",
            "inf" => &b"\"Infinity\""[..],
            "-inf" => b"\"-Infinity\"",
            finite => finite.as_bytes(),
        });
    }
}

struct Maps<'a> {
    map: &'a MapArray,
    keys: ArrayFormatter<'a>,
    values: NullableEncoder<'a>,
}

impl Encoder for Maps<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        let entries = self.map.value_offsets()[row] as usize..self.map.value_offsets()[row + 1] as usize;
        out.push(b'{');
        for entry in entries.clone() {
            out.extend((entry > entries.start).then_some(b','));
            out.extend(
                serde_json::Value::from(self.keys.value(entry).to_string()).to_string().bytes().chain([b':']),
            );
            if self.values.is_null(entry) { out.extend(b"null") } else { self.values.encode(entry, out) }
        }
        out.push(b'}');
    }
}
