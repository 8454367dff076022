//! A task's open files, one for each partition, within one memory bound.

use std::collections::{BTreeMap, VecDeque};

use arrow_array::{ArrayRef, UInt32Array};
use arrow_select::take::take_arrays;
use icekeel_error::{Error, Result};
use icekeel_model::Field;

use crate::file::{FileFormat, OpenFile};
use crate::physical::Input;
use crate::task::{DataFile, WriteTask};

/// iceberg-java looks at a file's size after every this many rows.
const ROLL_CHECK_ROWS: u64 = 1000;
/// parquet-java first looks at a row group's size after this many.
const MIN_STEP_ROWS: usize = 100;
/// `parquet` counts row groups in an `i16`.
const MAX_ROW_GROUPS: usize = 32_000;

pub struct Writer {
    format: FileFormat,
    open: BTreeMap<u32, OpenFile>,
    memory: usize,
    finished: VecDeque<DataFile>,
}

impl Writer {
    pub fn new(task: WriteTask) -> Result<Self> {
        Ok(Self {
            format: FileFormat::new(task)?,
            open: BTreeMap::new(),
            memory: 0,
            finished: VecDeque::new(),
        })
    }

    pub fn columns(&self) -> &[Field] {
        &self.format.task.columns
    }

    /// `partitions` holds the caller's number for each row's partition. Nothing of the batch is kept.
    pub fn write(&mut self, columns: &[ArrayRef], partitions: &[u32]) -> Result<()> {
        if partitions.is_sorted() {
            return self.write_runs(columns, partitions);
        }
        let mut order: Vec<u32> = (0..partitions.len() as u32).collect();
        order.sort_by_key(|&row| partitions[row as usize]);
        let sorted: Vec<u32> = order.iter().map(|&row| partitions[row as usize]).collect();
        self.write_runs(
            &take_arrays(columns, &UInt32Array::from(order), None).map_err(Error::internal)?,
            &sorted,
        )
    }

    fn write_runs(&mut self, columns: &[ArrayRef], partitions: &[u32]) -> Result<()> {
        let inputs: Vec<Input> = columns.iter().map(|column| Input::new(column)).collect();
        let layout = self.format.task.layout;
        let mut row = 0;
        while let Some(&partition) = partitions.get(row) {
            let file = self.open.entry(partition).or_insert_with(OpenFile::new);
            // A step is short enough not to overshoot a small row group by much.
            let row_bytes = file.estimated_size().div_ceil(file.rows.max(1)) as usize;
            let step = layout.row_group_bytes.checked_div(8 * row_bytes).unwrap_or(0).max(MIN_STEP_ROWS);
            let step = step.min((ROLL_CHECK_ROWS - file.rows % ROLL_CHECK_ROWS) as usize);
            let end =
                row + partitions[row..].iter().take(step).take_while(|&&other| other == partition).count();

            self.memory -= memory_of(file);
            let appended = file.append(&self.format, &inputs, row..end);
            self.memory += memory_of(file);
            appended?;
            let is_full = file.rows.is_multiple_of(ROLL_CHECK_ROWS)
                && file.estimated_size() >= layout.target_file_bytes;
            if is_full || file.row_groups() >= MAX_ROW_GROUPS {
                self.finish_partition(partition)?;
            }
            self.keep_within_memory()?;
            row = end;
        }
        Ok(())
    }

    /// Takes memory from the largest files: by ending a row group, or by ending the file if its footer
    /// has come to weigh more than its rows.
    fn keep_within_memory(&mut self) -> Result<()> {
        let bound = self.format.task.memory_bytes;
        if self.memory <= bound {
            return Ok(());
        }
        let mut largest_last: Vec<_> =
            self.open.iter().map(|(&partition, file)| (memory_of(file), partition)).collect();
        largest_last.sort_unstable();
        // Freeing an eighth more than needed keeps this sort rare.
        while let Some((memory, partition)) = largest_last.pop().filter(|_| self.memory > bound / 8 * 7) {
            match self.open.get_mut(&partition) {
                Some(file) if file.data_memory() > 2 * file.metadata_memory() => {
                    file.release_memory(&self.format)?;
                    self.memory = self.memory - memory + memory_of(file);
                }
                _ => self.finish_partition(partition)?,
            }
        }
        Ok(())
    }

    /// Ends the partition's open file, if it has one.
    pub fn finish_partition(&mut self, partition: u32) -> Result<()> {
        if let Some(file) = self.open.remove(&partition) {
            self.memory -= memory_of(&file);
            self.finished.push_back(file.finish(&self.format, partition)?);
        }
        Ok(())
    }

    pub fn take_finished(&mut self) -> Option<DataFile> {
        self.finished.pop_front()
    }
}

fn memory_of(file: &OpenFile) -> usize {
    file.data_memory() + file.metadata_memory()
}
