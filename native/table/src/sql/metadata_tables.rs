//! The tables `snapshots`, `files` and `partitions`, whose columns have Java's names.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, MapBuilder, RecordBatch, StringBuilder};
use datafusion::catalog::TableProvider;
use datafusion::datasource::MemTable;
use icekeel_error::{Error, Result};
use icekeel_model::{Literal, literal_array};

use crate::column::Column;
use crate::manifest::{Content, ListedFile};
use crate::metadata::Snapshot;
use crate::partition::Transform;
use crate::shown::{present, shown_field};
use crate::table::Table;

#[derive(Clone, Copy)]
pub enum MetadataTable {
    Snapshots,
    Files,
    Partitions,
}

type Columns = Vec<(String, ArrayRef)>;

impl MetadataTable {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "snapshots" => Some(Self::Snapshots),
            "files" => Some(Self::Files),
            "partitions" => Some(Self::Partitions),
            _ => None,
        }
    }

    pub async fn of(self, table: &Table) -> Result<Arc<dyn TableProvider>> {
        let columns = match self {
            Self::Snapshots => snapshots(&table.metadata.snapshots)?,
            Self::Files => files(table, &table.all_files().await?)?,
            Self::Partitions => partitions(table, &table.all_files().await?)?,
        };
        let rows = RecordBatch::try_from_iter(columns).map_err(Error::internal)?;
        Ok(Arc::new(MemTable::try_new(rows.schema(), vec![vec![rows]]).map_err(Error::internal)?))
    }
}

fn typed<T>(shape: &Column, rows: &[T], value: impl Fn(&T) -> Literal) -> Result<(String, ArrayRef)> {
    let values: Vec<Literal> = rows.iter().map(value).collect();
    let scanned = literal_array(&values.iter().collect::<Vec<_>>(), &shape.scanned()?.ty)?;
    Ok((shape.name.clone(), present(&scanned, shown_field(shape).data_type()).map_err(Error::internal)?))
}

fn numbers<T>(
    name: &str,
    kind: &str,
    rows: &[T],
    value: impl Fn(&T) -> Option<i64>,
) -> Result<(String, ArrayRef)> {
    typed(&Column::primitive(0, name, kind), rows, |row| value(row).map_or(Literal::Null, Literal::Integer))
}

fn texts<T>(name: &str, rows: &[T], value: impl Fn(&T) -> Option<&str>) -> Result<(String, ArrayRef)> {
    let literal = |row: &T| value(row).map_or(Literal::Null, |text| Literal::Binary(text.into()));
    typed(&Column::primitive(0, name, "string"), rows, literal)
}

fn snapshots(all: &[Snapshot]) -> Result<Columns> {
    let mut summaries = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for snapshot in all {
        for (key, value) in snapshot.summary.iter().flatten().filter(|(key, _)| *key != "operation") {
            summaries.keys().append_value(key);
            summaries.values().append_value(value);
        }
        summaries.append(snapshot.summary.is_some()).map_err(Error::internal)?;
    }
    Ok(vec![
        numbers("committed_at", "timestamptz", all, |snapshot| snapshot.timestamp_ms.checked_mul(1000))?,
        numbers("snapshot_id", "long", all, |snapshot| Some(snapshot.snapshot_id))?,
        numbers("parent_id", "long", all, |snapshot| snapshot.parent_snapshot_id)?,
        texts("operation", all, Snapshot::operation)?,
        texts("manifest_list", all, |snapshot| snapshot.manifest_list.as_deref())?,
        ("summary".into(), Arc::new(summaries.finish())),
    ])
}

fn content_of(file: &ListedFile) -> usize {
    match file.content {
        Content::Data => 0,
        Content::Positions | Content::Vector(_) => 1,
        Content::Equality(_) => 2,
    }
}

/// A struct with the fields of every spec, each as the newest names it. It has none for a table with no partitions.
struct Partitions<'a> {
    table: &'a Table,
    shape: Column,
}

impl<'a> Partitions<'a> {
    fn new(table: &'a Table) -> Self {
        let fields = table.metadata.specs.values().flat_map(|spec| &spec.fields);
        let known =
            fields.filter(|field| field.transform != Transform::Void && field.result.kind != "unknown");
        let by_id: BTreeMap<i32, Column> =
            known.map(|field| (field.result.id, field.result.clone())).collect();
        let mut shape = Column::primitive(0, "partition", "struct");
        shape.children = by_id.into_values().collect();
        Self { table, shape }
    }

    fn value_of(&self, file: &ListedFile) -> Literal {
        let fields = &self.table.metadata.specs[&file.spec_id].fields;
        let value = |wanted: &Column| {
            file.partition[fields.iter().position(|field| field.result.id == wanted.id)?].clone()
        };
        Literal::Tuple(
            self.shape.children.iter().map(|wanted| value(wanted).unwrap_or(Literal::Null)).collect(),
        )
    }

    fn column<T>(&self, rows: &[T], file: impl Fn(&T) -> &ListedFile) -> Result<Option<(String, ArrayRef)>> {
        (!self.shape.children.is_empty())
            .then(|| typed(&self.shape, rows, |row| self.value_of(file(row))))
            .transpose()
    }
}

fn files(table: &Table, all: &[ListedFile]) -> Result<Columns> {
    let mut columns = vec![
        numbers("content", "int", all, |file| Some(content_of(file) as i64))?,
        texts("file_path", all, |file| Some(&file.location))?,
        texts("file_format", all, |file| Some(&file.format))?,
        numbers("spec_id", "int", all, |file| Some(file.spec_id.into()))?,
    ];
    columns.extend(Partitions::new(table).column(all, |file| file)?);
    columns.push(numbers("record_count", "long", all, |file| Some(file.rows as i64))?);
    columns.push(numbers("file_size_in_bytes", "long", all, |file| Some(file.size as i64))?);
    Ok(columns)
}

fn partitions(table: &Table, all: &[ListedFile]) -> Result<Columns> {
    let (partitions, mut groups) = (Partitions::new(table), BTreeMap::<String, Vec<&ListedFile>>::new());
    for file in all {
        groups.entry(format!("{:?}", partitions.value_of(file))).or_default().push(file);
    }
    let groups: Vec<_> = groups.into_values().collect();
    let total = |name: &str, kind: &str, content: usize, amount: fn(&ListedFile) -> u64| {
        numbers(name, kind, &groups, |files| {
            Some(
                files.iter().filter(|file| content_of(file) == content).map(|file| amount(file) as i64).sum(),
            )
        })
    };
    let mut columns: Columns = partitions.column(&groups, |files| files[0])?.into_iter().collect();
    columns.push(numbers("spec_id", "int", &groups, |files| {
        files.iter().map(|file| file.spec_id.into()).max()
    })?);
    for (content, prefix) in ["", "position_delete_", "equality_delete_"].into_iter().enumerate() {
        columns.push(total(&format!("{prefix}record_count"), "long", content, |file| file.rows)?);
        columns.push(total(&format!("{prefix}file_count"), "int", content, |_| 1)?);
        if content == 0 {
            columns.push(total("total_data_file_size_in_bytes", "long", content, |file| file.size)?);
        }
    }
    Ok(columns)
}
