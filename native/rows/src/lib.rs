//! Turns a batch into Spark's `UnsafeRow`s, byte for byte as Spark would.
//!
//! A row or struct is null bits, a word for each field, and then the values that need more. An array is its
//! length, null bits, its elements at their own width, and then the same. A value that lies further on has its
//! offset and size in its place. Everything is padded to words with zeros.

mod column;

use arrow_array::{Array, StructArray};
use icekeel_error::{Error, Result};

use crate::column::{Column, Values};

const WORD: usize = 8;
/// A run ends once it has this much, so that it is still in the cache when Spark reads it.
const RUN_BYTES: usize = 64 << 10;
/// The most that a Java array holds.
const MAX_BYTES: usize = i32::MAX as usize - 15;

/// Fills `out` with a run of rows from `first` on: a word with their number, and then each after a word with
/// its size.
pub fn write_run(batch: &StructArray, first: usize, out: &mut Vec<u8>) -> Result<()> {
    let columns: Vec<Column> = batch.columns().iter().map(Column::new).collect::<Result<_>>()?;
    let (fixed, others): (Vec<_>, Vec<_>) =
        columns.iter().enumerate().partition(|(_, column)| column.is_fixed());
    let header = null_bytes(columns.len());
    let mut starts = Vec::new();
    out.clear();
    out.resize(WORD, 0);
    for row in first..batch.len() {
        let start = out.len() + WORD;
        out.resize(start + header + columns.len() * WORD, 0);
        for &(field, column) in &others {
            write_field(column, row, start, header, field, out);
        }
        let size = out.len() - start;
        put(out, start - WORD, size as u64);
        starts.push(start);
        if out.len() >= RUN_BYTES {
            break;
        }
    }
    if out.len() > MAX_BYTES {
        return Err(Error::unsupported(format!("a row takes more than Spark's {MAX_BYTES} bytes")));
    }
    put(out, 0, starts.len() as u64);
    fixed.into_iter().for_each(|(field, column)| write_fixed(column, first, &starts, header, field, out));
    Ok(())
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

fn null_bytes(count: usize) -> usize {
    count.div_ceil(64) * WORD
}

#[inline]
fn put(out: &mut [u8], at: usize, word: u64) {
    out[at..at + WORD].copy_from_slice(&word.to_le_bytes());
}

fn set_bit(out: &mut [u8], bits: usize, index: usize) {
    out[bits + index / 8] |= 1 << (index % 8);
}

fn pad(out: &mut Vec<u8>) {
    let size = out.len().next_multiple_of(WORD);
    out.extend([0; WORD]);
    out.truncate(size);
}

fn offset_and_size(offset: usize, size: usize) -> u64 {
    (offset as u64) << 32 | size as u64
}

/// A wide decimal takes two words even when it is null, so that Spark can update it in place.
#[inline]
fn write_field(column: &Column, row: usize, start: usize, header: usize, field: usize, out: &mut Vec<u8>) {
    let (at, is_null, is_wide) = (out.len(), column.is_null(row), matches!(column.values, Values::Wide(_)));
    let word = match is_null {
        false if column.is_fixed() => column.word(row),
        false => offset_and_size(at - start, append(column, row, out)),
        true => {
            set_bit(out, start, field);
            if is_wide { offset_and_size(at - start, 0) } else { 0 }
        }
    };
    if is_wide {
        out.resize(at + 2 * WORD, 0);
    }
    put(out, start + header + field * WORD, word);
}

/// Appends a value that is not fixed, and returns its size.
#[inline]
fn append(column: &Column, row: usize, out: &mut Vec<u8>) -> usize {
    let Values::Bytes(strings) = &column.values else { return append_other(column, row, out) };
    let view = strings.views()[row];
    let (size, end) = (view as u32 as usize, out.len() + (view as u32 as usize).next_multiple_of(WORD));
    // A short string lies in its view, with zeros after it.
    if size <= 12 {
        out.extend((view >> 32).to_le_bytes());
    } else {
        out.extend_from_slice(strings.value(row));
        out.extend([0; WORD]);
    }
    out.truncate(end);
    size
}

fn append_other(column: &Column, row: usize, out: &mut Vec<u8>) -> usize {
    let start = out.len();
    let range = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
    match &column.values {
        Values::Wide(values) => {
            let sign_bits = values[row].leading_zeros().max(values[row].leading_ones());
            let size = (i128::BITS - sign_bits) as usize / 8 + 1;
            out.extend_from_slice(&values[row].to_be_bytes()[16 - size..]);
            pad(out);
            return size;
        }
        Values::Struct(fields) => {
            let header = null_bytes(fields.len());
            out.resize(start + header + fields.len() * WORD, 0);
            fields
                .iter()
                .enumerate()
                .for_each(|(field, part)| write_field(part, row, start, header, field, out));
        }
        Values::List(offsets, elements) => append_array(elements, range(offsets), out),
        Values::Map(offsets, entries) => {
            out.extend([0; WORD]);
            append_array(&entries[0], range(offsets), out);
            let key_bytes = out.len() - start - WORD;
            put(out, start, key_bytes as u64);
            append_array(&entries[1], range(offsets), out);
        }
        _ => {}
    }
    out.len() - start
}

fn append_array(elements: &Column, rows: std::ops::Range<usize>, out: &mut Vec<u8>) {
    let (start, width) = (out.len(), elements.width());
    let slots = start + WORD + null_bytes(rows.len());
    out.resize(slots + (rows.len() * width).next_multiple_of(WORD), 0);
    put(out, start, rows.len() as u64);
    for (index, row) in rows.enumerate() {
        let slot = slots + index * width;
        if elements.is_null(row) {
            set_bit(out, start + WORD, index);
        } else if !elements.is_fixed() {
            let word = offset_and_size(out.len() - start, append(elements, row, out));
            put(out, slot, word);
        } else {
            match (elements.word(row), width) {
                (word, WORD) => put(out, slot, word),
                (word, 4) => out[slot..slot + 4].copy_from_slice(&(word as u32).to_le_bytes()),
                (word, _) => out[slot] = word as u8,
            }
        }
    }
}
