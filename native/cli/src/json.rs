//! The values that Arrow's JSON writer would lose or refuse.

use datafusion::arrow::array::{Array, AsArray, MapArray};
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::json::writer::{
    Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder,
};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};

/// Writes NaN and the infinities as strings instead of nulls, and takes map keys of any type.
#[derive(Debug)]
pub struct Faithful;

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
