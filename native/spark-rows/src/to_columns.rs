//! Turns rows in Spark's `UnsafeRow` format into Arrow columns.
//!
//! A row or struct is a null bitmap in whole words, a word for each field, and then the longer values, to
//! which a word points by offset and size. An array starts with its length, and packs small elements.

use std::sync::Arc;

use arrow_array::builder::make_view;
use arrow_array::types::{
    Date32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
    TimestampMicrosecondType,
};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryViewArray, BooleanArray, ListArray, MapArray, NullArray,
    PrimitiveArray, StructArray,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_data::MAX_INLINE_VIEW_LEN;
use arrow_schema::DataType;
use icekeel_error::{Error, Result};
use icekeel_model::{DECIMAL64_DIGITS, Field, Type, arrow_fields, decimal_from_be_bytes, variant_fields};

const WORD: usize = 8;
const INLINE_BYTES: usize = MAX_INLINE_VIEW_LEN as usize;
/// A shape starts with its SRID, which a file keeps in the column's type.
const SRID_BYTES: usize = 4;

/// `bytes` holds a word of zeros, and then each row after a word with its size. `shapes` are the ids of the
/// fields that hold geometries or geographies. Also returns the number of rows.
pub fn to_columns(fields: &[Field], shapes: &[i32], bytes: Buffer) -> Result<(Vec<ArrayRef>, usize)> {
    let rows = Rows { shapes, bytes };
    let (mut starts, mut next) = (Vec::new(), WORD);
    while next < rows.bytes.len() {
        starts.push(next + WORD);
        next += WORD + rows.word(next);
    }
    Ok((rows.fields(fields, &starts)?, starts.len()))
}

/// Where a value's word or packed bytes are, and the start from which its offset counts.
#[derive(Clone, Copy)]
struct Cell {
    at: u32,
    base: u32,
}

impl Cell {
    /// Reads as zero, or as an empty value at position zero.
    const NULL: Self = Self { at: 0, base: 0 };
}

struct Rows<'a> {
    shapes: &'a [i32],
    bytes: Buffer,
}

impl Rows<'_> {
    #[inline]
    fn read<const N: usize>(&self, at: usize) -> [u8; N] {
        read(&self.bytes, at)
    }

    fn word(&self, at: usize) -> usize {
        u64::from_le_bytes(self.read(at)) as usize
    }

    #[inline]
    fn cell(&self, base: usize, bitmap: usize, index: usize, at: usize) -> Cell {
        let is_null = base == 0 || self.bytes[bitmap + index / 8] >> (index % 8) & 1 == 1;
        if is_null { Cell::NULL } else { Cell { at: at as u32, base: base as u32 } }
    }

    /// The start and end of the longer value to which a cell points.
    #[inline]
    fn span(&self, cell: Cell) -> (usize, usize) {
        let word = self.word(cell.at as usize);
        let start = cell.base as usize + (word >> 32);
        (start, start + word as u32 as usize)
    }

    /// A start of zero stands for a null struct.
    fn fields(&self, fields: &[Field], starts: &[usize]) -> Result<Vec<ArrayRef>> {
        let bitmap_bytes = fields.len().div_ceil(64) * WORD;
        // Most fields are null in no row, and their cells then follow from the starts alone.
        let nulls_of_any_row = |word: usize| {
            let nulls =
                |start| if start == 0 { u64::MAX } else { u64::from_le_bytes(self.read(start + word)) };
            starts.iter().fold(0, |all, &start| all | nulls(start))
        };
        let ever_null: Vec<u64> = (0..bitmap_bytes).step_by(WORD).map(nulls_of_any_row).collect();
        let column = |(index, field): (usize, &Field)| {
            let slot = bitmap_bytes + index * WORD;
            let cells: Vec<_> = if ever_null[index / 64] >> (index % 64) & 1 == 1 {
                starts.iter().map(|&start| self.cell(start, start, index, start + slot)).collect()
            } else {
                starts.iter().map(|&start| Cell { at: (start + slot) as u32, base: start as u32 }).collect()
            };
            self.column(field, &cells)
        };
        fields.iter().enumerate().map(column).collect()
    }

    /// The elements of the arrays at `starts`, end to end.
    fn elements(&self, element: &Field, starts: &[usize]) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
        let width = match element.ty {
            Type::Boolean => 1,
            Type::Int | Type::Float | Type::Date => 4,
            _ => WORD,
        };
        let mut cells = Vec::new();
        for &start in starts {
            let (length, bitmap) = (self.word(start), start + WORD);
            let first = bitmap + length.div_ceil(64) * WORD;
            cells.extend((0..length).map(|index| self.cell(start, bitmap, index, first + index * width)));
        }
        let offsets = OffsetBuffer::from_lengths(starts.iter().map(|&start| self.word(start)));
        Ok((offsets, self.column(element, &cells)?))
    }

    fn column(&self, field: &Field, cells: &[Cell]) -> Result<ArrayRef> {
        // With no early exit, the search is vectorised.
        let nulls = cells
            .iter()
            .fold(false, |found, cell| found | (cell.at == 0))
            .then(|| NullBuffer::new(BooleanBuffer::collect_bool(cells.len(), |index| cells[index].at != 0)));
        let spans = || cells.iter().map(|&cell| self.span(cell));
        let starts = || spans().map(|(start, _)| start).collect::<Vec<_>>();
        let ty = field.ty.to_arrow();
        Ok(match &field.ty {
            Type::Unknown => Arc::new(NullArray::new(cells.len())),
            Type::Boolean => {
                let flag = |index: usize| self.bytes[cells[index].at as usize] != 0;
                Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(cells.len(), flag), nulls))
            }
            Type::Int => self.numbers::<Int32Type, 4>(ty, cells, nulls, i32::from_le_bytes),
            Type::Date => self.numbers::<Date32Type, 4>(ty, cells, nulls, i32::from_le_bytes),
            Type::Long => self.numbers::<Int64Type, 8>(ty, cells, nulls, i64::from_le_bytes),
            Type::Float => self.numbers::<Float32Type, 4>(ty, cells, nulls, f32::from_le_bytes),
            Type::Double => self.numbers::<Float64Type, 8>(ty, cells, nulls, f64::from_le_bytes),
            Type::Timestamp { .. } => {
                self.numbers::<TimestampMicrosecondType, 8>(ty, cells, nulls, i64::from_le_bytes)
            }
            Type::Decimal { precision: ..=DECIMAL64_DIGITS, .. } => {
                self.numbers::<Decimal64Type, 8>(ty, cells, nulls, i64::from_le_bytes)
            }
            Type::Decimal { .. } => {
                let values =
                    spans().map(|(start, end)| decimal_from_be_bytes(&self.bytes[start..end]).unwrap_or(0));
                Arc::new(PrimitiveArray::<Decimal128Type>::new(values.collect(), nulls).with_data_type(ty))
            }
            Type::String | Type::Uuid | Type::Binary => {
                let header = if self.shapes.contains(&field.id) { SRID_BYTES } else { 0 };
                self.strings(spans().map(|(start, end)| (end.min(start + header), end)), nulls)?
            }
            Type::Variant => {
                // The value's size, the value, and then the metadata.
                let middle = |start| start + 4 + u32::from_le_bytes(self.read(start)) as usize;
                let parts = spans().map(|(start, end)| (end.min(start + 4), end.min(middle(start)), end));
                let value =
                    self.strings(parts.clone().map(|(start, middle, _)| (start, middle)), nulls.clone())?;
                let metadata = self.strings(parts.map(|(_, middle, end)| (middle, end)), nulls.clone())?;
                Arc::new(StructArray::new(variant_fields(), vec![value, metadata], nulls))
            }
            Type::Struct(fields) => {
                Arc::new(StructArray::new(arrow_fields(fields), self.fields(fields, &starts())?, nulls))
            }
            Type::List(element) => {
                let (offsets, values) = self.elements(element, &starts())?;
                Arc::new(ListArray::new(element.to_arrow(), offsets, values, nulls))
            }
            Type::Map(key, value) => {
                // The size of the keys' array, that array, and then the values'.
                let arrays = |start: usize| {
                    if start == 0 { (0, 0) } else { (start + WORD, start + WORD + self.word(start)) }
                };
                let (keys, values): (Vec<_>, Vec<_>) = starts().into_iter().map(arrays).unzip();
                let ((offsets, keys), (_, values)) =
                    (self.elements(key, &keys)?, self.elements(value, &values)?);
                let entries =
                    StructArray::new(vec![key.to_arrow(), value.to_arrow()].into(), vec![keys, values], None);
                let DataType::Map(entry, _) = ty else { unreachable!("a map's Arrow type is a map") };
                Arc::new(MapArray::new(entry, offsets, entries, nulls, false))
            }
        })
    }

    fn numbers<T: ArrowPrimitiveType, const N: usize>(
        &self,
        ty: DataType,
        cells: &[Cell],
        nulls: Option<NullBuffer>,
        parse: impl Fn([u8; N]) -> T::Native,
    ) -> ArrayRef {
        let bytes = self.bytes.as_slice();
        let values: Vec<_> = cells.iter().map(|cell| parse(read(bytes, cell.at as usize))).collect();
        Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(ty))
    }

    /// The views point into the rows.
    fn strings(
        &self,
        spans: impl Iterator<Item = (usize, usize)>,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let bytes = self.bytes.as_slice();
        let views: Vec<_> = spans.map(|(start, end)| view(bytes, start, end)).collect();
        let strings = BinaryViewArray::try_new(views.into(), vec![self.bytes.clone()], nulls);
        Ok(Arc::new(strings.map_err(Error::internal)?))
    }
}

#[inline]
fn read<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    *bytes[at..].first_chunk().expect("a row's offsets lie within it")
}

/// The view of a string in an array's first buffer. `make_view` branches on a short string's length, which the processor cannot foresee.
#[inline]
pub fn view(bytes: &[u8], start: usize, end: usize) -> u128 {
    let length = end - start;
    match bytes[start..].first_chunk() {
        Some(&head) if length <= INLINE_BYTES => {
            (u128::from_le_bytes(head) & ((1 << (8 * length)) - 1)) << 32 | length as u128
        }
        _ => make_view(&bytes[start..end], 0, start as u32),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_is_arrows_at_every_length_and_place() {
        let bytes: Vec<u8> = (200..240).collect();
        for start in 0..=bytes.len() {
            for end in start..=bytes.len() {
                assert_eq!(view(&bytes, start, end), make_view(&bytes[start..end], 0, start as u32));
            }
        }
    }
}
