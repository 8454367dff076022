//! Holds a task's rows until it has enough for each partition, and then makes frames of them.

use arrow::array::ArrayRef;
use arrow::row::Rows;
use icekeel_error::Result;
use icekeel_memory::{Reservation, TaskMemory};
use icekeel_write::order_by_partition;

use crate::block::{Block, Load, PieceSize, Shape, Span};
use crate::frame::write_frame;
use crate::hash::hash_partitions;
use crate::order::KeyOrder;

/// Frames with this much for each partition are worth their headers, and holding more only leaves the cache.
const HELD_BYTES_PER_PARTITION: usize = 128 << 10;
/// For its size, and for a run of its own in a list that doubles.
const HELD_ROW_BYTES: usize = 4 + 2 * size_of::<Run>();
/// A piece is framed through lists of its parts, in a buffer that doubles. Frames of one row have more header than values.
const PIECE_COPIES: usize = 6;

pub enum Partitioning {
    Hash {
        count: u32,
        seed: i32,
    },
    /// A row goes to the first partition whose bound is not below its key, or else to the last.
    Range {
        order: KeyOrder,
        bounds: Rows,
    },
}

impl Partitioning {
    fn count(&self) -> usize {
        match self {
            Self::Hash { count, .. } => *count as usize,
            Self::Range { bounds, .. } => bounds.num_rows() + 1,
        }
    }

    fn partitions(&self, keys: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
        match self {
            _ if self.count() == 1 => Ok(vec![0; rows]),
            Self::Hash { count, seed } => hash_partitions(keys, rows, *count, *seed),
            Self::Range { order, bounds } => {
                let bounds = Vec::from_iter(bounds.iter().map(|bound| Headed::new(bound.data())));
                let partition = |key: Headed| bounds.partition_point(|bound| *bound < key) as u32;
                Ok(order.encode(keys)?.iter().map(|key| partition(Headed::new(key.data()))).collect())
            }
        }
    }
}

/// A key that is mostly compared by its first bytes alone.
#[derive(PartialEq, PartialOrd)]
struct Headed<'a>(u128, &'a [u8]);

impl<'a> Headed<'a> {
    fn new(key: &'a [u8]) -> Self {
        Self(KeyOrder::head(key), key)
    }
}

/// Some of one block's rows, which go to one partition.
struct Run {
    partition: u32,
    span: Span,
}

/// One frame for each of `partitions`, end to end.
#[derive(Default)]
pub struct Frames {
    pub partitions: Vec<i32>,
    pub ends: Vec<usize>,
    pub bytes: Vec<u8>,
}

pub struct Framer {
    shape: Shape,
    partitioning: Partitioning,
    blocks: Vec<Block>,
    /// While frames are being made, in reverse order.
    runs: Vec<Run>,
    is_framing: bool,
    held: Load,
    held_overhead: usize,
    /// What the last batch took, and the next is likely to.
    last_cost: usize,
    reservation: Reservation,
}

impl Framer {
    pub fn new(shape: Shape, partitioning: Partitioning, memory: &TaskMemory) -> Self {
        Self {
            shape,
            partitioning,
            blocks: Vec::new(),
            runs: Vec::new(),
            is_framing: false,
            held: Load::default(),
            held_overhead: 0,
            last_cost: 0,
            reservation: memory.nothing(),
        }
    }

    fn memory_for(&self, load: Load, overhead: usize) -> usize {
        load.bytes + overhead + PIECE_COPIES * load.piece_bytes(&self.shape)
    }

    /// Makes room to hold a batch, and for `key_bytes` more while it is taken. A refusal changes nothing.
    pub fn admit(&mut self, columns: &[ArrayRef], rows: usize, key_bytes: usize) -> Result<()> {
        let (load, mut held) = (Load::of(columns, rows), self.held);
        held.add(load);
        let overhead = self.shape.batch_bytes() + rows * HELD_ROW_BYTES;
        self.reservation.grow_to(self.memory_for(held, self.held_overhead + overhead) + key_bytes)?;
        (self.held, self.last_cost) = (held, load.bytes + overhead + key_bytes);
        self.held_overhead += overhead;
        Ok(())
    }

    /// Takes an admitted batch, or a part of it.
    pub fn push(&mut self, columns: &[ArrayRef], keys: &[ArrayRef], rows: usize) -> Result<()> {
        let partitions = self.partitioning.partitions(keys, rows)?;
        let order = order_by_partition(&partitions);
        let (block, mut start) = (self.blocks.len() as u32, 0);
        for run in order.chunk_by(|&left, &right| partitions[left as usize] == partitions[right as usize]) {
            let end = start + run.len() as u32;
            self.runs
                .push(Run { partition: partitions[run[0] as usize], span: Span { block, rows: start..end } });
            start = end;
        }
        // Rows that are framed at once, in the order that they have, need no copy.
        let is_passing = self.is_ripe() && partitions.is_sorted();
        self.blocks.push(if is_passing {
            Block::new(columns.to_vec(), rows)
        } else {
            Block::copy_of(columns, &self.shape, order)
        }?);
        Ok(())
    }

    /// `None` while it would rather hold its rows. Call it only once an admitted batch has been taken whole.
    pub fn next_frames(&mut self, has_input_ended: bool) -> Result<Option<Frames>> {
        if !self.is_framing {
            if self.blocks.is_empty() || !has_input_ended && self.can_hold_another_batch() {
                return Ok(None);
            }
            self.runs.sort_unstable_by_key(|run| std::cmp::Reverse((run.partition, run.span.block)));
            self.is_framing = true;
        }
        if self.runs.is_empty() {
            (self.blocks, self.runs, self.held, self.held_overhead, self.is_framing) = Default::default();
            self.reservation.shrink_to(0);
            return Ok(None);
        }
        Ok(Some(self.frame_piece()))
    }

    fn is_ripe(&self) -> bool {
        self.held.bytes >= self.partitioning.count() * HELD_BYTES_PER_PARTITION
    }

    fn can_hold_another_batch(&mut self) -> bool {
        let wanted = self.memory_for(self.held, self.held_overhead) + self.last_cost;
        !self.is_ripe()
            && wanted <= self.reservation.memory().share() / 3
            && self.reservation.resize_if_spare(wanted)
    }

    fn frame_piece(&mut self) -> Frames {
        let (mut piece, mut frames) = (PieceSize::default(), Frames::default());
        frames.bytes.reserve(self.held.piece_bytes(&self.shape));
        while let Some(partition) =
            self.runs.last().map(|run| run.partition).filter(|_| !piece.is_full(&self.shape))
        {
            let (bytes_before, mut spans) = (piece.bytes, Vec::new());
            while let Some(run) =
                self.runs.last_mut().filter(|run| run.partition == partition && !piece.is_full(&self.shape))
            {
                let (start, Span { block, rows }) = (run.span.rows.start, &mut run.span);
                while !piece.is_full(&self.shape)
                    && let Some(row) = rows.next()
                {
                    piece.add(&self.blocks[*block as usize], row);
                }
                spans.push(Span { block: *block, rows: start..rows.start });
                self.runs.pop_if(|run| run.span.rows.is_empty());
            }
            write_frame(&self.blocks, &spans, piece.bytes - bytes_before, &mut frames.bytes);
            frames.partitions.push(partition.cast_signed());
            frames.ends.push(frames.bytes.len());
        }
        frames
    }
}
