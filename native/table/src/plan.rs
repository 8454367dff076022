//! Turns a snapshot's files into scan tasks.

use std::collections::HashMap;
use std::ops::Range;

use icekeel_error::{Error, Result};
use icekeel_model::{Field, Literal};
use icekeel_scan::{
    DeleteContent, DeleteFile, Handling, Limits, MappedField, Predicate, ScanTask, Split, StoredFile,
};

use crate::column::Column;
use crate::deletes::DeleteIndex;
use crate::manifest::{Content, ListedFile};
use crate::mapping::name_mapping;
use crate::partition::Transform;
use crate::table::{Table, encrypted};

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
    table: Table,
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
    /// `columns` are places in the table's schema. There are from one to `most_tasks` tasks.
    pub async fn new(
        table: Table,
        columns: &[usize],
        predicate: Predicate,
        most_tasks: usize,
    ) -> Result<Self> {
        let columns = columns.iter().map(|&place| table.columns()[place].scanned()).collect::<Result<_>>()?;
        let (data, deletes): (Vec<_>, _) = table
            .files(&predicate)
            .await?
            .into_iter()
            .partition(|file| matches!(file.content, Content::Data));
        let deletes = DeleteIndex::new(deletes, &table.metadata);
        data.iter().try_for_each(refuse_unreadable)?;
        if deletes.files.iter().any(|file| refuse_unreadable(file).is_err()) {
            data.iter()
                .flat_map(|file| deletes.of(file))
                .try_for_each(|index| refuse_unreadable(&deletes.files[index]))?;
        }
        Ok(Self {
            id: uuid::Uuid::new_v4().to_string(),
            columns,
            predicate,
            name_mapping: name_mapping(&table.metadata)?,
            tasks: share_out(&data, most_tasks),
            data,
            deletes,
            table,
        })
    }

    pub fn task_count(&self) -> usize {
        self.tasks.len()
    }

    /// What the files hold, before any filter or delete.
    pub fn most_rows(&self) -> u64 {
        self.data.iter().fold(0, |rows, file| file.rows.saturating_add(rows))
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
                constants: self.constants(file),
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
        let location = self.table.files.place(&file.location)?.location();
        Ok(StoredFile { location, size: file.size, record_count: file.rows as i64 })
    }

    /// The values of identity partitions.
    fn constants(&self, file: &ListedFile) -> HashMap<i32, Literal> {
        let parts = self.table.metadata.specs[&file.spec_id].fields.iter().zip(&file.partition);
        parts
            .filter(|(field, _)| field.transform == Transform::Identity)
            .filter_map(|(field, value)| Some((field.source.as_ref()?.id, value.clone()?)))
            .collect()
    }

    fn delete_file(&self, file: &ListedFile) -> Result<DeleteFile> {
        let key = |&id: &i32| {
            // The scan's own schema comes first, since a key must have the type of the column that is read.
            let mut schemas = [self.table.columns()].into_iter().chain(self.table.metadata.schemas());
            let found = schemas.find_map(|schema| narrowed_to(schema, id));
            found
                .ok_or_else(|| {
                    Error::corrupt(format!("it is keyed on field {id}, which the table never had"))
                        .in_file(&file.location)
                })?
                .scanned()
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

fn refuse_unreadable(file: &ListedFile) -> Result<()> {
    let kind = if matches!(file.content, Content::Data) { "data" } else { "delete" };
    match file.format.as_str() {
        _ if file.is_encrypted => Err(encrypted(&file.location)),
        "PARQUET" | "PUFFIN" => Ok(()),
        format => {
            Err(Error::unsupported(format!("this {kind} file is {format}, and only Parquet can be read"))
                .in_file(&file.location))
        }
    }
}

/// The column that holds `id`, without the fields that do not lead there.
fn narrowed_to(columns: &[Column], id: i32) -> Option<Column> {
    let mut path = Column::path_to(columns, id)?;
    let key = path.pop()?.clone();
    path.iter().try_rfold(key, |part, column| {
        let mut holder = Column::primitive(column.id, &column.name, "struct");
        (holder.required, holder.children) = (column.required, vec![part]);
        (column.kind == "struct").then_some(holder)
    })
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
