//! Tests of a join's keys against those of its other side: our own sets, and Spark's bloom filters.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{Int32Type, Int64Type};
use datafusion_common::{Result, internal_err};

use crate::call_site::{Built, CallSite};
use crate::hash::{murmur3_of, xxhash64_of};

const HASH_SEED: i64 = 42;
/// After a batch of which it has kept nine tenths, a set passes this many batches untested.
const RESTING_BATCHES: u32 = 31;
const LEAST_TELLING_ROWS: usize = 1024;
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// `KeySet` on the JVM makes it.
struct KeySet {
    bits: Vec<u64>,
    /// The word of the first bit. A bloom filter has none.
    lowest: Option<i64>,
}

impl KeySet {
    fn test<T: Copy + Into<i64>>(&self, words: &[T]) -> BooleanBuffer {
        match self.lowest {
            Some(lowest) => BooleanBuffer::collect_bool(words.len(), |row| {
                let place = words[row].into().wrapping_sub(lowest).cast_unsigned();
                self.bits.get((place / 64) as usize).is_some_and(|bits| bits >> (place % 64) & 1 != 0)
            }),
            None => BooleanBuffer::collect_bool(words.len(), |row| {
                let hash = words[row].into().cast_unsigned().wrapping_mul(GOLDEN_RATIO);
                let hash = (hash ^ hash >> 32).wrapping_mul(GOLDEN_RATIO);
                let mask =
                    [8, 14, 20, 26].into_iter().fold(0, |mask, shift| mask | 1 << (hash >> shift & 63));
                self.bits[(((hash >> 32) * self.bits.len() as u64) >> 32) as usize] & mask == mask
            }),
        }
    }

    fn test_keys(&self, keys: &[ArrayRef], is_hashed: bool) -> Result<BooleanArray> {
        if is_hashed {
            return Ok(BooleanArray::new(self.test(&xxhash64_of(keys, HASH_SEED)?), None));
        }
        let passing = match keys[0].as_primitive_opt::<Int32Type>() {
            Some(numbers) => self.test(numbers.values()),
            None => self.test(keys[0].as_primitive::<Int64Type>().values()),
        };
        Ok(BooleanArray::new(passing, keys[0].nulls().cloned()))
    }
}

/// The literals are the bits, the lowest word or null, whether a word is the hash of the keys, and whether the set may
/// pass rows untested where it drops few.
pub(crate) fn in_key_set(call: &CallSite) -> Built {
    let bits = Vec::from_iter(call.text(0)?.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
    let set = KeySet { bits, lowest: call.integer(1).ok() };
    let (is_hashed, may_rest, resting) = (call.integer(2)? != 0, call.integer(3)? != 0, AtomicU32::new(0));
    call.variadic(move |keys| {
        let rows = keys[0].len();
        if resting.fetch_update(Relaxed, Relaxed, |batches| batches.checked_sub(1)).is_ok() {
            return Ok(Arc::new(BooleanArray::new(BooleanBuffer::new_set(rows), None)));
        }
        let passing = set.test_keys(keys, is_hashed)?;
        if may_rest && rows >= LEAST_TELLING_ROWS && passing.true_count() >= rows / 10 * 9 {
            resting.store(RESTING_BATCHES, Relaxed);
        }
        Ok(Arc::new(passing))
    })
}

/// The literal is the filter as Spark writes it, in big-endian numbers: its version, how many bits a value has, in
/// version 2 a seed, and its words after their count.
pub(crate) fn might_contain(call: &CallSite) -> Built {
    let bytes = call.text(0)?;
    let header = Vec::from_iter(bytes.as_chunks().0.iter().take(3).map(|&word| i32::from_be_bytes(word)));
    let (is_first_version, count, seed, start) = match header[..] {
        [1, count, _] => (true, count, 0, 12),
        [2, count, seed] => (false, count, seed, 16),
        _ => return internal_err!("a bloom filter has an unknown version"),
    };
    let words = bytes.get(start..).unwrap_or_default().as_chunks().0;
    let bits = Vec::from_iter(words.iter().map(|&word| u64::from_be_bytes(word)));
    let is_set = move |hash: i64| {
        let place = (if hash < 0 { !hash } else { hash }) as usize % (64 * bits.len());
        bits[place / 64] >> (place % 64) & 1 != 0
    };
    let contains = move |value: i64| {
        let first = murmur3_of(&value.to_le_bytes(), seed.cast_unsigned()).cast_signed();
        let step = murmur3_of(&value.to_le_bytes(), first.cast_unsigned()).cast_signed();
        (1..=count).all(|turn| match is_first_version {
            true => is_set(first.wrapping_add(turn.wrapping_mul(step)).into()),
            false => is_set(i64::from(first) * i64::from(i32::MAX) + i64::from(turn) * i64::from(step)),
        })
    };
    call.kernel(move |[values]| {
        Ok(Arc::new(BooleanArray::from_unary(values.as_primitive::<Int64Type>(), &contains)))
    })
}
