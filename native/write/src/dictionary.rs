//! A column chunk's distinct values, in order of first appearance.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::physical::Physical;

/// A value this short fits in a word beside its length.
const SHORT_BYTES: usize = 7;
/// So many values of a page tell whether its others will be new too.
const SAMPLE_VALUES: usize = 1024;

#[derive(Default)]
pub struct Dictionary {
    plain: Vec<u8>,
    /// Where each value ends in `plain`.
    ends: Vec<u32>,
    hasher: RandomState,
    words: HashTable<(u64, u32)>,
    strings: HashTable<u32>,
}

impl Dictionary {
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn plain(&self) -> &[u8] {
        &self.plain
    }

    pub fn memory(&self) -> usize {
        self.plain.capacity()
            + 4 * self.ends.capacity()
            + self.words.allocation_size()
            + self.strings.allocation_size()
    }

    pub fn value(&self, physical: Physical, index: u32) -> &[u8] {
        value_at(&self.plain, &self.ends, physical, index)
    }

    /// Returns each value's index, or `None` once the dictionary passes `max_bytes`.
    pub fn index(&mut self, physical: Physical, plain: &[u8], max_bytes: usize) -> Option<Vec<u32>> {
        match physical {
            Physical::Int32 | Physical::Float => self.index_numbers::<4>(physical, plain, max_bytes),
            Physical::Int64 | Physical::Double => self.index_numbers::<8>(physical, plain, max_bytes),
            _ => {
                let mut indexes = Vec::with_capacity(plain.len() / 8);
                for value in physical.values(plain) {
                    indexes.push(if value.len() <= SHORT_BYTES {
                        let word = value.iter().fold(1, |word, &byte| word << 8 | u64::from(byte));
                        self.index_word(physical, word, value, max_bytes)?
                    } else {
                        self.index_string(physical, value, max_bytes)?
                    });
                }
                Some(indexes)
            }
        }
    }

    fn index_numbers<const N: usize>(
        &mut self,
        physical: Physical,
        plain: &[u8],
        max_bytes: usize,
    ) -> Option<Vec<u32>> {
        let values = plain.as_chunks::<N>().0;
        let mut indexes = Vec::with_capacity(values.len());
        let known = self.count();
        for value in values {
            if indexes.len() == SAMPLE_VALUES && self.count() - known > SAMPLE_VALUES / 10 * 9 {
                // Growing step by step would move every entry several times.
                let expected = (values.len() - SAMPLE_VALUES).min(max_bytes / N);
                self.words.reserve(expected, |&(word, _)| self.hasher.hash_one(word));
            }
            let mut word = [0; 8];
            word[..N].copy_from_slice(value);
            indexes.push(self.index_word(physical, u64::from_le_bytes(word), value, max_bytes)?);
        }
        Some(indexes)
    }

    #[inline(always)]
    fn index_word(&mut self, physical: Physical, word: u64, value: &[u8], max_bytes: usize) -> Option<u32> {
        let hash = self.hasher.hash_one(word);
        if let Some(&(_, index)) = self.words.find(hash, |&(known, _)| known == word) {
            return Some(index);
        }
        let index = self.add(physical, value, max_bytes)?;
        self.words.insert_unique(hash, (word, index), |&(known, _)| self.hasher.hash_one(known));
        Some(index)
    }

    #[inline]
    fn index_string(&mut self, physical: Physical, value: &[u8], max_bytes: usize) -> Option<u32> {
        let hash = self.hasher.hash_one(value);
        if let Some(&index) = self.strings.find(hash, |&index| self.value(physical, index) == value) {
            return Some(index);
        }
        let index = self.add(physical, value, max_bytes)?;
        let rehash = |&index: &u32| self.hasher.hash_one(value_at(&self.plain, &self.ends, physical, index));
        self.strings.insert_unique(hash, index, rehash);
        Some(index)
    }

    #[inline(always)]
    fn add(&mut self, physical: Physical, value: &[u8], max_bytes: usize) -> Option<u32> {
        if self.plain.len() + value.len() > max_bytes {
            return None;
        }
        if physical == Physical::Bytes {
            self.plain.extend_from_slice(&(value.len() as u32).to_le_bytes());
        }
        self.plain.extend_from_slice(value);
        self.ends.push(self.plain.len() as u32);
        Some(self.ends.len() as u32 - 1)
    }

    /// Keeps the first `count` values, for the pages that use them, and takes no more.
    pub fn freeze(&mut self, count: usize) {
        self.ends.truncate(count);
        self.plain.truncate(self.ends.last().map_or(0, |&end| end as usize));
        self.ends.shrink_to_fit();
        self.plain.shrink_to_fit();
        (self.words, self.strings) = Default::default();
    }
}

fn value_at<'a>(plain: &'a [u8], ends: &[u32], physical: Physical, index: u32) -> &'a [u8] {
    let start = index.checked_sub(1).map_or(0, |previous| ends[previous as usize]) as usize;
    &plain[start + if physical == Physical::Bytes { 4 } else { 0 }..ends[index as usize] as usize]
}
