//! Spark's `hash` and `xxhash64`. Its Murmur3 mixes each trailing byte as a word of its own, which no library's does.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, Int64Array};
use datafusion_common::{DataFusionError, Result, internal_err};
use icekeel_spark_rows::{Column, Values};
use icekeel_write::shortest_bytes;
use twox_hash::XxHash64;

use crate::call_site::{Built, CallSite};
use crate::cast::normalised;

/// `keys` are in their carriers.
pub fn murmur3(keys: &[ArrayRef], rows: usize, seed: i32) -> Result<Vec<i32>> {
    hashes(keys, rows, seed, |bytes, seed| murmur3_of(bytes, seed.cast_unsigned()).cast_signed())
}

/// The literal is the seed.
pub(crate) fn hash(call: &CallSite) -> Built {
    let seed = call.integer(0)? as i32;
    call.variadic(move |keys| Ok(Arc::new(Int32Array::from(murmur3(keys, keys[0].len(), seed)?))))
}

/// The literal is the seed.
pub(crate) fn xxhash64(call: &CallSite) -> Built {
    let seed = call.integer(0)?;
    call.variadic(move |keys| Ok(Arc::new(Int64Array::from(xxhash64_of(keys, seed)?))))
}

pub(crate) fn xxhash64_of(keys: &[ArrayRef], seed: i64) -> Result<Vec<i64>> {
    hashes(keys, keys[0].len(), seed, |bytes, seed| {
        XxHash64::oneshot(seed.cast_unsigned(), bytes).cast_signed()
    })
}

/// Each key's hash is the seed of the next. A null changes nothing.
fn hashes<H: Copy>(keys: &[ArrayRef], rows: usize, seed: H, of: impl Fn(&[u8], H) -> H) -> Result<Vec<H>> {
    let mut hashes = vec![seed; rows];
    for key in keys {
        let key = normalised(key);
        let column = Column::new(&key).map_err(|error| DataFusionError::External(error.into()))?;
        let mut update = |hash_of: &dyn Fn(usize, H) -> H| {
            let valid = hashes.iter_mut().enumerate().filter(|(row, _)| !column.is_null(*row));
            valid.for_each(|(row, hash)| *hash = hash_of(row, *hash));
        };
        match &column.values {
            Values::Flags(flags) => update(&|row, seed| of(&u32::from(flags.value(row)).to_le_bytes(), seed)),
            Values::Four(numbers) => update(&|row, seed| of(&numbers[row].to_le_bytes(), seed)),
            Values::Eight(numbers) => update(&|row, seed| of(&numbers[row].to_le_bytes(), seed)),
            Values::Wide(numbers) => {
                update(&|row, seed| of(shortest_bytes(&numbers[row].to_be_bytes()), seed))
            }
            Values::Bytes(strings) => update(&|row, seed| of(strings.value(row), seed)),
            _ => return internal_err!("a key of the type {} is not hashed", key.data_type()),
        }
    }
    Ok(hashes)
}

#[inline]
pub(crate) fn murmur3_of(bytes: &[u8], seed: u32) -> u32 {
    let (words, tail) = bytes.as_chunks();
    let words = words.iter().map(|&word| u32::from_le_bytes(word));
    let tail = tail.iter().map(|byte| i32::from(byte.cast_signed()).cast_unsigned());
    finish(words.chain(tail).fold(seed, mix), bytes.len() as u32)
}

#[inline]
fn mix(hash: u32, word: u32) -> u32 {
    let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
    (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
}

#[inline]
fn finish(hash: u32, length: u32) -> u32 {
    let hash = hash ^ length;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}
