//! Partition specs, and the types of their values.

use icekeel_model::Type;
use serde::Deserialize;

use crate::column::Column;
use crate::metadata::Metadata;

/// Where the oldest metadata gives a partition field no id, they count from here.
const FIRST_FIELD_ID: i32 = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct StoredPartitionField {
    /// Absent for a transform of several columns.
    source_id: Option<i32>,
    field_id: Option<i32>,
    name: String,
    transform: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Transform {
    Identity,
    Bucket(u32),
    Truncate(u32),
    Year,
    Month,
    Day,
    Hour,
    Void,
    /// The specification has a reader pass over it.
    Unknown,
}

pub struct PartitionField {
    pub transform: Transform,
    /// As it is stored.
    pub transform_name: String,
    /// As the newest schema that has it does. `None` if none has.
    pub source: Option<Column>,
    /// With the field's id and name, and the type of its values.
    pub result: Column,
}

pub struct Spec {
    pub fields: Vec<PartitionField>,
}

impl Spec {
    pub fn is_unpartitioned(&self) -> bool {
        self.fields.iter().all(|field| field.transform == Transform::Void)
    }
}

impl PartitionField {
    pub(crate) fn bind(stored: StoredPartitionField, place: usize, metadata: &Metadata) -> Self {
        let source =
            stored.source_id.and_then(|id| metadata.schemas().find_map(|schema| Column::find(schema, id)));
        let transform = parse_transform(&stored.transform.to_lowercase());
        let kind = match transform {
            Transform::Identity | Transform::Truncate(_) | Transform::Void => {
                source.map_or("unknown", |column| &column.kind)
            }
            Transform::Day => "date",
            Transform::Unknown => "unknown",
            _ => "int",
        };
        let id = stored.field_id.unwrap_or(FIRST_FIELD_ID + place as i32);
        Self {
            transform,
            transform_name: stored.transform,
            source: source.cloned(),
            result: Column::primitive(id, &stored.name, kind),
        }
    }

    pub(crate) fn result_type(&self) -> Type {
        self.result.primitive_type().unwrap_or(Type::Unknown)
    }
}

fn parse_transform(text: &str) -> Transform {
    let (name, parameter) =
        text.strip_suffix(']').and_then(|start| start.split_once('[')).unwrap_or((text, ""));
    match (name, parameter.parse().ok().filter(|&number| number > 0)) {
        ("identity", _) => Transform::Identity,
        ("bucket", Some(count)) => Transform::Bucket(count),
        ("truncate", Some(width)) => Transform::Truncate(width),
        ("year", _) => Transform::Year,
        ("month", _) => Transform::Month,
        ("day", _) => Transform::Day,
        ("hour", _) => Transform::Hour,
        ("void", _) => Transform::Void,
        _ => Transform::Unknown,
    }
}
