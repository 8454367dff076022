//! The parts of a table's metadata that a reader needs, in any format version.

use std::collections::{BTreeMap, HashMap};

use icekeel_error::{Error, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::column::Column;
use crate::partition::{PartitionField, Spec, StoredPartitionField};

const NEWEST_FORMAT: u8 = 3;

pub struct Metadata {
    pub format_version: u8,
    pub location: String,
    pub properties: HashMap<String, String>,
    /// By id. The oldest metadata has one, with no id.
    schemas: BTreeMap<i32, Vec<Column>>,
    current_schema_id: i32,
    pub specs: BTreeMap<i32, Spec>,
    pub default_spec_id: i32,
    /// Oldest first.
    pub snapshots: Vec<Snapshot>,
    pub current_snapshot_id: Option<i64>,
    pub references: HashMap<String, Reference>,
    pub history: Vec<HistoryEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Snapshot {
    pub snapshot_id: i64,
    pub parent_snapshot_id: Option<i64>,
    pub sequence_number: Option<i64>,
    pub timestamp_ms: i64,
    pub manifest_list: Option<String>,
    /// The oldest snapshots have these in place of a list.
    pub manifests: Option<Vec<String>>,
    pub summary: Option<BTreeMap<String, String>>,
    pub schema_id: Option<i32>,
    pub key_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Reference {
    pub snapshot_id: i64,
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct HistoryEntry {
    pub snapshot_id: i64,
    pub timestamp_ms: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Stored<'a> {
    format_version: u8,
    location: String,
    properties: Option<HashMap<String, String>>,
    #[serde(borrow)]
    schemas: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    schema: Option<&'a RawValue>,
    current_schema_id: Option<i32>,
    partition_specs: Option<Vec<StoredSpec>>,
    partition_spec: Option<Vec<StoredPartitionField>>,
    default_spec_id: Option<i32>,
    snapshots: Option<Vec<Snapshot>>,
    current_snapshot_id: Option<i64>,
    refs: Option<HashMap<String, Reference>>,
    snapshot_log: Option<Vec<HistoryEntry>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StoredSpec {
    spec_id: i32,
    fields: Vec<StoredPartitionField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct SchemaId {
    schema_id: Option<i32>,
}

impl Snapshot {
    pub fn operation(&self) -> Option<&str> {
        self.summary.as_ref()?.get("operation").map(String::as_str)
    }
}

impl Metadata {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let invalid = |error| Error::corrupt(format!("it is not table metadata: {error}"));
        let stored: Stored = serde_json::from_slice(json).map_err(invalid)?;
        if stored.format_version > NEWEST_FORMAT {
            let version = stored.format_version;
            return Err(Error::unsupported(format!(
                "the table has format version {version}, and {NEWEST_FORMAT} is the newest known"
            )));
        }
        let mut schemas = BTreeMap::new();
        for schema in stored.schemas.unwrap_or_else(|| stored.schema.into_iter().collect()) {
            let id = serde_json::from_str::<SchemaId>(schema.get()).map_err(invalid)?.schema_id;
            schemas.insert(id.unwrap_or(0), Column::all_in(schema)?);
        }
        let current_schema_id = (stored.current_schema_id.or(schemas.keys().next().copied()))
            .filter(|id| schemas.contains_key(id))
            .ok_or_else(|| Error::corrupt("the table's current schema is not among its schemas"))?;
        let mut snapshots = stored.snapshots.unwrap_or_default();
        snapshots.sort_by_key(|snapshot| (snapshot.sequence_number.unwrap_or(0), snapshot.timestamp_ms));
        let mut metadata = Self {
            format_version: stored.format_version,
            location: stored.location,
            properties: stored.properties.unwrap_or_default(),
            schemas,
            current_schema_id,
            specs: BTreeMap::new(),
            default_spec_id: stored.default_spec_id.unwrap_or(0),
            snapshots,
            current_snapshot_id: stored.current_snapshot_id.filter(|&id| id != -1),
            references: stored.refs.unwrap_or_default(),
            history: stored.snapshot_log.unwrap_or_default(),
        };
        let only = || vec![StoredSpec { spec_id: 0, fields: stored.partition_spec.unwrap_or_default() }];
        for StoredSpec { spec_id, fields } in stored.partition_specs.unwrap_or_else(only) {
            let bound = fields
                .into_iter()
                .enumerate()
                .map(|(place, field)| PartitionField::bind(field, place, &metadata));
            let spec = Spec { fields: bound.collect() };
            metadata.specs.insert(spec_id, spec);
        }
        Ok(metadata)
    }

    /// The current one, where `id` is not known.
    pub fn schema(&self, id: Option<i32>) -> &[Column] {
        id.and_then(|id| self.schemas.get(&id)).unwrap_or_else(|| &self.schemas[&self.current_schema_id])
    }

    /// The current one, and then the newest first. A key or a partition's source need not be in the table any more.
    pub fn schemas(&self) -> impl Iterator<Item = &[Column]> {
        [self.schema(None)].into_iter().chain(self.schemas.values().rev().map(Vec::as_slice))
    }

    pub fn snapshot(&self, id: i64) -> Option<&Snapshot> {
        self.snapshots.iter().find(|snapshot| snapshot.snapshot_id == id)
    }
}
