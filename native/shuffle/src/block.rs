//! Batches that are held for a while, and the size of the pieces in which their rows leave.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, UInt32Array, make_array};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use icekeel_error::{Error, Result};
use icekeel_model::Weight;
use icekeel_spark_rows::Column;

const PIECE_ROWS: usize = 4096;
const PIECE_BYTES: usize = 512 << 10;
/// A wide table gets larger pieces, or else most of the work on one would be for its arrays.
const PIECE_BYTES_PER_ARRAY: usize = 8 << 10;
/// What an array takes beside its values.
const ARRAY_BYTES: usize = 448;
const VIEW_BYTES: usize = 16;

/// The columns of one stage's batches, and how much of them is handled at a time.
#[derive(Clone)]
pub struct Shape {
    pub types: Vec<DataType>,
    /// A piece ends with the row that reaches this.
    pub piece_bytes: usize,
    pub arrays: usize,
}

impl Shape {
    pub fn new(types: Vec<DataType>, task_share: usize) -> Self {
        let arrays = types.iter().map(count_arrays).sum::<usize>();
        Self {
            piece_bytes: PIECE_BYTES.max(arrays * PIECE_BYTES_PER_ARRAY).min(task_share / 64).max(1),
            types,
            arrays,
        }
    }

    /// What a batch takes whatever its rows.
    pub fn batch_bytes(&self) -> usize {
        self.arrays * ARRAY_BYTES
    }
}

fn count_arrays(ty: &DataType) -> usize {
    1 + match ty {
        DataType::Struct(fields) => fields.iter().map(|field| count_arrays(field.data_type())).sum(),
        DataType::List(field) | DataType::Map(field, _) => count_arrays(field.data_type()),
        _ => 0,
    }
}

/// What some rows take once they have their own copy of their values.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub bytes: usize,
    pub longest_row: usize,
}

impl Load {
    pub fn of(columns: &[ArrayRef], rows: usize) -> Self {
        let add = |load: Self, &bytes: &u32| Self {
            bytes: load.bytes + bytes as usize,
            longest_row: load.longest_row.max(bytes as usize),
        };
        row_bytes(columns, rows).iter().fold(Self::default(), add)
    }

    pub fn add(&mut self, other: Self) {
        *self =
            Self { bytes: self.bytes + other.bytes, longest_row: self.longest_row.max(other.longest_row) };
    }

    /// The most that one piece of these rows takes.
    pub fn piece_bytes(self, shape: &Shape) -> usize {
        self.bytes.min(shape.piece_bytes + self.longest_row) + shape.batch_bytes()
    }
}

fn row_bytes(columns: &[ArrayRef], rows: usize) -> Vec<u32> {
    let (mut sizes, mut fixed) = (vec![0u32; rows], 0);
    for column in columns {
        if let Some(strings) = column.as_binary_view_opt() {
            fixed += VIEW_BYTES as u32;
            sizes.iter_mut().zip(strings.views()).for_each(|(size, &view)| *size += view as u32);
        } else if column.data_type().is_nested() {
            let weigh = |row: usize| Weight::of_column(column, row..row + 1).bytes as u32;
            sizes.iter_mut().enumerate().for_each(|(row, size)| *size += weigh(row));
        } else {
            fixed += Weight::of_column(column, 0..1).bytes as u32;
        }
    }
    sizes.iter_mut().for_each(|size| *size += fixed);
    sizes
}

/// A batch that shares no buffer with a page or with Spark's rows, so that its weight is all that it holds.
pub struct Block {
    pub columns: Vec<ArrayRef>,
    pub(crate) layouts: Vec<Column>,
    row_bytes: Vec<u32>,
}

impl Block {
    /// For columns that own their values already, or that are not held past their pipeline's step.
    pub fn new(columns: Vec<ArrayRef>, rows: usize) -> Result<Self> {
        let layouts = columns.iter().map(Column::new).collect::<Result<_>>()?;
        Ok(Self { row_bytes: row_bytes(&columns, rows), layouts, columns })
    }

    /// Batches from different sources name their nested fields differently, so the copy takes the shape's types.
    pub fn copy_of(columns: &[ArrayRef], shape: &Shape, order: Vec<u32>) -> Result<Self> {
        let order = UInt32Array::from(order);
        let copies = columns.iter().zip(&shape.types).map(|(column, ty)| copy(column, ty, &order));
        Self::new(copies.collect::<Result<_, _>>().map_err(Error::internal)?, order.len())
    }

    pub fn rows(&self) -> usize {
        self.row_bytes.len()
    }

    pub fn bytes(&self) -> usize {
        self.row_bytes.iter().map(|&bytes| bytes as usize).sum()
    }
}

fn copy(array: &dyn Array, ty: &DataType, rows: &UInt32Array) -> Result<ArrayRef, ArrowError> {
    let nulls = || {
        let is_valid = |nulls: &NullBuffer, place| nulls.is_valid(rows.value(place) as usize);
        let nulls = array.nulls()?;
        Some(NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), |place| is_valid(nulls, place))))
    };
    let elements = |offsets: &[i32]| {
        let ranges =
            rows.values().iter().map(|&row| offsets[row as usize] as u32..offsets[row as usize + 1] as u32);
        let lengths = ranges.clone().map(|range| range.len());
        (OffsetBuffer::from_lengths(lengths), UInt32Array::from(Vec::from_iter(ranges.flatten())))
    };
    Ok(match ty {
        DataType::Struct(fields) => {
            let parts = array.as_struct().columns().iter().zip(fields);
            let parts = parts.map(|(part, field)| copy(part, field.data_type(), rows));
            let parts = parts.collect::<Result<_, _>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), parts, nulls(), rows.len())?)
        }
        DataType::List(field) => {
            let list = array.as_list();
            let (offsets, places) = elements(list.value_offsets());
            let values = copy(list.values(), field.data_type(), &places)?;
            Arc::new(ListArray::try_new(Arc::clone(field), offsets, values, nulls())?)
        }
        DataType::Map(field, _) => {
            let (offsets, places) = elements(array.as_map().value_offsets());
            let entries = copy(array.as_map().entries(), field.data_type(), &places)?.as_struct().clone();
            Arc::new(MapArray::try_new(Arc::clone(field), offsets, entries, nulls(), false)?)
        }
        DataType::BinaryView => Arc::new(take(array, rows, None)?.as_binary_view().gc()),
        _ if array.data_type() == ty => take(array, rows, None)?,
        _ => make_array(take(array, rows, None)?.into_data().into_builder().data_type(ty.clone()).build()?),
    })
}

/// A stretch of one block.
#[derive(Clone)]
pub struct Span {
    pub block: u32,
    pub rows: Range<u32>,
}

/// How much has been taken for one piece.
#[derive(Clone, Copy, Default)]
pub struct PieceSize {
    pub rows: usize,
    pub bytes: usize,
}

impl PieceSize {
    #[inline]
    pub fn add(&mut self, block: &Block, row: u32) {
        self.rows += 1;
        self.bytes += block.row_bytes[row as usize] as usize;
    }

    #[inline]
    pub fn is_full(&self, shape: &Shape) -> bool {
        self.rows >= PIECE_ROWS || self.bytes >= shape.piece_bytes
    }
}
