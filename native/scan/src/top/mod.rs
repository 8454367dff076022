//! `ORDER BY … LIMIT`: leaves out the rows that cannot be among the first. Spark still picks those from the rest.
//!
//! A first pass over a split decodes only the columns of the order, the filter and the deletes. The ordinary reader
//! then gets the blocks of rows whose best row is still in the running.

mod bound;
mod leaders;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray};
use arrow_buffer::BooleanBuffer;
use icekeel_error::Result;
use icekeel_parquet_read::{BLOCK_ROWS, Selection};
use icekeel_storage::Interrupt;

pub use self::bound::FirstKey;
use self::leaders::{Contender, Leaders};
use crate::deletes::SplitDeletes;
use crate::file_reader::{FileReader, Part, Request, Rows};
use crate::task::{Handling, Predicate, RowFilter};

/// The first 32 bytes of a row's encoded keys. A row with a higher rank comes later, and an equal rank says nothing.
pub type Rank = [u128; 2];

pub trait RowOrder: Send + Sync {
    /// The columns that it needs, as indexes into the task's.
    fn columns(&self) -> &[usize];

    /// Takes all of the task's columns, and looks only at its own. `None` if it cannot tell.
    fn ranks(&self, columns: &[ArrayRef], rows: usize) -> Option<Vec<Rank>>;

    fn handling(&self) -> Handling;

    fn first_key(&self) -> Option<FirstKey>;
}

pub struct Top {
    order: Box<dyn RowOrder>,
    leaders: Arc<Leaders>,
}

/// What the first pass over one split needs.
pub(crate) struct Pass<'a> {
    pub request: Request<'a>,
    pub file: &'a str,
    pub filter: Option<&'a dyn RowFilter>,
    pub deletes: &'a SplitDeletes,
    pub interrupt: Interrupt,
}

impl Top {
    pub fn new(order: Box<dyn RowOrder>, rows: usize, scan_id: &str) -> Self {
        Self { order, leaders: Leaders::of_scan(scan_id, rows) }
    }

    pub fn handling(&self) -> Handling {
        self.order.handling()
    }

    /// `None` if it cannot tell.
    pub(crate) fn contenders(&self, columns: &[ArrayRef], rows: usize) -> Option<BooleanBuffer> {
        let threshold = self.leaders.threshold();
        Some(self.order.ranks(columns, rows)?.iter().map(|rank| *rank <= threshold).collect())
    }

    pub(crate) fn narrow(&self, pass: &Pass, parts: Vec<Part>) -> Result<Vec<Part>> {
        let of_filter = pass.filter.map_or(&[][..], |filter| filter.columns());
        let mut places = [self.order.columns(), of_filter, &pass.deletes.key_columns()].concat();
        places.sort_unstable();
        places.dedup();
        let fields = pass.request.columns;
        let columns = Vec::from_iter(places.iter().map(|&place| fields[place].clone()));
        let mut reader = FileReader::open(Request { columns: &columns, ..pass.request })?;
        let mut all = vec![Arc::new(NullArray::new(0)) as ArrayRef; fields.len()];
        let mut found = Vec::new();
        for Part { group, rows } in parts {
            let last = self.order.first_key().zip(self.leaders.last_value());
            let bound = last.map_or(Predicate::Unknown, |(key, value)| key.up_to(value, fields));
            if !reader.pruner().might_match(&group, &bound)? {
                continue;
            }
            let rows = rows.intersection(&reader.pruner().candidate_rows(&group, &bound)?);
            reader.start(Vec::from_iter(Some(Part { group, rows }).filter(|part| !part.rows.is_empty())))?;
            let mut best_of_block = BTreeMap::new();
            while let Some(Rows { columns, positions }) = reader.next()? {
                pass.interrupt.check()?;
                places.iter().zip(columns).for_each(|(&place, column)| all[place] = column);
                let contenders = self.enter(pass, &all, &positions)?;
                let block_of = |row: &Contender| (row.position - group.first_row) / BLOCK_ROWS;
                for block in contenders.chunk_by(|left, right| block_of(left) == block_of(right)) {
                    let best = best_of_block.entry(block_of(&block[0])).or_insert(block[0].rank);
                    *best = block.iter().map(|row| row.rank).fold(*best, Rank::min);
                }
            }
            found.push((group, best_of_block));
        }
        let threshold = self.leaders.threshold();
        let parts = found.into_iter().map(|(group, best_of_block)| {
            let blocks = best_of_block.into_iter().filter(|(_, best)| *best <= threshold);
            let starts = blocks.map(|(block, _)| block * BLOCK_ROWS..block * BLOCK_ROWS + 1);
            Part { group, rows: starts.collect::<Selection>().in_blocks(group.rows as u64) }
        });
        Ok(parts.filter(|part| !part.rows.is_empty()).collect())
    }

    /// Lets a batch's rows compete, and returns those that were in the running. A row in doubt always is.
    fn enter(&self, pass: &Pass, columns: &[ArrayRef], positions: &Selection) -> Result<Vec<Contender>> {
        let rows = positions.count() as usize;
        let passing = pass.filter.map_or(Some(BooleanBuffer::new_set(rows)), |filter| {
            filter.matches(
                &Vec::from_iter(filter.columns().iter().map(|&place| Arc::clone(&columns[place]))),
                rows,
            )
        });
        let all = positions.rows().enumerate();
        let Some((mut passing, ranks)) = passing.zip(self.order.ranks(columns, rows)) else {
            return Ok(all
                .map(|(row, position)| Contender { rank: Rank::default(), position, row })
                .collect());
        };
        if let Some(deleted) = pass.deletes.deleted(columns, positions)? {
            passing = &passing & &!&deleted;
        }
        let threshold = self.leaders.threshold();
        let running = all.filter(|&(row, _)| ranks[row] <= threshold && passing.value(row));
        let contenders =
            Vec::from_iter(running.map(|(row, position)| Contender { rank: ranks[row], position, row }));
        let first = self.order.first_key();
        self.leaders
            .enter(pass.file, contenders.clone(), |row| first?.value(columns, pass.request.columns, row));
        Ok(contenders)
    }
}
