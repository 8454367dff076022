//! A task's open files, one for each partition, within one memory bound.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, UInt32Array};
use arrow_select::take::take_arrays;
use icekeel_error::{Error, Result};
use icekeel_memory::TaskMemory;
use icekeel_model::Weight;
use icekeel_parquet_write::{FileFormat, FileWriter, FinishedFile, Footprint, Input, Place, SpillSpace};
use icekeel_storage::{Interrupt, TaskIo};

use crate::backlog::{Backlog, RunBuffers};
use crate::partition::{Partitioner, order_by_partition};
use crate::room::{ColumnLoad, Room};
use crate::schema::{declare, require};
use crate::shred::shred;
use crate::task::{DataFile, Host, WriteTask};

/// iceberg-java looks at a file's size after every this many rows.
const ROLL_CHECK_ROWS: u64 = 1000;
/// `parquet` counts row groups in an `i16`.
const MAX_ROW_GROUPS: usize = 32_000;
/// The room that an open file is allowed for each column's page and dictionary.
const COLUMN_BYTES: usize = 512 << 10;
/// Open pages are soon read back, so their small files free the disk early.
const SPILL_FILE_BYTES: u64 = 1 << 30;
const PAGE_FILE_BYTES: u64 = 64 << 20;

pub struct Writer {
    task: WriteTask,
    /// For each leaf, the field whose metrics come from it.
    field_ids: Vec<Option<i32>>,
    format: FileFormat,
    /// Of the rows that a patch has yet to be given.
    positions: Option<Box<dyn Iterator<Item = u64> + Send>>,
    partitioner: Partitioner,
    open: BTreeMap<u32, FileWriter>,
    most_open: usize,
    backlogs: BTreeMap<u32, Backlog>,
    run_buffers: RunBuffers,
    /// By the open files and the backlogs.
    used: Footprint,
    /// The part of that which belongs to the backlog that is being read back.
    replayed: Footprint,
    room: Room,
    spill_space: SpillSpace,
    page_space: SpillSpace,
    interrupt: Interrupt,
}

impl Writer {
    pub fn new(mut task: WriteTask, interrupt: Interrupt, memory: &TaskMemory) -> Result<Self> {
        let io = TaskIo::new(interrupt, memory.clone());
        let original = task.original.take().map(|original| original.open(&io)).transpose()?;
        if let Some(original) = &original {
            let required = original.required_fields();
            let copied = task.columns.iter_mut().filter(|column| original.copied.contains(&column.id));
            copied.for_each(|column| require(column, &required));
        }
        let (schema, field_ids) = declare(&task)?;
        let mut format = FileFormat::new(schema, task.layout, task.scratch.clone(), memory.clone())?;
        if let Some(original) = original {
            task.columns.retain(|column| !original.copied.contains(&column.id));
            task.partition_sources.clear();
            format = format.patching(original)?;
        }
        let file_bytes = COLUMN_BYTES * format.leaves.len() + format.file_memory();
        Ok(Self {
            partitioner: Partitioner::new(&task)?,
            spill_space: SpillSpace::new(task.scratch.clone(), SPILL_FILE_BYTES),
            page_space: SpillSpace::new(task.scratch.clone(), PAGE_FILE_BYTES),
            room: Room::new(memory, &format, !task.is_clustered && !task.partition_sources.is_empty()),
            most_open: (memory.share() / 3 / file_bytes).max(1),
            positions: format.patch.as_ref().map(|patch| Box::new(patch.positions()) as _),
            format,
            task,
            field_ids,
            open: BTreeMap::new(),
            backlogs: BTreeMap::new(),
            run_buffers: RunBuffers::default(),
            used: Footprint::default(),
            replayed: Footprint::default(),
            interrupt,
        })
    }

    /// It takes the whole batch or, with an error of the kind `Memory`, none of it. After that error it can still
    /// `finish`. Nothing of the batch is kept.
    pub fn write(&mut self, columns: &[ArrayRef], host: &mut dyn Host) -> Result<()> {
        let Some(rows) = columns.first().map(|column| column.len()).filter(|&rows| rows > 0) else {
            return Ok(());
        };
        let columns = self.in_step(columns)?;
        let load = |column: &ArrayRef| ColumnLoad {
            weight: Weight::of_column(column, 0..rows),
            is_nested: column.data_type().is_nested(),
        };
        let loads: Vec<_> = columns.iter().map(load).collect();
        if self.room.admit(&loads, self.used).is_err() {
            self.release_memory()?;
            self.room.admit(&loads, self.used)?;
        }
        let mut partitions = self.partitioner.partitions(columns, rows, host)?;
        let mut columns = columns.to_vec();
        if !partitions.is_sorted() {
            let order = order_by_partition(&partitions);
            partitions = order.iter().map(|&row| partitions[row as usize]).collect();
            columns = take_arrays(&columns, &UInt32Array::from(order), None).map_err(Error::internal)?;
        }
        let inputs = shred(&self.task.columns, &self.format.leaves, &columns)?;
        let mut start = 0;
        for run in partitions.chunk_by(u32::eq) {
            self.write_run(run[0], &inputs, start..start + run.len(), host)?;
            start += run.len();
        }
        Ok(())
    }

    /// Checks that a patch's new values belong to the rows whose other columns it will copy beside them.
    fn in_step<'a>(&mut self, columns: &'a [ArrayRef]) -> Result<&'a [ArrayRef]> {
        let Some((expected, (given, values))) = self.positions.as_mut().zip(columns.split_last()) else {
            return Ok(columns);
        };
        let given =
            given.as_primitive_opt::<Int64Type>().map(|given| given.values().iter().map(|&at| at as u64));
        match given.is_some_and(|given| given.eq(expected.take(values[0].len()))) {
            true => Ok(values),
            false => Err(out_of_step()),
        }
    }

    fn write_run(
        &mut self,
        partition: u32,
        inputs: &[Input],
        rows: Range<usize>,
        host: &mut dyn Host,
    ) -> Result<()> {
        if !self.open.contains_key(&partition) {
            if self.task.is_clustered {
                self.finish_open_files(host)?;
            }
            if self.open.len() >= self.most_open || self.backlogs.contains_key(&partition) {
                let backlog = self.backlogs.entry(partition).or_default();
                let before =
                    if backlog.bytes.size() == 0 { Footprint::default() } else { backlog.footprint() };
                backlog.append(&self.format.leaves, inputs, rows, &mut self.run_buffers);
                self.used = self.used + backlog.footprint() - before;
                return self.keep_within_room();
            }
        }
        self.encode(partition, inputs, rows, host)
    }

    fn encode(
        &mut self,
        partition: u32,
        inputs: &[Input],
        mut rows: Range<usize>,
        host: &mut dyn Host,
    ) -> Result<()> {
        while !rows.is_empty() {
            let file = self.open.entry(partition).or_default();
            let until_roll_check = (ROLL_CHECK_ROWS - file.rows % ROLL_CHECK_ROWS) as usize;
            let step = file.rows_until_check(&self.format).min(until_roll_check).min(rows.len());
            self.append(partition, inputs, rows.start..rows.start + step)?;
            let file = &self.open[&partition];
            let is_full =
                step == until_roll_check && file.estimated_size() >= self.task.layout.target_file_bytes;
            // What a file's footer will hold cannot go to disk.
            let is_cramped =
                file.row_groups() > 0 && self.used.fixed > self.room.allowance() + self.room.slack();
            if self.positions.is_none() && (is_full || is_cramped || file.row_groups() >= MAX_ROW_GROUPS) {
                self.finish_file(partition, host)?;
            }
            rows.start += step;
        }
        Ok(())
    }

    fn append(&mut self, partition: u32, inputs: &[Input], rows: Range<usize>) -> Result<()> {
        let mut next = Some(Place::default());
        while let Some(place) = next {
            let room = self.room.allowance().saturating_sub(self.used.total()).max(self.room.slack() / 4);
            let file = self.open.entry(partition).or_default();
            let before = file.footprint();
            next = file.append(&self.format, inputs, rows.clone(), place, room)?;
            self.used = self.used + file.footprint() - before;
            self.keep_within_room()?;
        }
        Ok(())
    }

    fn keep_within_room(&mut self) -> Result<()> {
        if self.used.total() <= self.room.allowance() || self.room.stretch(self.used) {
            return Ok(());
        }
        if self.used.movable() > self.room.slack() / 4 {
            self.spill(self.room.allowance().saturating_sub(self.used.fixed) / 4 * 3)?;
        }
        self.room.try_to_hold(self.used);
        Ok(())
    }

    /// Moves all that it can to disk, and gives the memory back to the task.
    pub fn release_memory(&mut self) -> Result<()> {
        self.spill(0)?;
        self.room.shrink(self.used);
        Ok(())
    }

    /// Moves bytes to disk, the cheapest kind first, until no more than `goal` are left that could go.
    fn spill(&mut self, goal: usize) -> Result<()> {
        let Footprint { open, dictionaries, .. } = self.used;
        let kept_per_dictionary = goal / 2 / (self.open.len() * self.format.leaves.len()).max(1);
        for file in self.open.values_mut() {
            file.spill_finished(&mut self.spill_space)?;
            if open + dictionaries > goal {
                file.spill_open_pages(&mut self.page_space)?;
            }
            if dictionaries > goal {
                file.spill_dictionaries(&mut self.spill_space, kept_per_dictionary)?;
            }
        }
        self.backlogs.values_mut().try_for_each(|backlog| backlog.bytes.spill(&mut self.spill_space))?;
        let backlogs = self.backlogs.values().map(Backlog::footprint);
        self.used =
            self.open.values().map(FileWriter::footprint).chain(backlogs).sum::<Footprint>() + self.replayed;
        Ok(())
    }

    fn finish_file(&mut self, partition: u32, host: &mut dyn Host) -> Result<()> {
        let Some(file) = self.open.remove(&partition) else { return Ok(()) };
        self.used = self.used - file.footprint();
        let is_last = file.is_last;
        let FinishedFile { content, rows, row_group_offsets, columns } = file.finish(&self.format)?;
        let columns =
            self.field_ids.iter().zip(columns).filter_map(|(&id, column)| Some((id?, column))).collect();
        let reservation = self.room.hand_over(content.memory(), is_last);
        // A file that did not fit is large, and sending it takes buffers.
        if (content.memory() as u64) < content.size() {
            self.room.shrink(self.used);
        }
        host.accept(DataFile {
            partition,
            reservation,
            content: Arc::new(content),
            rows,
            split_offsets: row_group_offsets,
            columns,
        })
    }

    fn finish_open_files(&mut self, host: &mut dyn Host) -> Result<()> {
        while let Some(&partition) = self.open.keys().next() {
            self.finish_file(partition, host)?;
        }
        Ok(())
    }

    /// Ends every file.
    pub fn finish(&mut self, host: &mut dyn Host) -> Result<()> {
        if self.positions.as_mut().is_some_and(|positions| positions.next().is_some()) {
            return Err(out_of_step());
        }
        if self.backlogs.is_empty()
            && let Some(last) = self.open.values_mut().next_back()
        {
            last.is_last = true;
        }
        self.finish_open_files(host)?;
        while let Some((partition, backlog)) = self.backlogs.pop_first() {
            self.replay(partition, backlog, host)?;
        }
        Ok(())
    }

    fn replay(&mut self, partition: u32, backlog: Backlog, host: &mut dyn Host) -> Result<()> {
        self.replayed = backlog.footprint();
        let mut replay = backlog.replay();
        while let Some((inputs, rows)) = replay.next(&self.format.leaves)? {
            self.interrupt.check()?;
            let freed = self.replayed.finished.saturating_sub(replay.memory());
            self.replayed.finished -= freed;
            self.used.finished -= freed;
            self.encode(partition, &inputs, 0..rows, host)?;
            if let Some(file) = self.open.get_mut(&partition).filter(|file| file.rows == rows as u64) {
                let before = file.footprint();
                file.expect_rows(
                    &self.format,
                    replay.rows_left,
                    self.room.allowance().saturating_sub(self.used.total()),
                );
                self.used = self.used + file.footprint() - before;
            }
        }
        self.used = self.used - std::mem::take(&mut self.replayed);
        self.finish_file(partition, host)
    }
}

fn out_of_step() -> Error {
    Error::internal("a patch was given other rows than its original has")
}
