//! Finds the rows of a split that its delete files remove.

mod cache;
mod equality;
mod key;
mod key_list;
mod loader;
mod position;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use icekeel_error::{ErrorKind, Result};
use icekeel_model::Field;
use icekeel_parquet_read::Selection;
use icekeel_storage::TaskIo;

use self::equality::KeyIndex;
use self::key_list::KeyList;
use self::loader::Loader;
use self::position::PositionDeletes;
use crate::task::{DeleteContent, ScanTask, Split};

pub struct TaskDeletes {
    groups: Vec<EqualityGroup>,
    /// The last split's, kept in case the cache does not: the next split often has the same files.
    recent_positions: Vec<Arc<PositionDeletes>>,
}

/// The task's equality delete files that have the same keys. They are merged into one index, so a row
/// costs one probe however many files apply to it.
struct EqualityGroup {
    keys: Vec<Field>,
    files: BTreeSet<usize>,
    index: Option<Arc<KeyIndex>>,
}

pub struct SplitDeletes {
    data_file: String,
    positions: Vec<Arc<PositionDeletes>>,
    equalities: Vec<SplitEquality>,
}

struct SplitEquality {
    index: Arc<KeyIndex>,
    key_columns: Vec<usize>,
    /// For each of the index's files, whether it applies to this split.
    applies: Vec<bool>,
}

impl TaskDeletes {
    pub fn new(task: &ScanTask) -> Self {
        let mut groups: Vec<EqualityGroup> = Vec::new();
        for (index, file) in task.delete_files.iter().enumerate() {
            if let DeleteContent::Equality { keys, .. } = &file.content {
                match groups.iter_mut().find(|group| &group.keys == keys) {
                    Some(group) => group.files.extend([index]),
                    None => {
                        groups.push(EqualityGroup { keys: keys.clone(), files: [index].into(), index: None })
                    }
                }
            }
        }
        Self { groups, recent_positions: Vec::new() }
    }

    /// The task's columns, followed by the split's keys that are not among them.
    pub fn columns_to_read<'a>(&self, task: &'a ScanTask, split: &Split) -> Cow<'a, [Field]> {
        let mut columns = Cow::Borrowed(task.columns.as_slice());
        for key in self.groups.iter().filter(|group| group.applies_to(split)).flat_map(|group| &group.keys) {
            if !columns.contains(key) {
                columns.to_mut().push(key.clone());
            }
        }
        columns
    }

    /// Lets go of what earlier splits loaded.
    pub fn release(&mut self) {
        self.recent_positions.clear();
        self.groups.iter_mut().for_each(|group| group.index = None);
    }

    /// Deletes belong to the executor, so that its tasks share them. Where it has no room, a task's floor may.
    pub fn load(
        &mut self,
        task: &ScanTask,
        split: &Split,
        columns: &[Field],
        io: &TaskIo,
    ) -> Result<SplitDeletes> {
        match self.load_by(&Loader::shared(task, io), split, columns) {
            Err(refusal) if refusal.kind() == ErrorKind::Memory => {
                cache::release_idle();
                self.load_by(&Loader::private(task, io), split, columns)
            }
            loaded => loaded,
        }
    }

    fn load_by(&mut self, loader: &Loader, split: &Split, columns: &[Field]) -> Result<SplitDeletes> {
        let task = loader.task;
        let is_positional =
            |&index: &usize| !matches!(task.delete_files[index].content, DeleteContent::Equality { .. });
        let positional: Vec<usize> = split.deletes.iter().copied().filter(is_positional).collect();
        self.recent_positions = loader.load_all(&positional, PositionDeletes::load)?;

        let of_split: HashSet<usize> = split.deletes.iter().copied().collect();
        let equalities = self.groups.iter_mut().filter(|group| group.applies_to(split)).map(|group| {
            Ok(SplitEquality {
                index: group.index(loader)?,
                key_columns: group
                    .keys
                    .iter()
                    .filter_map(|key| columns.iter().position(|column| column == key))
                    .collect(),
                applies: group.files.iter().map(|file| of_split.contains(file)).collect(),
            })
        });
        let (data_file, positions) = (split.file.location.uri.clone(), self.recent_positions.clone());
        Ok(SplitDeletes { data_file, positions, equalities: equalities.collect::<Result<_>>()? })
    }
}

impl EqualityGroup {
    fn applies_to(&self, split: &Split) -> bool {
        split.deletes.iter().any(|file| self.files.contains(file))
    }

    fn index(&mut self, loader: &Loader) -> Result<Arc<KeyIndex>> {
        if let Some(index) = &self.index {
            return Ok(Arc::clone(index));
        }
        let files: Vec<usize> = self.files.iter().copied().collect();
        let merge = || {
            let records = files.iter().map(|&file| loader.task.delete_files[file].file.record_count.max(0));
            let keys = records.fold(0, i64::saturating_add) as usize;
            loader.memory.check_attainable(KeyIndex::least_bytes(keys))?;
            let index = loader
                .load_all(&files, KeyList::load)
                .and_then(|lists| KeyIndex::merge(lists, &loader.memory));
            // The index's own size is not known when its files are refused.
            index.inspect_err(|_| {
                loader.memory.note_need(loader.memory.reserved() + KeyIndex::usual_bytes(keys))
            })
        };
        let index = loader.get_or_load(&files, merge)?;
        Ok(Arc::clone(self.index.insert(index)))
    }
}

impl SplitDeletes {
    /// Those that `deleted` looks at.
    pub fn key_columns(&self) -> Vec<usize> {
        self.equalities.iter().flat_map(|equality| equality.key_columns.iter().copied()).collect()
    }

    /// Marks the deleted rows, or returns `None` if there are none.
    pub fn deleted(&self, columns: &[ArrayRef], positions: &Selection) -> Result<Option<BooleanBuffer>> {
        if self.positions.is_empty() && self.equalities.is_empty() {
            return Ok(None);
        }
        let rows = positions.count() as usize;
        let mut deleted = BooleanBufferBuilder::new(rows);
        deleted.append_n(rows, false);
        let mut first_bit = 0;
        for run in positions.ranges() {
            for file in &self.positions {
                file.mark(&self.data_file, run, first_bit, &mut deleted);
            }
            first_bit += run.end - run.start;
        }
        for SplitEquality { index, key_columns, applies } in &self.equalities {
            let keys: Vec<ArrayRef> =
                key_columns.iter().map(|&column| Arc::clone(&columns[column])).collect();
            index.mark(&keys, applies, &mut deleted)?;
        }
        Ok(Some(deleted.finish()).filter(|deleted| deleted.count_set_bits() > 0))
    }
}
