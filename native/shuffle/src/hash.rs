//! Spark's hash partitioning.

use arrow::array::ArrayRef;
use icekeel_error::{Error, Result};
use icekeel_functions::murmur3;

pub const SPARK_SEED: i32 = 42;

/// `keys` are in their carriers.
pub fn hash_partitions(keys: &[ArrayRef], rows: usize, count: u32, seed: i32) -> Result<Vec<u32>> {
    let hashes = murmur3(keys, rows, seed).map_err(Error::internal)?;
    Ok(hashes.into_iter().map(|hash| hash.rem_euclid(count.cast_signed()).cast_unsigned()).collect())
}
