//! Runs a task's splits in order and applies their deletes.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, StructArray};
use arrow_buffer::BooleanBuffer;
use arrow_schema::Fields;
use arrow_select::filter::FilterBuilder;
use icekeel_error::{Error, ErrorKind, Result, catch_panic};
use icekeel_memory::TaskMemory;
use icekeel_model::{arrow_fields, reserved};
use icekeel_parquet_read::{FileQueue, Footer, RowGroup};
use icekeel_storage::{Interrupt, TaskIo};

use crate::deletes::{SplitDeletes, TaskDeletes};
use crate::file_reader::{FileReader, Part, Request, Rows};
use crate::probe::probe;
use crate::task::ScanTask;
use crate::top::Pass;

pub struct Scan {
    task: ScanTask,
    fields: Fields,
    io: TaskIo,
    sources: FileQueue,
    deletes: TaskDeletes,
    split: usize,
    /// In the split's file. Every row before it has been given, deleted or ruled out.
    position: u64,
    /// The positions of the split's rows that are yet to be passed.
    ahead: Range<u64>,
    open: Option<(FileReader, SplitDeletes)>,
    progress: Progress,
    /// Until the filter proves unselective.
    probes: bool,
    failure: Option<Error>,
}

/// Rows of one split. Never empty.
pub struct SplitRows {
    pub split: usize,
    /// The stretch of the file that they come from, with the rows that were skipped or deleted in between.
    pub positions: Range<u64>,
    pub rows: StructArray,
}

/// The rest of a split, which another reader must finish.
pub struct Leftover {
    pub split: usize,
    /// The first row that the scan has not dealt with, counted from the start of the file.
    pub position: u64,
    pub cause: Error,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub bytes_direct: u64,
    pub bytes_bridged: u64,
    pub rows_deleted: u64,
    pub row_groups_read: u64,
    pub row_groups_pruned: u64,
    /// In the row groups that were read.
    pub rows_skipped: u64,
    pub pages_skipped: u64,
    /// Given, deleted or ruled out. Rows that are left to another reader do not count.
    pub rows_passed: u64,
    pub storage_nanos: u64,
}

impl Scan {
    pub fn new(task: ScanTask, interrupt: Interrupt, memory: TaskMemory) -> Self {
        let io = TaskIo::new(interrupt, memory);
        Self {
            fields: arrow_fields(&task.columns),
            sources: FileQueue::new(
                task.splits.iter().map(|split| split.file.location.clone()).collect(),
                task.limits.files_ahead,
                &io,
            ),
            deletes: TaskDeletes::new(&task),
            task,
            io,
            split: 0,
            position: 0,
            ahead: 0..0,
            open: None,
            progress: Progress::default(),
            probes: true,
            failure: None,
        }
    }

    pub fn progress(&self) -> Progress {
        let traffic = &self.io.traffic;
        Progress {
            bytes_direct: traffic.direct(),
            bytes_bridged: traffic.bridged(),
            storage_nanos: traffic.waited_nanos(),
            ..self.progress
        }
    }

    /// The batch's memory stays reserved until the next call. After an error, every later call returns that
    /// error, unless the split is left.
    pub fn next_batch(&mut self) -> Result<Option<SplitRows>> {
        while self.failure.is_none() && self.split < self.task.splits.len() {
            // `parquet` panics on some damaged pages.
            match catch_panic(ErrorKind::Unreadable, || self.step()) {
                Ok(Some(rows)) => return Ok(Some(rows)),
                Ok(None) => self.failure = self.io.interrupt.check().err(),
                Err(error) => {
                    self.failure = Some(error.in_file(&self.task.splits[self.split].file.location.uri))
                }
            }
        }
        self.failure.clone().map_or(Ok(None), Err)
    }

    /// Moves on past a split that failed for lack of memory or of a decoder. `None` after any other failure,
    /// which no other reader should get past.
    pub fn leave_split(&mut self) -> Option<Leftover> {
        let cause = self
            .failure
            .take_if(|error| matches!(error.kind(), ErrorKind::Memory | ErrorKind::Unreadable))?;
        let leftover = Leftover { split: self.split, position: self.position, cause };
        self.next_split();
        self.deletes.release();
        Some(leftover)
    }

    fn pass_rows_before(&mut self, position: u64) {
        let end = position.clamp(self.ahead.start, self.ahead.end);
        self.progress.rows_passed += end - std::mem::replace(&mut self.ahead.start, end);
    }

    fn next_split(&mut self) {
        (self.open, self.split, self.position) = (None, self.split + 1, 0);
    }

    /// Does a bounded piece of work, which may yield no rows.
    fn step(&mut self) -> Result<Option<SplitRows>> {
        let (reader, deletes) = match &mut self.open {
            Some(open) => open,
            None => {
                let open = self.open_split()?;
                self.open.insert(open)
            }
        };
        let next = reader.next()?;
        self.progress.pages_skipped += std::mem::take(&mut reader.pages_skipped);
        let Some(Rows { mut columns, positions }) = next else {
            self.pass_rows_before(u64::MAX);
            self.next_split();
            return Ok(None);
        };
        let mut rows = positions.count() as usize;
        let deleted = deletes.deleted(&columns, &positions)?;
        columns.truncate(self.fields.len());
        if let Some(deleted) = deleted {
            self.progress.rows_deleted += deleted.count_set_bits() as u64;
            match self.task.columns.iter().position(|column| column.id == reserved::IS_DELETED) {
                Some(marker) => columns[marker] = Arc::new(BooleanArray::new(deleted, None)),
                None => {
                    rows -= deleted.count_set_bits();
                    columns = keep_rows(&columns, !&deleted)?;
                }
            }
        }
        if let Some(contenders) = self.task.top.as_ref().and_then(|top| top.contenders(&columns, rows)) {
            rows = contenders.count_set_bits();
            columns = keep_rows(&columns, contenders)?;
        }
        let batch = StructArray::try_new_with_length(self.fields.clone(), columns, None, rows);
        let batch = SplitRows {
            split: self.split,
            positions: positions.span(),
            rows: batch.map_err(Error::internal)?,
        };
        self.position = batch.positions.end;
        self.pass_rows_before(self.position);
        Ok(Some(batch).filter(|_| rows > 0))
    }

    fn open_split(&mut self) -> Result<(FileReader, SplitDeletes)> {
        let split = &self.task.splits[self.split];
        let source = &Arc::new(self.sources.pop()?);
        if self.task.checks_sizes && source.size() != split.file.size {
            return Err(Error::corrupt(format!(
                "the file has {} bytes where its manifest records {}: it is truncated or overwritten",
                source.size(),
                split.file.size
            )));
        }
        let footer = &Arc::new(Footer::read(source)?);
        let columns = &self.deletes.columns_to_read(&self.task, split);
        let (name_mapping, limits) = (self.task.name_mapping.as_deref(), self.task.limits);
        let request = Request { source, footer, columns, constants: &split.constants, name_mapping, limits };
        let mut reader = FileReader::open(request)?;

        let mut groups = footer.row_groups(split.file.record_count)?;
        groups.retain(|group| split.range.contains(&group.midpoint));
        let first_row = groups.first().map_or(0, |group| group.first_row);
        self.ahead = first_row..first_row + groups.iter().map(|group| group.rows as u64).sum::<u64>();
        let prune =
            |group: &RowGroup| self.prune(&reader, *group).map_err(|error| error.in_row_group(group.index));
        let mut parts: Vec<Part> =
            groups.iter().map(prune).filter_map(Result::transpose).collect::<Result<_>>()?;
        self.progress.row_groups_read += parts.len() as u64;
        self.progress.row_groups_pruned += (groups.len() - parts.len()) as u64;
        let rows_in_groups: u64 = parts.iter().map(|part| part.group.rows as u64).sum();
        let (filter, mut deletes) = (self.task.filter.as_deref(), None);
        let mut load_deletes = || self.deletes.load(&self.task, split, columns, &self.io);
        if let Some(top) = &self.task.top {
            let (file, deletes) = (&split.file.location.uri, deletes.insert(load_deletes()?));
            parts =
                top.narrow(&Pass { request, file, filter, deletes, interrupt: self.io.interrupt }, parts)?;
        } else if let Some(filter) = filter.filter(|_| self.probes) {
            let probed = probe(request, &reader, parts, filter, self.io.interrupt)?;
            (parts, self.probes) = (probed.parts, !probed.gave_up);
        }
        self.progress.rows_skipped +=
            rows_in_groups - parts.iter().map(|part| part.rows.count()).sum::<u64>();
        reader.start(parts)?;
        Ok((reader, deletes.map_or_else(load_deletes, Ok)?))
    }

    /// The rows of `group` that its indexes do not rule out.
    fn prune(&self, reader: &FileReader, group: RowGroup) -> Result<Option<Part>> {
        let ScanTask { columns, predicates, splits, filter, .. } = &self.task;
        let (pruner, predicate) = (reader.pruner(), &predicates[splits[self.split].predicate]);
        if !pruner.might_match(&group, predicate)? {
            return Ok(None);
        }
        if !self.task.skips_pages {
            return Ok(Some(Part::whole(group)));
        }
        if let Some(filter) = filter.as_deref()
            && !pruner.dictionaries_allow(&group, columns, filter)?
        {
            return Ok(None);
        }
        Ok(Some(Part { group, rows: pruner.candidate_rows(&group, predicate)? })
            .filter(|part| !part.rows.is_empty()))
    }
}

pub fn keep_rows(columns: &[ArrayRef], rows: BooleanBuffer) -> Result<Vec<ArrayRef>> {
    let filter = FilterBuilder::new(&BooleanArray::new(rows, None)).optimize().build();
    columns.iter().map(|column| filter.filter(column).map_err(Error::internal)).collect()
}
