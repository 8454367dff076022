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

use arrow::array::{
    ArrayData, ArrayRef, AsArray, BinaryViewArray, BooleanArray, BooleanBufferBuilder, ByteView, ListArray,
    MAX_INLINE_VIEW_LEN, MapArray, NullArray, NullBufferBuilder, StructArray, make_array,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, ToByteSlice};
use arrow::error::ArrowError;
use icekeel_error::{Error, Result};
use icekeel_spark_rows::{Column, Values, view};
use icekeel_write::{narrow, widen};

use crate::block::{Block, Span};

const COPY_BYTES: usize = 64;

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

/// Some rows of one array.
type Part<'a> = (&'a Column, Range<u32>);

/// Appends a frame of these stretches of `blocks`.
pub fn write_frame(blocks: &[Block], spans: &[Span], weight: usize, out: &mut Vec<u8>) {
    let rows = spans.iter().map(|span| span.rows.len()).sum::<usize>();
    out.extend([rows, weight].map(|count| (count as u32).to_le_bytes()).as_flattened());
    for column in 0..blocks[0].layouts.len() {
        let parts =
            spans.iter().map(|span| (&blocks[span.block as usize].layouts[column], span.rows.clone()));
        put(&blocks[0].layouts[column].values, &Vec::from_iter(parts), rows, out);
    }
}

/// Every part has the layout of `like`, and together they have `rows` rows.
fn put(like: &Values, parts: &[Part], rows: usize, out: &mut Vec<u8>) {
    let has_nulls = parts.iter().any(|part| part.0.nulls.is_some());
    out.push(has_nulls.into());
    if has_nulls {
        put_bits(parts, rows, |column, row| !column.is_null(row), out);
    }
    match like {
        Values::Null => {}
        Values::Flags(_) => put_bits(parts, rows, |column, row| column.word(row) != 0, out),
        Values::Four(_) => {
            let numbers =
                collect(parts, rows, |values| if let Values::Four(numbers) = values { numbers } else { &[] });
            narrow::<4>(numbers.to_byte_slice(), out);
        }
        Values::Eight(_) => {
            let numbers =
                collect(
                    parts,
                    rows,
                    |values| if let Values::Eight(numbers) = values { numbers } else { &[] },
                );
            narrow::<8>(numbers.to_byte_slice(), out);
        }
        Values::Wide(_) => {
            let numbers =
                collect(parts, rows, |values| if let Values::Wide(numbers) = values { numbers } else { &[] });
            out.extend_from_slice(numbers.to_byte_slice());
        }
        Values::Bytes(_) => put_strings(parts, rows, out),
        Values::Struct(_) => put_children(like, parts, rows, out),
        Values::List(..) | Values::Map(..) => {
            let (mut lengths, mut elements) = (Vec::with_capacity(rows), Vec::with_capacity(parts.len()));
            for (column, rows) in parts {
                if let Values::List(offsets, _) | Values::Map(offsets, _) = &column.values {
                    let offsets = &offsets[rows.start as usize..=rows.end as usize];
                    lengths.extend(offsets.windows(2).map(|ends| ends[1] - ends[0]));
                    elements.push((*column, offsets[0] as u32..offsets[rows.len()] as u32));
                }
            }
            narrow::<4>(lengths.to_byte_slice(), out);
            // A map's entries are a struct with no nulls.
            if matches!(like, Values::Map(..)) {
                out.push(0);
            }
            put_children(like, &elements, lengths.iter().sum::<i32>() as usize, out);
        }
    }
}

fn put_children(like: &Values, parts: &[Part], rows: usize, out: &mut Vec<u8>) {
    fn children(values: &Values) -> &[Column] {
        match values {
            Values::Struct(fields) => fields,
            Values::List(_, elements) => std::slice::from_ref(elements),
            Values::Map(_, entries) => &entries[..],
            _ => &[],
        }
    }
    for (place, child) in children(like).iter().enumerate() {
        let parts = parts.iter().map(|(column, rows)| (&children(&column.values)[place], rows.clone()));
        put(&child.values, &Vec::from_iter(parts), rows, out);
    }
}

#[inline]
fn collect<'a, T: Copy + 'a>(
    parts: &[Part<'a>],
    rows: usize,
    numbers_of: impl Fn(&'a Values) -> &'a [T],
) -> Vec<T> {
    let mut all = Vec::with_capacity(rows);
    for (column, rows) in parts {
        all.extend_from_slice(&numbers_of(&column.values)[rows.start as usize..rows.end as usize]);
    }
    all
}

fn put_bits(parts: &[Part], rows: usize, bit: impl Fn(&Column, usize) -> bool, out: &mut Vec<u8>) {
    let (start, mut place) = (out.len(), 0);
    out.resize(start + rows.div_ceil(8), 0);
    for (column, rows) in parts {
        for row in rows.clone() {
            out[start + place / 8] |= u8::from(bit(column, row as usize)) << (place % 8);
            place += 1;
        }
    }
}

fn put_strings(parts: &[Part], rows: usize, out: &mut Vec<u8>) {
    let views = collect(
        parts,
        rows,
        |values| if let Values::Bytes(strings) = values { strings.views() } else { &[] },
    );
    let mut lengths = Vec::from_iter(views.iter().map(|&view| view as u32));
    let mut place = 0;
    for (column, rows) in parts {
        if let Some(nulls) = &column.nulls {
            let lengths = lengths[place..].iter_mut().zip(rows.clone());
            lengths.for_each(|(length, row)| *length *= u32::from(nulls.is_valid(row as usize)));
        }
        place += rows.len();
    }
    narrow::<4>(lengths.to_byte_slice(), out);
    let (mut end, bytes) = (out.len(), lengths.iter().map(|&length| length as usize).sum::<usize>());
    // A copy of a fixed size needs no call, and the next string covers what it copied in excess.
    out.resize(end + bytes + COPY_BYTES, 0);
    let mut values = lengths.iter().zip(&views);
    for (column, rows) in parts {
        let Values::Bytes(strings) = &column.values else { continue };
        for (&length, &view) in values.by_ref().take(rows.len()) {
            let length = length as usize;
            if length <= MAX_INLINE_VIEW_LEN as usize {
                out[end..end + 16].copy_from_slice(&(view >> 32).to_le_bytes());
            } else {
                let ByteView { buffer_index, offset, .. } = view.into();
                let rest = &strings.data_buffers()[buffer_index as usize][offset as usize..];
                match rest.first_chunk::<COPY_BYTES>().filter(|_| length <= COPY_BYTES) {
                    Some(head) => out[end..end + COPY_BYTES].copy_from_slice(head),
                    None => out[end..end + length].copy_from_slice(&rest[..length]),
                }
            }
            end += length;
        }
    }
    out.truncate(end);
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
                view(&text, end - length, end)
            });
            Arc::new(BinaryViewArray::try_new(
                Vec::from_iter(views).into(),
                vec![Buffer::from_vec(text)],
                nulls,
            )?)
        }
        DataType::Struct(fields) => {
            let parts = fields.iter().map(|field| array(field.data_type(), frames, counts));
            let parts = parts.collect::<Result<_, _>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), parts, nulls, rows)?)
        }
        DataType::List(field) | DataType::Map(field, _) => {
            let (lengths, sizes) = lengths(frames, counts)?;
            let (offsets, values) =
                (OffsetBuffer::from_lengths(lengths), array(field.data_type(), frames, &sizes)?);
            match ty {
                DataType::List(_) => Arc::new(ListArray::try_new(Arc::clone(field), offsets, values, nulls)?),
                _ => Arc::new(MapArray::try_new(
                    Arc::clone(field),
                    offsets,
                    values.as_struct().clone(),
                    nulls,
                    false,
                )?),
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
            let data =
                ArrayData::builder(ty.clone()).len(rows).nulls(nulls).add_buffer(Buffer::from_vec(plain));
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
    let lengths =
        Vec::from_iter(plain.as_chunks().0.iter().map(|&length| u32::from_le_bytes(length) as usize));
    let mut rest = lengths.iter();
    let sums = counts.iter().map(|&count| rest.by_ref().take(count).sum()).collect();
    Ok((lengths, sums))
}
