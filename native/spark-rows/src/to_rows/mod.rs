//! Turns a batch into Spark's `UnsafeRow`s, byte for byte as Spark would.
//!
//! A row or struct is null bits, a word for each field, and then the values that need more. An array is its
//! length, null bits, its elements at their own width, and then the same. A value that lies further on has its
//! offset and size in its place. Everything is padded to words with zeros.

mod column;
mod value;
mod words;

use std::ops::Range;

use arrow_array::{Array, BinaryViewArray, StructArray};
use icekeel_error::{Error, Result};

pub use self::column::{Column, Values};
use self::value::write_field;
use self::words::{WORD, null_bytes, offset_and_size, put, set_bit};

/// A run ends once it has this much, so that it is still in the cache when Spark reads it.
const RUN_BYTES: usize = 64 << 10;
const RUN_ROWS: usize = 256;
/// The most that a Java array holds.
const MAX_BYTES: usize = i32::MAX as usize - 15;

/// Fills `out` with a run of rows from `first` on: a word with their number, and then each after a word with
/// its size.
pub fn write_run(batch: &StructArray, first: usize, out: &mut Vec<u8>) -> Result<()> {
    let columns: Vec<Column> = batch.columns().iter().map(Column::new).collect::<Result<_>>()?;
    let (fixed, others): (Vec<_>, Vec<_>) =
        columns.iter().enumerate().partition(|(_, column)| column.is_fixed());
    let header = null_bytes(columns.len());
    let shape = Shape { header, fixed_bytes: header + columns.len() * WORD };
    let rows = first..batch.len().min(first + RUN_ROWS);
    let strings = others.iter().map(|&(field, column)| match &column.values {
        Values::Bytes(strings) => Some((field, column, strings)),
        _ => None,
    });
    out.clear();
    let starts = match strings.collect::<Option<Vec<_>>>() {
        Some(strings) => write_strings(&strings, rows, shape, out),
        None => write_by_row(&others, rows, shape, out),
    };
    if out.len() > MAX_BYTES {
        return Err(Error::unsupported(format!("a row takes more than Spark's {MAX_BYTES} bytes")));
    }
    put(out, 0, starts.len() as u64);
    fixed.into_iter().for_each(|(field, column)| write_fixed(column, first, &starts, header, field, out));
    Ok(())
}

#[derive(Clone, Copy)]
struct Shape {
    /// The null bits.
    header: usize,
    /// With a word for each field.
    fixed_bytes: usize,
}

/// Lays out as many of `rows` as make a run, with these fields. Returns where each starts.
fn write_by_row(
    fields: &[(usize, &Column)],
    rows: Range<usize>,
    shape: Shape,
    out: &mut Vec<u8>,
) -> Vec<usize> {
    let mut starts = Vec::with_capacity(rows.len());
    out.resize(WORD, 0);
    for row in rows {
        let start = out.len() + WORD;
        out.resize(start + shape.fixed_bytes, 0);
        fields.iter().for_each(|&(field, column)| write_field(column, row, start, shape.header, field, out));
        let size = out.len() - start;
        put(out, start - WORD, size as u64);
        starts.push(start);
        if out.len() >= RUN_BYTES {
            break;
        }
    }
    starts
}

/// As `write_by_row`, but a column at a time, since the size of a string is known beforehand.
fn write_strings(
    fields: &[(usize, &Column, &BinaryViewArray)],
    rows: Range<usize>,
    shape: Shape,
    out: &mut Vec<u8>,
) -> Vec<usize> {
    let mut sizes = vec![shape.fixed_bytes; rows.len()];
    for (_, column, strings) in fields {
        let present = sizes.iter_mut().zip(rows.clone()).filter(|(_, row)| !column.is_null(*row));
        present
            .for_each(|(size, row)| *size += (strings.views()[row] as u32 as usize).next_multiple_of(WORD));
    }
    let (mut starts, mut end) = (Vec::with_capacity(rows.len()), WORD);
    for size in &sizes {
        starts.push(end + WORD);
        end += WORD + size;
        if end >= RUN_BYTES {
            break;
        }
    }
    out.resize(end, 0);
    let out = &mut out[..];
    starts.iter().zip(sizes).for_each(|(start, size)| put(out, start - WORD, size as u64));
    let mut offsets = vec![shape.fixed_bytes; starts.len()];
    for &(field, column, strings) in fields {
        for ((&start, offset), row) in starts.iter().zip(&mut offsets).zip(rows.clone()) {
            if column.is_null(row) {
                set_bit(out, start, field);
                continue;
            }
            let (view, at) = (strings.views()[row], start + *offset);
            let size = view as u32 as usize;
            // A short string lies in its view, with zeros after it.
            match size {
                0 => {}
                1..=8 => put(out, at, (view >> 32) as u64),
                9..=12 => out[at..at + 2 * WORD].copy_from_slice(&(view >> 32).to_le_bytes()),
                _ => out[at..at + size].copy_from_slice(strings.value(row)),
            }
            put(out, start + shape.header + field * WORD, offset_and_size(*offset, size));
            *offset += size.next_multiple_of(WORD);
        }
    }
    starts
}

/// A column at a time, which spares choosing by type for each value.
fn write_fixed(column: &Column, first: usize, starts: &[usize], header: usize, field: usize, out: &mut [u8]) {
    let slot = header + field * WORD;
    let rows = starts.iter().zip(first..);
    match (&column.values, &column.nulls) {
        (Values::Four(values), None) => {
            rows.for_each(|(start, row)| put(out, start + slot, values[row].into()))
        }
        (Values::Eight(values), None) => rows.for_each(|(start, row)| put(out, start + slot, values[row])),
        _ => rows.for_each(|(&start, row)| match column.is_null(row) {
            true => set_bit(out, start, field),
            false => put(out, start + slot, column.word(row)),
        }),
    }
}
