//! The next rows of a sort.
//!
//! Each block is sorted, so a piece has one stretch of it. The stretches are copied whole and then put in order in the
//! cache, since fetching each value from where it lies would wait on memory most of the time.

use arrow::array::{Array, ArrayRef, UInt16Array};
use arrow::compute::{concat, take};
use icekeel_error::{Error, Result};
use icekeel_shuffle::{Block, PieceSize, Span};

pub struct Piece {
    pub size: PieceSize,
    /// One for each block.
    spans: Vec<Span>,
    /// The block of each row.
    sources: Vec<u32>,
}

impl Piece {
    pub fn new(blocks: usize) -> Self {
        let spans = (0..blocks as u32).map(|block| Span { block, rows: 0..0 }).collect();
        Self { size: PieceSize::default(), spans, sources: Vec::new() }
    }

    /// A block's rows must come one after another.
    #[inline]
    pub fn push(&mut self, blocks: &[Block], block: u32, row: u32) {
        let rows = &mut self.spans[block as usize].rows;
        *rows = if rows.start == rows.end { row } else { rows.start }..row + 1;
        self.sources.push(block);
        self.size.add(&blocks[block as usize], row);
    }

    pub fn spans(&self) -> Vec<Span> {
        self.spans.iter().filter(|span| !span.rows.is_empty()).cloned().collect()
    }

    /// The place of each row among those of the spans, end to end.
    pub fn order(&self) -> Vec<u16> {
        let mut end = 0;
        let start = |span: &Span| {
            end += span.rows.len() as u16;
            end - span.rows.len() as u16
        };
        let mut next = Vec::from_iter(self.spans.iter().map(start));
        let place = |&block: &u32| {
            next[block as usize] += 1;
            next[block as usize] - 1
        };
        self.sources.iter().map(place).collect()
    }

    /// The first `columns` of its rows. Their strings stay in the blocks' buffers.
    pub fn gather(&self, blocks: &[Block], columns: usize) -> Result<Vec<ArrayRef>> {
        let (spans, order) = (self.spans(), UInt16Array::from(self.order()));
        let gather = |column: usize| {
            let slice = |Span { block, rows }: &Span| {
                blocks[*block as usize].columns[column].slice(rows.start as usize, rows.len())
            };
            let slices = Vec::from_iter(spans.iter().map(slice));
            take(&concat(&Vec::from_iter(slices.iter().map(|slice| &**slice as &dyn Array)))?, &order, None)
        };
        (0..columns).map(gather).collect::<Result<_, _>>().map_err(Error::internal)
    }
}
