//! A frame: some rows as columns, in bytes that need nothing else to be read. `FrameVector` on the JVM reads them too.
//!
//! It starts with a `FrameHeader`. Each array is then a byte that says whether a bitmap of its valid rows follows,
//! and its values: a bitmap of booleans, narrowed numbers, whole wide decimals, or narrowed lengths and then the
//! bytes or the elements. A struct's values are its fields.
//!
//! Arrow's IPC format would take some hundred bytes for each array and sixteen for each string, and a shuffle to
//! thousands of partitions has frames of a few rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::builder::make_view;
use arrow::array::{
    ArrayData, ArrayRef, AsArray, BinaryViewArray, BooleanArray, BooleanBufferBuilder, ListArray, MapArray,
    NullArray, NullBufferBuilder, StructArray, make_array,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, ToByteSlice};
use arrow::error::ArrowError;
use icekeel_error::{Error, Result};
use icekeel_spark_rows::{Column, Values};
use icekeel_write::{narrow, widen};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrameHeader {
    pub rows: u32,
    /// What the rows take once they are read.
    pub weight: u32,
}

impl FrameHeader {
    pub fn of(mut frame: &[u8]) -> Result<Self> {
        Self::take(&mut frame).map_err(damaged)
    }

    fn take(frame: &mut &[u8]) -> Result<Self, ArrowError> {
        let words = take(frame, 8)?.as_chunks().0;
        Ok(Self { rows: u32::from_le_bytes(words[0]), weight: u32::from_le_bytes(words[1]) })
    }
}

/// Makes frames of stretches of one batch.
pub struct FrameWriter<'a> {
    columns: Vec<Column<'a>>,
}

impl<'a> FrameWriter<'a> {
    pub fn new(columns: &'a [ArrayRef]) -> Result<Self> {
        Ok(Self { columns: columns.iter().map(Column::new).collect::<Result<_>>()? })
    }

    pub fn append(&self, rows: Range<usize>, weight: usize, out: &mut Vec<u8>) {
        out.extend([rows.len(), weight].map(|count| (count as u32).to_le_bytes()).as_flattened());
        self.columns.iter().for_each(|column| put(column, rows.clone(), out));
    }
}

fn put(column: &Column, rows: Range<usize>, out: &mut Vec<u8>) {
    let nulls = column.nulls.as_ref().map(|nulls| nulls.slice(rows.start, rows.len()));
    let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
    out.push(u8::from(nulls.is_some()));
    if let Some(nulls) = &nulls {
        put_bits(nulls.inner(), out);
    }
    let put_lengths = |offsets: &[i32], out: &mut Vec<u8>| {
        let lengths = offsets[rows.start..=rows.end].windows(2).map(|ends| ends[1] - ends[0]);
        narrow::<4>(Vec::from_iter(lengths).to_byte_slice(), out);
        offsets[rows.start] as usize..offsets[rows.end] as usize
    };
    match &column.values {
        Values::Null => {}
        Values::Flags(flags) => put_bits(&flags.slice(rows.start, rows.len()), out),
        Values::Four(numbers) => narrow::<4>(numbers[rows].to_byte_slice(), out),
        Values::Eight(numbers) => narrow::<8>(numbers[rows].to_byte_slice(), out),
        Values::Wide(numbers) => out.extend_from_slice(numbers[rows].to_byte_slice()),
        Values::Bytes(strings) => put_strings(strings, rows, nulls.as_ref(), out),
        Values::Struct(fields) => fields.iter().for_each(|field| put(field, rows.clone(), out)),
        Values::List(offsets, elements) => put(elements, put_lengths(offsets, out), out),
        Values::Map(offsets, parts) => {
            let entries = put_lengths(offsets, out);
            // The entries are a struct with no nulls.
            out.push(0);
            parts.iter().for_each(|part| put(part, entries.clone(), out));
        }
    }
}

fn put_bits(bits: &BooleanBuffer, out: &mut Vec<u8>) {
    out.extend_from_slice(&bits.sliced()[..bits.len().div_ceil(8)]);
}

fn put_strings(strings: &BinaryViewArray, rows: Range<usize>, nulls: Option<&NullBuffer>, out: &mut Vec<u8>) {
    let views = &strings.views()[rows.clone()];
    let mut lengths = Vec::from_iter(views.iter().map(|&view| view as u32));
    if let Some(nulls) = nulls {
        lengths.iter_mut().zip(nulls).for_each(|(length, is_valid)| *length *= u32::from(is_valid));
    }
    narrow::<4>(lengths.to_byte_slice(), out);
    for ((&length, &view), row) in lengths.iter().zip(views).zip(rows) {
        let end = out.len() + length as usize;
        // A short string lies in its view, and a copy of a fixed size needs no call.
        if length <= 12 {
            out.extend_from_slice(&(view >> 32).to_le_bytes());
            out.truncate(end);
        } else {
            out.extend_from_slice(strings.value(row));
        }
    }
}

/// Joins frames into one batch, which shares nothing with them. Also returns its number of rows.
pub fn read_frames<'a>(
    types: &[DataType],
    frames: impl IntoIterator<Item = &'a [u8]>,
) -> Result<(Vec<ArrayRef>, usize)> {
    let mut frames: Vec<&[u8]> = frames.into_iter().collect();
    let counts = frames.iter_mut().map(|frame| Ok(FrameHeader::take(frame)?.rows as usize));
    let counts: Vec<_> = counts.collect::<Result<_, _>>().map_err(damaged)?;
    let columns = types.iter().map(|ty| array(ty, &mut frames, &counts));
    Ok((columns.collect::<Result<_, _>>().map_err(damaged)?, counts.iter().sum()))
}

fn damaged(cause: ArrowError) -> Error {
    Error::internal(format!("a frame of shuffled or spilled rows is damaged: {cause}"))
}

fn take<'a>(frame: &mut &'a [u8], bytes: usize) -> Result<&'a [u8], ArrowError> {
    frame.split_off(..bytes).ok_or_else(|| ArrowError::ParseError("it ends early".into()))
}

/// Takes the next array of each frame, which has as many rows as `counts` says.
fn array(ty: &DataType, frames: &mut [&[u8]], counts: &[usize]) -> Result<ArrayRef, ArrowError> {
    let rows = counts.iter().sum();
    let mut nulls = NullBufferBuilder::new(rows);
    for (frame, &count) in frames.iter_mut().zip(counts) {
        match take(frame, 1)? {
            [0] => nulls.append_n_non_nulls(count),
            _ => {
                let bits = BooleanBuffer::new(take(frame, count.div_ceil(8))?.into(), 0, count);
                nulls.append_buffer(&NullBuffer::new(bits));
            }
        }
    }
    let nulls = nulls.finish();
    Ok(match ty {
        DataType::Null => Arc::new(NullArray::new(rows)),
        DataType::Boolean => {
            let mut flags = BooleanBufferBuilder::new(rows);
            for (frame, &count) in frames.iter_mut().zip(counts) {
                flags.append_packed_range(0..count, take(frame, count.div_ceil(8))?);
            }
            Arc::new(BooleanArray::new(flags.finish(), nulls))
        }
        DataType::BinaryView => {
            let (lengths, sizes) = lengths(frames, counts)?;
            let parts = frames.iter_mut().zip(sizes).map(|(frame, size)| take(frame, size));
            let text = parts.collect::<Result<Vec<_>, _>>()?.concat();
            let mut end = 0;
            let views = lengths.iter().map(|&length| {
                end += length;
                make_view(&text[end - length..end], 0, (end - length) as u32)
            });
            Arc::new(BinaryViewArray::try_new(Vec::from_iter(views).into(), vec![Buffer::from_vec(text)], nulls)?)
        }
        DataType::Struct(fields) => {
            let parts = fields.iter().map(|field| array(field.data_type(), frames, counts));
            let parts = parts.collect::<Result<_, _>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), parts, nulls, rows)?)
        }
        DataType::List(field) | DataType::Map(field, _) => {
            let (lengths, sizes) = lengths(frames, counts)?;
            let (offsets, values) = (OffsetBuffer::from_lengths(lengths), array(field.data_type(), frames, &sizes)?);
            match ty {
                DataType::List(_) => Arc::new(ListArray::try_new(Arc::clone(field), offsets, values, nulls)?),
                _ => Arc::new(MapArray::try_new(Arc::clone(field), offsets, values.as_struct().clone(), nulls, false)?),
            }
        }
        _ => {
            let plain = match ty.primitive_width() {
                Some(4) => numbers::<4>(frames, counts)?,
                Some(8) => numbers::<8>(frames, counts)?,
                _ => {
                    let parts = frames.iter_mut().zip(counts).map(|(frame, count)| take(frame, 16 * count));
                    parts.collect::<Result<Vec<_>, _>>()?.concat()
                }
            };
            let data = ArrayData::builder(ty.clone()).len(rows).nulls(nulls).add_buffer(Buffer::from_vec(plain));
            make_array(data.align_buffers(true).build()?)
        }
    })
}

fn numbers<const WIDTH: usize>(frames: &mut [&[u8]], counts: &[usize]) -> Result<Vec<u8>, ArrowError> {
    let mut plain = Vec::with_capacity(WIDTH * counts.iter().sum::<usize>());
    for (frame, count) in frames.iter_mut().zip(counts) {
        let kept = frame.first().map_or(0, |&kept| usize::from(kept));
        widen::<WIDTH>(take(frame, 1 + WIDTH + kept * count)?, &mut plain);
    }
    Ok(plain)
}

/// Each row's length, and their sum for each frame.
fn lengths(frames: &mut [&[u8]], counts: &[usize]) -> Result<(Vec<usize>, Vec<usize>), ArrowError> {
    let plain = numbers::<4>(frames, counts)?;
    let lengths = Vec::from_iter(plain.as_chunks().0.iter().map(|&length| u32::from_le_bytes(length) as usize));
    let mut rest = lengths.iter();
    let sums = counts.iter().map(|&count| rest.by_ref().take(count).sum()).collect();
    Ok((lengths, sums))
}
