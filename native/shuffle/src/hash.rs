//! Spark's hash partitioning. Its Murmur3 mixes each trailing byte as a word of its own, which no library's does.

use arrow::array::{Array, ArrayRef};
use icekeel_error::{Error, Result};
use icekeel_functions::normalised;
use icekeel_spark_rows::{Column, Values};
use icekeel_write::shortest_bytes;

const SEED: u32 = 42;

/// `keys` are in their carriers.
pub fn hash_partitions(keys: &[ArrayRef], rows: usize, count: u32) -> Result<Vec<u32>> {
    let mut hashes = vec![SEED; rows];
    for key in keys {
        let key = normalised(key);
        let column = Column::new(&key)?;
        let mut update = |hash_of: &dyn Fn(usize, u32) -> u32| {
            let valid = hashes.iter_mut().enumerate().filter(|(row, _)| !column.is_null(*row));
            valid.for_each(|(row, hash)| *hash = hash_of(row, *hash));
        };
        match &column.values {
            Values::Flags(flags) => update(&|row, seed| finish(mix(seed, flags.value(row).into()), 4)),
            Values::Four(numbers) => update(&|row, seed| finish(mix(seed, numbers[row]), 4)),
            Values::Eight(numbers) => update(&|row, seed| of_bytes(&numbers[row].to_le_bytes(), seed)),
            Values::Wide(numbers) => {
                update(&|row, seed| of_bytes(shortest_bytes(&numbers[row].to_be_bytes()), seed))
            }
            Values::Bytes(strings) => update(&|row, seed| of_bytes(strings.value(row), seed)),
            _ => return Err(Error::internal(format!("a key of the type {} is not hashed", key.data_type()))),
        }
    }
    Ok(hashes
        .into_iter()
        .map(|hash| hash.cast_signed().rem_euclid(count.cast_signed()).cast_unsigned())
        .collect())
}

#[inline]
fn of_bytes(bytes: &[u8], seed: u32) -> u32 {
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
