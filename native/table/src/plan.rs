//! Turns a snapshot's files into scan tasks.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use iceberg::spec::Transform;
use icekeel_error::{Error, Result};
use icekeel_model::{Field, Literal, Type};
use icekeel_scan::{
    DeleteContent, DeleteFile, Handling, Limits, MappedField, Predicate, ScanTask, Split, StoredFile,
};

use crate::deletes::DeleteIndex;
use crate::manifest::{Content, ListedFile, Metrics};
use crate::mapping::name_mapping;
use crate::table::Table;
use crate::types::{scanned_field, uuid_text};

const SPLIT_BYTES: u64 = 128 << 20;
/// What opening a file is reckoned to cost.
const OPEN_BYTES: u64 = 1 << 20;
const LIMITS: Limits = Limits {
    batch_rows: 8192,
    batch_bytes: 32 << 20,
    prefetch_bytes: 64 << 20,
    files_ahead: 8,
    delete_cache_bytes: 256 << 20,
    handling: Handling::ONE_COPY,
};

pub struct ScanPlan {
    table: Arc<Table>,
    id: String,
    columns: Vec<Field>,
    predicate: Predicate,
    name_mapping: Option<Vec<MappedField>>,
    data: Vec<ListedFile>,
    deletes: DeleteIndex,
    /// For each task, its splits: an index into `data`, and a range of that file.
    tasks: Vec<Vec<(usize, Range<u64>)>>,
}

impl ScanPlan {
    /// `columns` are places in the current schema. There are from one to `most_tasks` tasks.
    pub async fn new(
        table: Arc<Table>,
        columns: &[usize],
        predicate: Predicate,
        most_tasks: usize,
    ) -> Result<Self> {
        let fields: Vec<Field> = table
            .metadata
            .current_schema()
            .as_struct()
            .fields()
            .iter()
            .map(|field| scanned_field(field))
            .collect();
        let (mut data, mut deletes) = (Vec::new(), Vec::new());
        let sort = |mut file: ListedFile| {
            let summary_of =
                |id| fields.iter().find(|field| field.id == id).map(|field| file.summary(id, &field.ty));
            let is_data = matches!(file.content, Content::Data);
            if !is_data || predicate.might_match(&|id| summary_of(id).unwrap_or_default()) {
                file.metrics = Metrics::default();
                if is_data { data.push(file) } else { deletes.push(file) }
            }
        };
        table.for_each_file(sort).await?;
        if let Some(file) = data
            .iter()
            .chain(&deletes)
            .find(|file| file.is_encrypted || !["PARQUET", "PUFFIN"].contains(&&*file.format))
        {
            let kind = if file.is_encrypted { "encrypted" } else { &file.format };
            return Err(Error::unsupported(format!(
                "the file is {kind}, and only plain Parquet can be read"
            ))
            .in_file(&file.location));
        }
        Ok(Self {
            id: uuid::Uuid::new_v4().to_string(),
            columns: columns.iter().map(|&column| fields[column].clone()).collect(),
            predicate,
            name_mapping: name_mapping(&table.metadata)?,
            tasks: share_out(&data, most_tasks),
            data,
            deletes: DeleteIndex::new(deletes, &table.metadata),
            table,
        })
    }

    pub fn task_count(&self) -> usize {
        self.tasks.len()
    }

    pub fn task(&self, number: usize) -> Result<ScanTask> {
        let (mut delete_files, mut places) = (Vec::new(), HashMap::new());
        let mut splits = Vec::new();
        for (file, range) in self.tasks[number].iter().map(|(file, range)| (&self.data[*file], range.clone()))
        {
            let mut deletes = Vec::new();
            for index in self.deletes.of(file) {
                let place = *places.entry(index).or_insert(delete_files.len());
                if place == delete_files.len() {
                    delete_files.push(self.delete_file(&self.deletes.files[index])?);
                }
                deletes.push(place);
            }
            splits.push(Split {
                file: self.stored(file)?,
                range,
                constants: self.constants(file)?,
                deletes,
                predicate: 0,
            });
        }
        Ok(ScanTask {
            checks_sizes: true,
            scan_id: self.id.clone(),
            limits: LIMITS,
            columns: self.columns.clone(),
            name_mapping: self.name_mapping.clone(),
            predicates: vec![self.predicate.clone()],
            delete_files,
            splits,
            skips_pages: true,
            top: None,
            filter: None,
        })
    }

    fn stored(&self, file: &ListedFile) -> Result<StoredFile> {
        let location = self.table.warehouse.files.place(&file.location)?.location();
        Ok(StoredFile { location, size: file.size, record_count: file.rows as i64 })
    }

    /// The values of identity partitions.
    fn constants(&self, file: &ListedFile) -> Result<HashMap<i32, Literal>> {
        let spec = self
            .table
            .metadata
            .partition_spec_by_id(file.spec_id)
            .filter(|spec| spec.fields().len() == file.partition.len());
        let spec = spec.ok_or_else(|| {
            Error::corrupt("its partition fits no spec of the table").in_file(&file.location)
        })?;
        let parts = spec
            .fields()
            .iter()
            .zip(&file.partition)
            .filter(|(part, _)| part.transform == Transform::Identity);
        let constant = |id: i32, value: &Literal| match (self.newest_field(id).map(|field| field.ty), value) {
            (Some(Type::Uuid), Literal::Binary(bytes)) => {
                bytes[..].try_into().map_or(value.clone(), |id| uuid_text(u128::from_be_bytes(id)))
            }
            _ => value.clone(),
        };
        Ok(parts.map(|(part, value)| (part.source_id, constant(part.source_id, value))).collect())
    }

    fn newest_field(&self, id: i32) -> Option<Field> {
        self.schemas().find_map(|schema| schema.field_by_id(id)).map(|field| scanned_field(field))
    }

    /// The current one, and then the newest first. A key of deletes need not be in the table any more.
    fn schemas(&self) -> impl Iterator<Item = &iceberg::spec::SchemaRef> {
        let mut all: Vec<_> = self.table.metadata.schemas_iter().collect();
        all.sort_by_key(|schema| {
            (schema.schema_id() != self.table.metadata.current_schema_id(), -schema.schema_id())
        });
        all.into_iter()
    }

    fn delete_file(&self, file: &ListedFile) -> Result<DeleteFile> {
        let key = |&id: &i32| {
            let found = self
                .schemas()
                .flat_map(|schema| schema.as_struct().fields())
                .find_map(|field| path_to(scanned_field(field), id));
            found.ok_or_else(|| {
                Error::corrupt(format!("it is keyed on field {id}, which the table never had"))
                    .in_file(&file.location)
            })
        };
        let content = match &file.content {
            Content::Vector(range) => DeleteContent::DeletionVector(range.clone()),
            Content::Equality(ids) if ids.is_empty() => {
                return Err(Error::corrupt("it has no key").in_file(&file.location));
            }
            Content::Equality(ids) => {
                DeleteContent::Equality { keys: ids.iter().map(key).collect::<Result<_>>()?, rows: None }
            }
            _ => DeleteContent::PositionFile,
        };
        Ok(DeleteFile { file: self.stored(file)?, content })
    }
}

/// `field` without the fields that do not lead to `id`.
fn path_to(field: Field, id: i32) -> Option<Field> {
    match field.ty {
        _ if field.id == id => Some(field),
        Type::Struct(parts) => {
            let part = parts.into_iter().find_map(|part| path_to(part, id))?;
            Some(Field { ty: Type::Struct(vec![part]), initial_default: Literal::Null, ..field })
        }
        _ => None,
    }
}

/// Each split goes to the task that has least so far.
fn share_out(files: &[ListedFile], most_tasks: usize) -> Vec<Vec<(usize, Range<u64>)>> {
    let mut tasks = vec![(0, Vec::new()); most_tasks.max(1)];
    for (index, file) in files.iter().enumerate() {
        for start in (0..file.size.max(1)).step_by(SPLIT_BYTES as usize) {
            if let Some((load, splits)) = tasks.iter_mut().min_by_key(|(load, _)| *load) {
                *load += SPLIT_BYTES.min(file.size - start) + OPEN_BYTES;
                splits.push((index, start..start + SPLIT_BYTES));
            }
        }
    }
    tasks.truncate(tasks.iter().filter(|(load, _)| *load > 0).count().max(1));
    tasks.into_iter().map(|(_, splits)| splits).collect()
}
