//! Spark's order of keys, as the order of their bytes.

use arrow::array::ArrayRef;
use arrow::compute::SortOptions;
use arrow::row::{RowConverter, Rows, SortField};
use icekeel_error::{Error, Result};
use icekeel_functions::{carrier, normalised};
use icekeel_model::Type;

#[derive(Clone, Copy, Debug)]
pub struct Direction {
    pub is_descending: bool,
    pub has_nulls_first: bool,
}

pub struct KeyOrder(RowConverter);

impl KeyOrder {
    pub fn new<'a>(keys: impl Iterator<Item = (&'a Type, Direction)>) -> Result<Self> {
        let fields = keys.map(|(ty, direction)| {
            let options = SortOptions::new(direction.is_descending, direction.has_nulls_first);
            SortField::new_with_options(carrier(ty), options)
        });
        RowConverter::new(fields.collect()).map(Self).map_err(Error::internal)
    }

    /// `keys` are in their carriers. No row's bytes are the start of another's.
    pub fn encode(&self, keys: &[ArrayRef]) -> Result<Rows> {
        self.0.convert_columns(&Vec::from_iter(keys.iter().map(normalised))).map_err(Error::internal)
    }

    /// The first bytes of an encoded key, as a number in the same order.
    #[inline]
    pub fn head(key: &[u8]) -> u128 {
        // Two overlapping reads of a fixed size need no call.
        match (key.first_chunk(), key.first_chunk().zip(key.last_chunk())) {
            (Some(&head), _) => u128::from_be_bytes(head),
            (_, Some((&first, &last))) => {
                u128::from(u64::from_be_bytes(first)) << 64
                    | u128::from(u64::from_be_bytes(last)) << (8 * (16 - key.len()))
            }
            _ => (0..).zip(key).fold(0, |head, (place, &byte)| head | u128::from(byte) << (120 - 8 * place)),
        }
    }
}
