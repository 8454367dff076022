//! Gives the `iceberg` crate a table's metadata, or says what that crate cannot represent.

use std::collections::HashSet;

use iceberg::Result;
use iceberg::spec::TableMetadata;
use icekeel_error::Error;
use icekeel_hadoop_tables::Version;
use serde_json::Value;

use crate::error::convert;

pub(crate) fn parse(version: &Version) -> Result<TableMetadata> {
    serde_json::from_slice(&version.json).or_else(|_| {
        mended(&version.json).map_err(|obstacle| {
            let cause = format!(
                "the `iceberg` crate cannot represent {obstacle}; Icekeel's command line reads such a table"
            );
            convert(Error::unsupported(cause).in_file(&version.location))
        })
    })
}

fn mended(json: &[u8]) -> std::result::Result<TableMetadata, String> {
    // The catalog has parsed it once, so only its depth can be at fault.
    let mut metadata: Value =
        serde_json::from_slice(json).map_err(|_| "a column that is nested this deeply")?;
    // The snapshots that a table had in format version 1 keep having no number.
    for snapshot in metadata.get_mut("snapshots").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(fields) = snapshot.as_object_mut() {
            fields.entry("sequence-number").or_insert(0.into());
        }
    }
    serde_json::from_slice(metadata.to_string().as_bytes())
        .map_err(|error| obstacle(&metadata).unwrap_or_else(|| format!("this metadata ({error})")))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Every field, element, key and value in `ty`, as its name, id and type.
fn members(ty: &Value) -> Vec<(&str, &Value, &Value)> {
    let fields = items(&ty["fields"])
        .map(|field| (field["name"].as_str().unwrap_or_default(), &field["id"], &field["type"]));
    let parts = ["element", "key", "value"].map(|part| (part, &ty[format!("{part}-id")], &ty[part]));
    let own = fields.chain(parts).filter(|(_, id, _)| !id.is_null());
    own.flat_map(|member| [member].into_iter().chain(members(member.2))).collect()
}

fn obstacle(metadata: &Value) -> Option<String> {
    let is_foreign =
        |ty: &Value| ty.is_string() && serde_json::from_value::<iceberg::spec::Type>(ty.clone()).is_err();
    if let Some((name, _, ty)) =
        items(&metadata["schemas"]).flat_map(members).find(|(_, _, ty)| is_foreign(ty))
    {
        return Some(format!("the type {ty}, which the column {name:?} has or once had"));
    }
    let current =
        items(&metadata["schemas"]).find(|schema| schema["schema-id"] == metadata["current-schema-id"])?;
    let ids: HashSet<&Value> = members(current).into_iter().map(|(_, id, _)| id).collect();
    let spec =
        items(&metadata["partition-specs"]).find(|spec| spec["spec-id"] == metadata["default-spec-id"])?;
    let orphan = items(&spec["fields"]).find(|field| !ids.contains(&field["source-id"]))?;
    Some(format!("the partition field {}, whose column was dropped", orphan["name"]))
}
