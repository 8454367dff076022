//! How the columns of a file without field ids get them.

use icekeel_error::{Error, Result};
use icekeel_scan::MappedField;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::column::{Column, MAX_DEPTH};
use crate::metadata::Metadata;

const PROPERTY: &str = "schema.name-mapping.default";

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Stored<'a> {
    field_id: Option<i32>,
    #[serde(default)]
    names: Vec<String>,
    #[serde(borrow)]
    fields: Option<&'a RawValue>,
}

pub fn name_mapping(metadata: &Metadata) -> Result<Option<Vec<MappedField>>> {
    let Some(json) = metadata.properties.get(PROPERTY) else { return Ok(None) };
    let (fields, schema) = (parse(json, 0)?, metadata.schema(None));
    if !fits(&fields, schema, &|id| Column::find(schema, id).is_some()) {
        return Err(Error::unsupported(
            "the table's name mapping numbers nested fields otherwise than its schema",
        ));
    }
    Ok(Some(fields))
}

fn parse(json: &str, depth: usize) -> Result<Vec<MappedField>> {
    let stored: Vec<Stored> = serde_json::from_str(json)
        .map_err(|error| Error::corrupt(format!("{PROPERTY} cannot be read: {error}")))?;
    let field = |field: Stored| {
        // No schema is deeper, so no column could be meant.
        let inner = field.fields.filter(|_| depth < MAX_DEPTH).map(|fields| parse(fields.get(), depth + 1));
        Ok(MappedField {
            id: field.field_id,
            names: field.names,
            children: inner.transpose()?.unwrap_or_default(),
        })
    };
    stored.into_iter().map(field).collect()
}

/// A field never changes its parent, so an id under the wrong one means that values would land in the wrong
/// columns.
fn fits(mapped: &[MappedField], siblings: &[Column], is_live: &impl Fn(i32) -> bool) -> bool {
    mapped.iter().all(|field| match siblings.iter().find(|sibling| Some(sibling.id) == field.id) {
        Some(sibling) => fits(&field.children, &sibling.children, is_live),
        None => field.id.is_none_or(|id| !is_live(id)),
    })
}
