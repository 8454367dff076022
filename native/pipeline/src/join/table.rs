//! A join's build side, with an index of its keys.
//!
//! DataFusion hashes the keys and hashbrown finds them. DataFusion's own map of a join takes twice the memory, and
//! cannot stop at a row's first match.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use datafusion_common::hash_utils::{RandomState, create_hashes};
use hashbrown::HashTable;
use icekeel_error::{Error, Result};
use icekeel_memory::Reservation;

use super::Side;

/// In place of a row's number.
pub const NO_ROW: u32 = u32::MAX;
/// A row's word, link and flag, and its place in a table that may be more than half empty.
pub const INDEX_ROW_BYTES: usize = 8 + 4 + 1 + 12;

pub struct Table {
    pub columns: Vec<ArrayRef>,
    pub keys: Vec<ArrayRef>,
    pub longest_row: usize,
    /// The first row with each word.
    heads: HashTable<u32>,
    words: Vec<u64>,
    /// For each row, the next with the same word.
    links: Vec<u32>,
    /// Only a join that keeps the build side's lone rows sets them, and such a join has the table to itself.
    matched: Vec<AtomicBool>,
    _reservation: Reservation,
}

impl Table {
    pub fn new(
        side: &Side,
        columns: Vec<ArrayRef>,
        longest_row: usize,
        reservation: Reservation,
    ) -> Result<Self> {
        let keys = side.keys_of(&columns)?;
        let (words, nulls) = (words_of(&keys)?, nulls_of(&keys));
        let (mut heads, mut links) = (HashTable::with_capacity(words.len()), vec![NO_ROW; words.len()]);
        for (row, &word) in words.iter().enumerate().rev() {
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                let word_of = |head: &u32| words[*head as usize];
                let entry =
                    heads.entry(spread(word), |head| word_of(head) == word, |head| spread(word_of(head)));
                links[row] = std::mem::replace(entry.or_insert(NO_ROW).get_mut(), row as u32);
            }
        }
        let matched = words.iter().map(|_| AtomicBool::new(false)).collect();
        Ok(Self { columns, keys, longest_row, heads, words, links, matched, _reservation: reservation })
    }

    pub fn rows(&self) -> usize {
        self.words.len()
    }

    /// Whether rows with equal words have equal keys.
    pub fn is_exact(&self) -> bool {
        matches!(&self.keys[..], [key] if matches!(key.data_type(), DataType::Int32 | DataType::Int64))
    }

    /// For each row of `keys`, the first of ours that may match it.
    pub fn first_candidates(&self, keys: &[ArrayRef]) -> Result<Vec<u32>> {
        let find = |word: u64| {
            self.heads
                .find(spread(word), |&head| self.words[head as usize] == word)
                .map_or(NO_ROW, |&head| head)
        };
        let mut first = Vec::from_iter(words_of(keys)?.into_iter().map(find));
        if let Some(nulls) = nulls_of(keys) {
            (!nulls.inner()).set_indices().for_each(|row| first[row] = NO_ROW);
        }
        Ok(first)
    }

    #[inline]
    pub fn candidate_after(&self, row: u32) -> u32 {
        self.links[row as usize]
    }

    pub fn is_matched(&self, row: usize) -> bool {
        self.matched[row].load(Relaxed)
    }

    pub fn set_matched(&self, rows: &[u32]) {
        rows.iter().for_each(|&row| self.matched[row as usize].store(true, Relaxed));
    }
}

/// Null where any key is.
pub fn nulls_of(keys: &[ArrayRef]) -> Option<NullBuffer> {
    keys.iter().fold(None, |nulls, key| NullBuffer::union(nulls.as_ref(), key.nulls()))
}

/// A row's word is its one integer key, or else the hash of its keys.
fn words_of(keys: &[ArrayRef]) -> Result<Vec<u64>> {
    if let [key] = keys {
        if let Some(numbers) = key.as_primitive_opt::<Int64Type>() {
            return Ok(numbers.values().iter().map(|&number| number as u64).collect());
        }
        if let Some(numbers) = key.as_primitive_opt::<Int32Type>() {
            return Ok(numbers.values().iter().map(|&number| number as u64).collect());
        }
    }
    let mut hashes = vec![0; keys.first().map_or(0, |key| key.len())];
    create_hashes(keys, &RandomState::default(), &mut hashes).map_err(Error::internal)?;
    Ok(hashes)
}

#[inline]
fn spread(word: u64) -> u64 {
    RandomState::default().hash_one(word)
}
