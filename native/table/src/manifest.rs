//! Reads a manifest as it was written.

use std::collections::HashMap;
use std::ops::Range;

use apache_avro::types::Value;
use icekeel_error::{Error, Result};
use icekeel_hadoop_tables::avro::{PARTITION_FIELD, for_each_record, integer, items, part, text};
use icekeel_model::{Literal, Type, reserved};
use icekeel_scan::Summary;

use crate::manifest_list::ListedManifest;
use crate::metadata::Metadata;
use crate::partition::Spec;
use crate::values::{from_bound, from_partition};

const DELETED: i64 = 2;

pub enum Content {
    Data,
    Positions,
    /// Where it lies in its Puffin file.
    Vector(Range<u64>),
    /// The keys' field ids.
    Equality(Vec<i32>),
}

pub struct ListedFile {
    pub content: Content,
    pub location: String,
    pub format: String,
    pub is_encrypted: bool,
    pub size: u64,
    pub rows: u64,
    pub spec_id: i32,
    /// For each field of the spec. `None` where the manifest lacks it.
    pub partition: Vec<Option<Literal>>,
    pub sequence_number: i64,
    /// The one data file that position deletes are for, if that is known.
    pub target: Option<String>,
    pub metrics: Metrics,
}

/// By field id.
#[derive(Default)]
pub struct Metrics {
    nulls: HashMap<i32, Literal>,
    lower: HashMap<i32, Literal>,
    upper: HashMap<i32, Literal>,
}

impl ListedFile {
    pub fn stored_bytes(&self) -> u64 {
        if let Content::Vector(range) = &self.content { range.end - range.start } else { self.size }
    }

    /// Of a column, which may have been promoted to `ty` since.
    pub(crate) fn summary(&self, field_id: i32, ty: &Type) -> Summary {
        let bound = |bounds: &HashMap<i32, Literal>| {
            if let Literal::Binary(bytes) = bounds.get(&field_id)? { from_bound(bytes, ty) } else { None }
        };
        let nulls = self.metrics.nulls.get(&field_id);
        Summary {
            has_no_null: nulls == Some(&Literal::Integer(0)),
            has_only_nulls: nulls == Some(&Literal::Integer(self.rows as i64)),
            bounds: bound(&self.metrics.lower).zip(bound(&self.metrics.upper)),
        }
    }
}

/// The files that are live and `is_wanted`, without their metrics.
pub fn parse(
    bytes: &[u8],
    manifest: &ListedManifest,
    metadata: &Metadata,
    is_wanted: impl Fn(&ListedFile) -> bool,
) -> Result<Vec<ListedFile>> {
    let spec_id = manifest.spec_id.map_or_else(|| own_spec_id(bytes), Ok)?;
    let spec = (metadata.specs.get(&spec_id))
        .ok_or_else(|| Error::corrupt(format!("it has partition spec {spec_id}, which the table lacks")))?;
    let (mut files, mut live) = (Vec::new(), 0);
    for_each_record(bytes, |entry| {
        if integer(&entry, "status") != Some(DELETED) {
            let file = listed(&entry, manifest, spec_id, spec)
                .ok_or_else(|| Error::corrupt("an entry lacks a field that it must have"))?;
            live += 1;
            files.extend(is_wanted(&file).then(|| ListedFile { metrics: Metrics::default(), ..file }));
        }
        Ok(())
    })?;
    // Avro takes a file that is cut between two blocks for a whole one.
    match manifest.live_files.filter(|&count| count != live) {
        Some(count) => {
            Err(Error::corrupt(format!("it lists {live} files where its manifest list records {count}")))
        }
        None => Ok(files),
    }
}

fn own_spec_id(bytes: &[u8]) -> Result<i32> {
    match for_each_record(bytes, |_| Ok(()))?.get("partition-spec-id") {
        Some(Value::Bytes(digits)) => String::from_utf8_lossy(digits).parse().map_err(Error::corrupt),
        _ => Ok(0),
    }
}

fn partition(file: &Value, spec: &Spec) -> Vec<Option<Literal>> {
    let stored = if let Some(Value::Record(fields)) = part(file, "partition") { &fields[..] } else { &[] };
    let values = spec.fields.iter().enumerate().map(|(place, field)| {
        let has_id = |name: &str| {
            name.strip_prefix(PARTITION_FIELD).and_then(|id| id.parse().ok()) == Some(field.result.id)
        };
        let by_place = || stored.get(place).filter(|(name, _)| name.starts_with('_'));
        let (_, value) = stored.iter().find(|(name, _)| has_id(name)).or_else(by_place)?;
        Some(from_partition(literal(value)?, &field.result_type()))
    });
    values.collect()
}

fn listed(entry: &Value, manifest: &ListedManifest, spec_id: i32, spec: &Spec) -> Option<ListedFile> {
    let file = part(entry, "data_file")?;
    let count = |name| u64::try_from(integer(file, name)?).ok();
    let format = text(file, "file_format")?.to_uppercase();
    let content = match integer(file, "content").unwrap_or(0) {
        0 => Content::Data,
        1 if format == "PUFFIN" => Content::Vector(
            count("content_offset")?..count("content_offset")? + count("content_size_in_bytes")?,
        ),
        1 => Content::Positions,
        2 => Content::Equality(items(file, "equality_ids").iter().map(field_id).collect::<Option<_>>()?),
        _ => return None,
    };
    let by_field = |name| {
        let pair = |pair| Some((field_id(part(pair, "key")?)?, literal(part(pair, "value")?)?));
        items(file, name).iter().filter_map(pair).collect()
    };
    let metrics = Metrics {
        nulls: by_field("null_value_counts"),
        lower: by_field("lower_bounds"),
        upper: by_field("upper_bounds"),
    };
    let only_path =
        match [&metrics.lower, &metrics.upper].map(|bounds| bounds.get(&reserved::DELETE_FILE_PATH)) {
            [Some(Literal::Binary(lower)), Some(Literal::Binary(upper))] if lower == upper => {
                String::from_utf8(lower.clone()).ok()
            }
            _ => None,
        };
    Some(ListedFile {
        content,
        location: text(file, "file_path")?,
        format,
        is_encrypted: part(file, "key_metadata").is_some(),
        size: count("file_size_in_bytes")?,
        rows: count("record_count")?,
        spec_id,
        partition: partition(file, spec),
        sequence_number: integer(entry, "sequence_number").unwrap_or(manifest.sequence_number),
        target: text(file, "referenced_data_file").or(only_path),
        metrics,
    })
}

fn field_id(value: &Value) -> Option<i32> {
    if let Literal::Integer(number) = literal(value)? { number.try_into().ok() } else { None }
}

fn literal(value: &Value) -> Option<Literal> {
    Some(match *value {
        Value::Null => Literal::Null,
        Value::Union(_, ref inner) => return literal(inner),
        Value::Boolean(flag) => Literal::Boolean(flag),
        Value::Int(number) => Literal::Integer(number.into()),
        Value::Long(number) => Literal::Integer(number),
        Value::Float(number) => Literal::Real(number.into()),
        Value::Double(number) => Literal::Real(number),
        Value::String(ref text) => Literal::Binary(text.clone().into()),
        Value::Bytes(ref bytes) | Value::Fixed(_, ref bytes) => Literal::Binary(bytes.clone()),
        _ => return None,
    })
}
