//! The Arrow types that SQL sees, and those that leave the process.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, LargeBinaryArray, LargeStringArray, ListArray,
    MAX_INLINE_VIEW_LEN, MapArray, RecordBatch, RecordBatchOptions, StringViewArray, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal64Type, Decimal128Type, Field, FieldRef, SchemaRef, TimeUnit};
use arrow::error::ArrowError;
use icekeel_model::Type;

use crate::column::Column;

/// A type that is not known shows as nulls, and fails the scan that reads it.
pub fn shown_field(column: &Column) -> FieldRef {
    let inner: Vec<_> = column.children.iter().map(shown_field).collect();
    let ty = match (column.kind.as_str(), &inner[..]) {
        ("struct", _) => DataType::Struct(inner.into()),
        ("list", [element]) => DataType::List(Arc::clone(element)),
        ("map", [key, value]) => {
            let pair = vec![Arc::new(Field::clone(key).with_nullable(false)), Arc::clone(value)];
            DataType::Map(Field::new_struct("entries", pair, false).into(), false)
        }
        ("time", _) => DataType::Time64(TimeUnit::Microsecond),
        ("timestamp_ns", _) => DataType::Timestamp(TimeUnit::Nanosecond, None),
        ("timestamptz_ns", _) => DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
        _ => match column.primitive_type().unwrap_or(Type::Unknown) {
            Type::String | Type::Uuid => DataType::Utf8View,
            Type::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
            other => other.to_arrow(),
        },
    };
    Arc::new(Field::new(&column.name, ty, true))
}

/// Many of Arrow's users do not take views yet, and a view keeps its whole page in memory.
pub fn without_views(field: &FieldRef) -> FieldRef {
    let ty = match field.data_type() {
        DataType::Utf8View => DataType::LargeUtf8,
        DataType::BinaryView => DataType::LargeBinary,
        DataType::Struct(parts) => DataType::Struct(parts.iter().map(without_views).collect()),
        DataType::List(element) => DataType::List(without_views(element)),
        DataType::Map(entries, is_sorted) => DataType::Map(without_views(entries), *is_sorted),
        _ => return Arc::clone(field),
    };
    Arc::new(Field::clone(field).with_data_type(ty))
}

/// Text in one buffer is checked for UTF-8 many times faster than value by value. Arrow's cast makes a call to copy
/// each short value, where this takes its whole view and cuts that back.
fn gathered(values: &BinaryViewArray) -> LargeBinaryArray {
    let length_of = |view: u128| view as u32 as usize;
    let lengths = values.views().iter().map(|&view| length_of(view));
    let mut bytes = Vec::with_capacity(lengths.clone().sum::<usize>() + MAX_INLINE_VIEW_LEN as usize);
    for (row, &view) in values.views().iter().enumerate() {
        if length_of(view) <= MAX_INLINE_VIEW_LEN as usize {
            let end = bytes.len() + length_of(view);
            bytes.extend_from_slice(&view.to_le_bytes()[size_of::<u32>()..]);
            bytes.truncate(end);
        } else {
            bytes.extend_from_slice(values.value(row));
        }
    }
    LargeBinaryArray::new(OffsetBuffer::from_lengths(lengths), bytes.into(), values.nulls().cloned())
}

pub fn present_all(columns: &[ArrayRef], rows: usize, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let columns =
        columns.iter().zip(schema.fields()).map(|(values, field)| present(values, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(Arc::clone(schema), columns.collect::<Result<_, _>>()?, &options)
}

/// Gives a scanned column one of these types. Bytes of a string that are not UTF-8 become U+FFFD.
pub fn present(values: &ArrayRef, shown: &DataType) -> Result<ArrayRef, ArrowError> {
    let nulls = values.nulls().cloned();
    Ok(match (values.data_type(), shown) {
        (stored, _) if stored == shown => Arc::clone(values),
        (DataType::BinaryView, DataType::Utf8View) => {
            Arc::new(values.as_binary_view().clone().to_string_view().unwrap_or_else(|_| {
                values
                    .as_binary_view()
                    .iter()
                    .map(|bytes| bytes.map(String::from_utf8_lossy))
                    .collect::<StringViewArray>()
            }))
        }
        (DataType::BinaryView, DataType::LargeUtf8) => {
            match LargeStringArray::try_from_binary(gathered(values.as_binary_view())) {
                Ok(texts) => Arc::new(texts),
                Err(_) => cast(&present(values, &DataType::Utf8View)?, shown)?,
            }
        }
        (DataType::Decimal64(..), _) => {
            let wide = values.as_primitive::<Decimal64Type>().unary::<_, Decimal128Type>(i128::from);
            Arc::new(wide.with_data_type(shown.clone()))
        }
        (_, DataType::Struct(fields)) => {
            let parts = values
                .as_struct()
                .columns()
                .iter()
                .zip(fields)
                .map(|(part, field)| present(part, field.data_type()));
            Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                parts.collect::<Result<_, _>>()?,
                nulls,
                values.len(),
            )?)
        }
        (_, DataType::List(element)) => {
            let list = values.as_list::<i32>();
            let elements = present(list.values(), element.data_type())?;
            Arc::new(ListArray::try_new(Arc::clone(element), list.offsets().clone(), elements, nulls)?)
        }
        (_, DataType::Map(entry, _)) => {
            let map = values.as_map();
            let entries = present(&(Arc::new(map.entries().clone()) as _), entry.data_type())?;
            Arc::new(MapArray::try_new(
                Arc::clone(entry),
                map.offsets().clone(),
                entries.as_struct().clone(),
                nulls,
                false,
            )?)
        }
        _ => cast(values, shown)?,
    })
}
