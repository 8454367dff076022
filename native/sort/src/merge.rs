//! Merges sorted runs, holding one block of each.

use arrow::array::{AsArray, BinaryViewArray};
use icekeel_error::Result;
use icekeel_shuffle::{Block, KeyOrder, Shape};

use crate::piece::Piece;
use crate::spill::{Run, SpillFile};

/// A block's last column is its rows' encoded keys.
pub fn keys_of(block: &Block) -> &BinaryViewArray {
    block.columns[block.columns.len() - 1].as_binary_view()
}

struct Cursor {
    rest: Run,
    keys: BinaryViewArray,
    row: usize,
}

pub struct Merge {
    pub blocks: Vec<Block>,
    cursors: Vec<Cursor>,
    /// A heap of the runs that have rows left, each after the head of its next key.
    heap: Vec<(u128, usize)>,
    /// How many bytes every key starts with.
    shared_bytes: usize,
}

impl Merge {
    pub fn new(file: &SpillFile, runs: &[Run], shape: &Shape, shared_bytes: usize) -> Result<Self> {
        let mut merge = Self { blocks: Vec::new(), cursors: Vec::new(), heap: Vec::new(), shared_bytes };
        for (index, mut rest) in runs.iter().cloned().enumerate() {
            let block = file.next_block(&mut rest, shape)?;
            merge.cursors.push(Cursor { rest, keys: keys_of(&block).clone(), row: 0 });
            merge.blocks.push(block);
            merge.heap.push((KeyOrder::head(merge.key(index)), index));
        }
        (0..runs.len()).rev().for_each(|place| merge.sink(place));
        Ok(merge)
    }

    /// The next rows, in `blocks`. It is empty at the end, and stops early at the end of a block.
    pub fn next_piece(&mut self, file: &SpillFile, shape: &Shape) -> Result<Piece> {
        let mut piece = Piece::new(self.blocks.len());
        while let Some(&(_, run)) = self.heap.first().filter(|_| !piece.size.is_full(shape)) {
            let cursor = &mut self.cursors[run];
            if cursor.row < self.blocks[run].rows() {
                piece.push(&self.blocks, run as u32, cursor.row as u32);
                cursor.row += 1;
            } else if cursor.rest.is_empty() {
                self.heap.swap_remove(0);
                self.sink(0);
                continue;
            } else if piece.size.rows > 0 {
                break;
            } else {
                self.blocks[run] = file.next_block(&mut cursor.rest, shape)?;
                (cursor.keys, cursor.row) = (keys_of(&self.blocks[run]).clone(), 0);
            }
            // A run at the end of its block stays on top until it has been dealt with.
            if cursor.row < self.blocks[run].rows() {
                self.heap[0].0 = KeyOrder::head(self.key(run));
                self.sink(0);
            }
        }
        Ok(piece)
    }

    #[inline]
    fn key(&self, run: usize) -> &[u8] {
        let Cursor { keys, row, .. } = &self.cursors[run];
        &keys.value(*row)[self.shared_bytes..]
    }

    #[inline]
    fn precedes(&self, left: usize, right: usize) -> bool {
        let ((left_head, left), (right_head, right)) = (self.heap[left], self.heap[right]);
        if left_head == right_head {
            (self.key(left), left) < (self.key(right), right)
        } else {
            left_head < right_head
        }
    }

    fn sink(&mut self, mut place: usize) {
        while 2 * place + 1 < self.heap.len() {
            let first = 2 * place + 1;
            let child = first + usize::from(first + 1 < self.heap.len() && self.precedes(first + 1, first));
            if !self.precedes(child, place) {
                return;
            }
            self.heap.swap(place, child);
            place = child;
        }
    }
}
