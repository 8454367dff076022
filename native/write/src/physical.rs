//! How each Iceberg type is stored, and the copy from Arrow into Parquet's plain form.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryViewArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use icekeel_error::{Error, Result};
use icekeel_model::{DECIMAL64_DIGITS, Field, Type};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as ParquetPhysical};
use parquet::schema::types::Type as ParquetType;

const DECIMAL32_DIGITS: u8 = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Physical {
    /// A byte each until the page is cut.
    Boolean,
    Int32,
    Int64,
    Float,
    Double,
    /// Big-endian, in this many bytes.
    Decimal(usize),
    /// Each after its length.
    Bytes,
}

impl Physical {
    pub fn of(field: &Field) -> Result<Self> {
        Ok(match field.ty {
            Type::Boolean => Self::Boolean,
            Type::Int | Type::Date | Type::Decimal { precision: ..=DECIMAL32_DIGITS, .. } => Self::Int32,
            Type::Long | Type::Timestamp { .. } | Type::Decimal { precision: ..=DECIMAL64_DIGITS, .. } => {
                Self::Int64
            }
            Type::Decimal { precision, .. } => {
                Self::Decimal((10u128.pow(precision.into()).ilog2() as usize + 2).div_ceil(8))
            }
            Type::Float => Self::Float,
            Type::Double => Self::Double,
            Type::String | Type::Binary => Self::Bytes,
            _ => return Err(Error::unsupported("its type cannot be written natively").in_column(&field.name)),
        })
    }

    /// For `Bytes`, the width of the length.
    pub fn width(self) -> usize {
        match self {
            Self::Boolean => 1,
            Self::Int32 | Self::Float | Self::Bytes => 4,
            Self::Int64 | Self::Double => 8,
            Self::Decimal(width) => width,
        }
    }

    /// The values in a run of plain bytes, without their lengths.
    pub fn values(self, mut plain: &[u8]) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || {
            let head = plain.split_off(..self.width())?;
            if self == Self::Bytes {
                plain.split_off(..u32::from_le_bytes(*head.first_chunk()?) as usize)
            } else {
                Some(head)
            }
        })
    }

    /// The column as iceberg-java declares it.
    pub fn declare(self, field: &Field) -> Result<ParquetType> {
        let physical = match self {
            Self::Boolean => ParquetPhysical::BOOLEAN,
            Self::Int32 => ParquetPhysical::INT32,
            Self::Int64 => ParquetPhysical::INT64,
            Self::Float => ParquetPhysical::FLOAT,
            Self::Double => ParquetPhysical::DOUBLE,
            Self::Decimal(_) => ParquetPhysical::FIXED_LEN_BYTE_ARRAY,
            Self::Bytes => ParquetPhysical::BYTE_ARRAY,
        };
        let column = ParquetType::primitive_type_builder(&field.name, physical)
            .with_id(Some(field.id))
            .with_repetition(if field.required { Repetition::REQUIRED } else { Repetition::OPTIONAL })
            .with_length(if let Self::Decimal(width) = self { width as i32 } else { -1 });
        let column = match field.ty {
            Type::String => column.with_logical_type(Some(LogicalType::String)),
            Type::Date => column.with_logical_type(Some(LogicalType::Date)),
            Type::Timestamp { utc } => column.with_logical_type(Some(LogicalType::Timestamp {
                is_adjusted_to_u_t_c: utc,
                unit: TimeUnit::MICROS,
            })),
            Type::Decimal { precision, scale } => {
                let (precision, scale) = (precision.into(), scale.into());
                column
                    .with_logical_type(Some(LogicalType::Decimal { precision, scale }))
                    .with_precision(precision)
                    .with_scale(scale)
            }
            _ => column,
        };
        column.build().map_err(|error| Error::unsupported(error).in_column(&field.name))
    }
}

/// One column of a batch.
pub struct Input {
    pub nulls: Option<NullBuffer>,
    values: InputValues,
}

enum InputValues {
    Booleans(BooleanBuffer),
    /// Little-endian numbers of this width.
    Numbers(Buffer, usize),
    Strings(BinaryViewArray),
}

impl Input {
    /// `array` has the layout of a type that `Physical::of` accepts.
    pub fn new(array: &dyn Array) -> Self {
        let values = match (array.data_type().primitive_width(), array.as_boolean_opt()) {
            (Some(width), _) => InputValues::Numbers(array.to_data().buffers()[0].clone(), width),
            (_, Some(booleans)) => InputValues::Booleans(booleans.values().clone()),
            _ => InputValues::Strings(array.as_binary_view().clone()),
        };
        Self { nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned(), values }
    }

    /// Appends the values that are not null until `plain` has `limit` bytes. Returns the next row.
    pub fn copy_plain(
        &self,
        physical: Physical,
        rows: Range<usize>,
        limit: usize,
        plain: &mut Vec<u8>,
    ) -> usize {
        let room = limit.saturating_sub(plain.len()).div_ceil(physical.width());
        let rows = rows.start..rows.end.min(rows.start + room);
        let valid = rows.clone().filter(|&row| self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
        match (&self.values, physical) {
            (InputValues::Booleans(values), _) => plain.extend(valid.map(|row| u8::from(values.value(row)))),
            (InputValues::Numbers(values, stride), Physical::Decimal(width)) => {
                valid.for_each(|row| plain.extend(values[row * stride..][..width].iter().rev()));
            }
            (InputValues::Numbers(values, stride), _)
                if self.nulls.is_none() && *stride == physical.width() =>
            {
                plain.extend_from_slice(&values[rows.start * stride..rows.end * stride]);
            }
            (InputValues::Numbers(values, stride), Physical::Int32 | Physical::Float) => {
                valid.for_each(|row| plain.extend_from_slice(&values[row * stride..][..4]));
            }
            (InputValues::Numbers(values, _), _) => {
                valid.for_each(|row| plain.extend_from_slice(&values[row * 8..][..8]))
            }
            (InputValues::Strings(values), _) => {
                for row in valid {
                    let view = values.views()[row];
                    let length = view as u32 as usize;
                    if length <= INLINE_BYTES {
                        // A short view is a length and then the bytes, just as the plain form is.
                        let end = plain.len() + 4 + length;
                        plain.extend_from_slice(&view.to_le_bytes());
                        plain.truncate(end);
                    } else {
                        plain.extend_from_slice(&(length as u32).to_le_bytes());
                        plain.extend_from_slice(values.value(row));
                    }
                    if plain.len() >= limit {
                        return row + 1;
                    }
                }
            }
        }
        rows.end
    }
}

const INLINE_BYTES: usize = 12;
