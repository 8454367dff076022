//! The key by which Iceberg rewrites a table in z-order: each column as ordered bytes, with their bits interleaved.

use std::sync::Arc;

use arrow::array::builder::make_view;
use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int32Type, Int64Type};
use datafusion_common::{Result, internal_err};
use icekeel_model::Type;

use crate::text::utf8;

/// One byte of each column is interleaved in a `u128`.
const MAX_COLUMNS: usize = 16;
const NUMBER_BYTES: usize = 8;
const SIGN: u64 = 1 << 63;

pub struct ZOrder {
    /// Each one's type, and how many bytes it gives.
    columns: Vec<(Type, usize)>,
    key_bytes: usize,
    /// By the number of columns less one: each byte with that many zeros after every bit, from the top down.
    spread: Vec<[u128; 256]>,
}

impl ZOrder {
    pub fn new(columns: Vec<(Type, usize)>, key_bytes: usize) -> Result<Self> {
        let is_sized =
            |(ty, bytes): &(Type, usize)| matches!(ty, Type::String | Type::Binary) || *bytes == NUMBER_BYTES;
        if columns.len() > MAX_COLUMNS || !columns.iter().all(is_sized) {
            return internal_err!("a z-order has columns that are not native");
        }
        let spread = |step: usize, byte: usize| {
            (0..8).map(|bit| (byte as u128 >> (7 - bit) & 1) << (127 - bit * step)).sum()
        };
        let spread = (1..=columns.len()).map(|step| std::array::from_fn(|byte| spread(step, byte))).collect();
        Ok(Self { columns, key_bytes, spread })
    }

    pub fn keys(&self, values: &[ArrayRef]) -> Result<ArrayRef> {
        let rows = values[0].len();
        let ordered =
            values.iter().zip(&self.columns).map(|(values, (ty, width))| ordered_bytes(values, ty, *width));
        let ordered = ordered.collect::<Result<Vec<_>>>()?;
        let widths = || self.columns.iter().map(|column| column.1);
        let whole = widths().sum::<usize>();
        let (mut keys, mut words, mut filled) = (vec![0; rows * whole], vec![0u128; rows], 0);
        for place in 0..widths().max().unwrap_or(0) {
            let reaching = Vec::from_iter(ordered.iter().zip(widths()).filter(|(_, width)| *width > place));
            let spread = &self.spread[reaching.len() - 1];
            words.fill(0);
            for (shift, (bytes, width)) in reaching.iter().enumerate() {
                let bytes = bytes.chunks_exact(*width).map(|value| usize::from(value[place]));
                words.iter_mut().zip(bytes).for_each(|(word, byte)| *word |= spread[byte] >> shift);
            }
            for (key, word) in keys.chunks_exact_mut(whole).zip(&words) {
                key[filled..]
                    .iter_mut()
                    .zip(&word.to_be_bytes()[..reaching.len()])
                    .for_each(|(to, &from)| *to = from);
            }
            filled += reaching.len();
        }
        let kept = self.key_bytes.min(whole);
        let views = (0..rows).map(|row| make_view(&keys[row * whole..][..kept], 0, (row * whole) as u32));
        Ok(Arc::new(BinaryViewArray::try_new(
            Vec::from_iter(views).into(),
            vec![Buffer::from_vec(keys)],
            None,
        )?))
    }
}

/// `width` bytes for each row, which are zeros for a null.
fn ordered_bytes(values: &ArrayRef, ty: &Type, width: usize) -> Result<Vec<u8>> {
    fn words<T>(values: impl Iterator<Item = Option<T>>, word: impl Fn(T) -> u64) -> Vec<u8> {
        Vec::from_iter(values.map(|value| value.map_or(0, &word).to_be_bytes())).into_flattened()
    }
    let of_long = |number: i64| number.cast_unsigned() ^ SIGN;
    let of_double = |number: f64| {
        let bits = if number.is_nan() { f64::NAN } else { number }.to_bits();
        bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | SIGN)
    };
    Ok(match values.data_type() {
        DataType::Boolean => words(values.as_boolean().iter(), |flag| if flag { 0x81 << 56 } else { 0 }),
        DataType::Int32 => words(values.as_primitive::<Int32Type>().iter(), |number| of_long(number.into())),
        DataType::Int64 => words(values.as_primitive::<Int64Type>().iter(), of_long),
        DataType::Float32 => {
            words(values.as_primitive::<Float32Type>().iter(), |number| of_double(number.into()))
        }
        DataType::Float64 => words(values.as_primitive::<Float64Type>().iter(), of_double),
        _ => {
            let mut ordered = vec![0; values.len() * width];
            for (place, value) in ordered.chunks_exact_mut(width).zip(values.as_binary_view()) {
                let bytes = value.unwrap_or_default();
                let end = if *ty == Type::String {
                    utf8(bytes)?.floor_char_boundary(width)
                } else {
                    bytes.len().min(width)
                };
                place[..end].copy_from_slice(&bytes[..end]);
            }
            ordered
        }
    })
}
