//! Holds rows while there is room, and otherwise writes them out as a sorted run.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryViewArray};
use arrow::datatypes::DataType;
use icekeel_error::{Error, Result};
use icekeel_memory::{Reservation, TaskMemory};
use icekeel_shuffle::{Block, KeyOrder, Load, Shape};
use icekeel_storage::{Interrupt, Scratch};

use crate::merge::{Merge, keys_of};
use crate::piece::Piece;
use crate::spill::{Run, SpillFile};

/// Enough to merge two runs into a third: their blocks, a frame that is read, and a piece as arrays, as a frame and
/// encrypted. So whatever rows have been admitted can be given back, with no further request.
const WORKING_PIECES: usize = 7;
/// For its size and its entry.
const HELD_ROW_BYTES: usize = 4 + size_of::<Entry>();

/// A held row. The derived order is that of the keys' heads, and then that of the input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    head: (u64, u64),
    block: u32,
    row: u32,
}

enum Output {
    Held(std::vec::IntoIter<Entry>),
    Merged(Merge, SpillFile),
    Ended,
}

pub struct Sorter {
    /// With one more column, of encoded keys.
    shape: Shape,
    order: KeyOrder,
    blocks: Vec<Block>,
    held_bytes: usize,
    /// Of every row so far.
    taken: Load,
    /// What every key so far starts with. Heads leave it out, since it tells no two rows apart.
    shared: Option<Vec<u8>>,
    spill: Option<SpillFile>,
    runs: Vec<Run>,
    output: Option<Output>,
    pub spilled_bytes: u64,
    scratch: Scratch,
    interrupt: Interrupt,
    reservation: Reservation,
}

impl Sorter {
    pub fn new(
        mut types: Vec<DataType>,
        order: KeyOrder,
        scratch: Scratch,
        interrupt: Interrupt,
        memory: &TaskMemory,
    ) -> Self {
        types.push(DataType::BinaryView);
        Self {
            shape: Shape::new(types, memory.share()),
            order,
            blocks: Vec::new(),
            held_bytes: 0,
            taken: Load::default(),
            shared: None,
            spill: None,
            runs: Vec::new(),
            output: None,
            spilled_bytes: 0,
            scratch,
            interrupt,
            reservation: memory.nothing(),
        }
    }

    /// Makes room to hold a batch, and for `key_bytes` more while it is taken. `keys` is what its encoded keys may
    /// take. After a refusal it can still give every earlier row.
    pub fn admit(&mut self, batch: Load, rows: usize, keys: Load, key_bytes: usize) -> Result<()> {
        let mut taken = self.taken;
        taken
            .add(Load { bytes: batch.bytes + keys.bytes, longest_row: batch.longest_row + keys.longest_row });
        let cost = batch.bytes + keys.bytes + rows * HELD_ROW_BYTES + self.shape.batch_bytes();
        let alone = WORKING_PIECES * taken.piece_bytes(&self.shape) + cost + key_bytes;
        // The other half is for the scan below, or for the writer above.
        let fits = alone + self.held_bytes <= self.reservation.memory().share() / 2;
        if !(fits && self.reservation.resize_if_spare(alone + self.held_bytes)) {
            self.spill_held()?;
            self.reservation.resize(alone)?;
        }
        self.taken = taken;
        Ok(())
    }

    /// Takes an admitted batch, or a part of it. `narrow` is shown its rows in order, and may drop all but the first.
    pub fn push(
        &mut self,
        columns: &[ArrayRef],
        keys: &[ArrayRef],
        narrow: impl FnOnce(&mut Vec<u32>) -> Result<()>,
    ) -> Result<()> {
        let keys = self.order.encode(keys)?;
        let shared = self.shared.get_or_insert_with(|| keys.row(0).data().to_vec());
        for key in &keys {
            if !key.data().starts_with(shared) {
                shared.truncate(
                    shared.iter().zip(key.data()).take_while(|(left, right)| left == right).count(),
                );
            }
        }
        let keys = BinaryViewArray::from(&keys.try_into_binary().map_err(Error::internal)?);
        // It is sorted while it is in the cache. A run then reads each block from start to end, and not at random.
        let mut order = sorted(&[&keys], self.shared_bytes()).iter().map(|entry| entry.row).collect();
        narrow(&mut order)?;
        let columns = [columns, &[Arc::new(keys) as ArrayRef]].concat();
        let block = Block::copy_of(&columns, &self.shape, order)?;
        self.held_bytes += block.bytes() + block.rows() * HELD_ROW_BYTES + self.shape.batch_bytes();
        self.blocks.push(block);
        Ok(())
    }

    fn shared_bytes(&self) -> usize {
        self.shared.as_ref().map_or(0, Vec::len)
    }

    fn sort_held(&self) -> std::vec::IntoIter<Entry> {
        sorted(&Vec::from_iter(self.blocks.iter().map(keys_of)), self.shared_bytes()).into_iter()
    }

    fn spill_held(&mut self) -> Result<()> {
        if self.blocks.is_empty() {
            return Ok(());
        }
        let mut entries = self.sort_held();
        let mut file = self.spill.take().map_or_else(|| SpillFile::new(&self.scratch), Ok)?;
        let start = file.size;
        while entries.len() > 0 {
            self.interrupt.check()?;
            let piece = held_piece(&mut entries, &self.blocks, &self.shape);
            file.append(&piece, &self.blocks)?;
        }
        self.spilled_bytes += file.size - start;
        self.runs.push(start..file.size);
        (self.spill, self.blocks, self.held_bytes) = (Some(file), Vec::new(), 0);
        Ok(())
    }

    fn start_output(&mut self) -> Result<Output> {
        if self.spill.is_some() {
            self.spill_held()?;
        }
        let Some(mut file) = self.spill.take() else { return Ok(Output::Held(self.sort_held())) };
        let (width, mut runs) = (self.reserve_for_merging(), std::mem::take(&mut self.runs));
        while runs.len() > width {
            let mut merged = SpillFile::new(&self.scratch)?;
            let groups = runs.chunks(width).map(|group| self.merge_into(&mut merged, &file, group));
            runs = groups.collect::<Result<_>>()?;
            self.spilled_bytes += merged.size;
            file = merged;
        }
        Ok(Output::Merged(Merge::new(&file, &runs, &self.shape, self.shared_bytes())?, file))
    }

    /// Returns how many runs can be merged at once.
    fn reserve_for_merging(&mut self) -> usize {
        let piece = self.taken.piece_bytes(&self.shape);
        let affordable = (self.reservation.memory().share() / 2).max(self.reservation.bytes()) / piece;
        let most = self.runs.len().min(affordable.saturating_sub(WORKING_PIECES) + 2);
        let mut widths =
            std::iter::successors(Some(most), |width| Some(width / 2)).take_while(|&width| width > 2);
        let wide =
            widths.find(|width| self.reservation.resize_if_spare((WORKING_PIECES + width - 2) * piece));
        wide.unwrap_or_else(|| {
            self.reservation.shrink_to(WORKING_PIECES * piece);
            2
        })
    }

    fn merge_into(&self, merged: &mut SpillFile, file: &SpillFile, runs: &[Run]) -> Result<Run> {
        let (mut merge, start) = (Merge::new(file, runs, &self.shape, self.shared_bytes())?, merged.size);
        loop {
            self.interrupt.check()?;
            let piece = merge.next_piece(file, &self.shape)?;
            if piece.size.rows == 0 {
                return Ok(start..merged.size);
            }
            merged.append(&piece, &merge.blocks)?;
        }
    }

    /// The next rows and their number. The first call ends the input.
    pub fn next_batch(&mut self) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        if self.output.is_none() {
            self.output = Some(self.start_output()?);
        }
        let (piece, blocks) = match &mut self.output {
            Some(Output::Held(entries)) => (held_piece(entries, &self.blocks, &self.shape), &self.blocks),
            Some(Output::Merged(merge, file)) => (merge.next_piece(file, &self.shape)?, &merge.blocks),
            _ => return Ok(None),
        };
        if piece.size.rows > 0 {
            return Ok(Some((piece.gather(blocks, self.shape.types.len() - 1)?, piece.size.rows)));
        }
        (self.output, self.blocks) = (Some(Output::Ended), Vec::new());
        self.reservation.shrink_to(0);
        Ok(None)
    }
}

/// `keys` are those of some blocks, and all start with the same `shared` bytes.
fn sorted(keys: &[&BinaryViewArray], shared: usize) -> Vec<Entry> {
    let (mut entries, mut longest) = (Vec::with_capacity(keys.iter().map(|keys| keys.len()).sum()), 0);
    for (block, keys) in (0..).zip(keys) {
        entries.extend((0..).zip(keys.bytes_iter()).map(|(row, key)| {
            let head = KeyOrder::head(&key[shared..]);
            longest = longest.max(key.len() - shared);
            Entry { head: ((head >> 64) as u64, head as u64), block, row }
        }));
    }
    entries.sort_unstable_by_key(|entry| u128::from(entry.head.0) << 64 | u128::from(entry.head.1));
    for ties in entries.chunk_by_mut(|left, right| left.head == right.head).filter(|ties| ties.len() > 1) {
        if longest > size_of::<u128>() {
            ties.sort_unstable_by_key(|&entry| (keys[entry.block as usize].value(entry.row as usize), entry));
        } else {
            ties.sort_unstable_by_key(|entry| (entry.block, entry.row));
        }
    }
    entries
}

fn held_piece(entries: &mut impl Iterator<Item = Entry>, blocks: &[Block], shape: &Shape) -> Piece {
    let mut piece = Piece::new(blocks.len());
    while !piece.size.is_full(shape)
        && let Some(Entry { block, row, .. }) = entries.next()
    {
        piece.push(blocks, block, row);
    }
    piece
}
