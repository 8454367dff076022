//! Reads manifests and their lists, whatever names and types their writers have given partition fields.
//!
//! `apache-avro` refuses names that Java writes, misreads a UUID that is stored as `fixed`, and cannot refer twice
//! to one decimal type. So it is given the file's schema with plain names and no logical types.

use std::collections::HashMap;
use std::io::Read;

use apache_avro::types::Value;
use apache_avro::{Reader, Schema, from_avro_datum, to_avro_datum};
use icekeel_error::{Error, Result};
use serde_json::Value as Json;

const MAGIC: &[u8] = b"Obj\x01";
const SCHEMA_KEY: &str = "avro.schema";

/// A field of `partition` is named this and its id. Without an id, its place follows `_`.
pub const PARTITION_FIELD: &str = "id";

/// Shows `each` every record, and returns the file's own keys.
pub fn for_each_record(
    file: &[u8],
    mut each: impl FnMut(Value) -> Result<()>,
) -> Result<HashMap<String, Value>> {
    let not_avro = || Error::corrupt("it is not an Avro file");
    let (mut rest, keys) = (file.strip_prefix(MAGIC).ok_or_else(not_avro)?, Schema::map(Schema::Bytes));
    let Value::Map(mut header) = from_avro_datum(&keys, &mut rest, None).map_err(Error::corrupt)? else {
        return Err(not_avro());
    };
    let Some(Value::Bytes(stored)) = header.get_mut(SCHEMA_KEY) else { return Err(not_avro()) };
    let mut schema = serde_json::from_slice(stored).map_err(Error::corrupt)?;
    simplify(&mut schema, false);
    *stored = schema.to_string().into();
    let kept = header.extract_if(|key, _| key.starts_with("avro.")).collect();
    let start = to_avro_datum(&keys, Value::Map(kept)).map_err(Error::internal)?;
    for record in Reader::new(MAGIC.chain(&start[..]).chain(rest)).map_err(Error::corrupt)? {
        each(record.map_err(Error::corrupt)?)?;
    }
    Ok(header)
}

fn simplify(schema: &mut Json, is_partition: bool) {
    match schema {
        Json::Array(choices) => choices.iter_mut().for_each(|choice| simplify(choice, is_partition)),
        Json::Object(parts) => {
            parts.remove("logicalType");
            for (key, inner) in parts {
                match (key.as_str(), inner) {
                    ("fields", Json::Array(fields)) => fields
                        .iter_mut()
                        .enumerate()
                        .for_each(|(place, field)| simplify_field(field, place, is_partition)),
                    ("items" | "values", inner) => simplify(inner, false),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

fn simplify_field(field: &mut Json, place: usize, is_of_partition: bool) {
    let mut ty = field.get_mut("type").map(Json::take).unwrap_or_default();
    simplify(&mut ty, !is_of_partition && field["name"] == "partition");
    let name = match field["field-id"].as_u64() {
        _ if !is_of_partition => field["name"].clone(),
        Some(id) => format!("{PARTITION_FIELD}{id}").into(),
        None => format!("_{place}").into(),
    };
    *field = serde_json::json!({"name": name, "type": ty});
}

/// `None` for a null.
pub fn part<'a>(record: &'a Value, name: &str) -> Option<&'a Value> {
    let Value::Record(fields) = record else { return None };
    let value = match &fields.iter().find(|(field, _)| field == name)?.1 {
        Value::Union(_, inner) => inner,
        plain => plain,
    };
    Some(value).filter(|value| !matches!(value, Value::Null))
}

pub fn text(record: &Value, name: &str) -> Option<String> {
    if let Value::String(text) = part(record, name)? { Some(text.clone()) } else { None }
}

pub fn integer(record: &Value, name: &str) -> Option<i64> {
    match *part(record, name)? {
        Value::Int(number) => Some(number.into()),
        Value::Long(number) => Some(number),
        _ => None,
    }
}

pub fn items<'a>(record: &'a Value, name: &str) -> &'a [Value] {
    if let Some(Value::Array(items)) = part(record, name) { items } else { &[] }
}
