//! Reads the list of a snapshot's manifests.

use apache_avro::types::Value;
use icekeel_error::{Error, Result};
use icekeel_hadoop_tables::avro::{for_each_record, integer, items, part, text};
use icekeel_model::Type;
use icekeel_scan::Summary;

use crate::values::from_bound;

#[derive(Default)]
pub struct ListedManifest {
    pub location: String,
    /// `None` for a snapshot with no list, whose manifests name their own.
    pub spec_id: Option<i32>,
    pub sequence_number: i64,
    pub live_files: Option<i64>,
    pub is_encrypted: bool,
    /// For each field of the spec.
    partitions: Vec<Value>,
}

impl ListedManifest {
    pub fn at(location: &str) -> Self {
        Self { location: location.to_owned(), ..Self::default() }
    }

    /// Of the partition field at `place`, whose values are of type `ty`.
    pub fn summary(&self, place: usize, ty: &Type) -> Summary {
        let Some(field) = self.partitions.get(place) else { return Summary::default() };
        let bound =
            |name| if let Value::Bytes(bytes) = part(field, name)? { from_bound(bytes, ty) } else { None };
        let is = |name, flag| part(field, name) == Some(&Value::Boolean(flag));
        let may_be_nan = matches!(ty, Type::Float | Type::Double | Type::Unknown);
        Summary {
            has_no_null: is("contains_null", false),
            has_only_nulls: is("contains_null", true) && part(field, "lower_bound").is_none() && !may_be_nan,
            bounds: bound("lower_bound").zip(bound("upper_bound")),
        }
    }
}

pub fn parse(bytes: &[u8]) -> Result<Vec<ListedManifest>> {
    let mut manifests = Vec::new();
    for_each_record(bytes, |entry| {
        // Java once named these counts otherwise.
        let count = |kind: &str| {
            integer(&entry, &format!("{kind}_files_count"))
                .or_else(|| integer(&entry, &format!("{kind}_data_files_count")))
        };
        manifests.push(ListedManifest {
            location: text(&entry, "manifest_path")
                .ok_or_else(|| Error::corrupt("an entry names no manifest"))?,
            spec_id: integer(&entry, "partition_spec_id").and_then(|id| id.try_into().ok()),
            sequence_number: integer(&entry, "sequence_number").unwrap_or(0),
            live_files: count("added").zip(count("existing")).map(|(added, old)| added.saturating_add(old)),
            is_encrypted: part(&entry, "key_metadata").is_some(),
            partitions: items(&entry, "partitions").to_vec(),
        });
        Ok(())
    })?;
    Ok(manifests)
}
