//! An Arrow array by the layout that Spark gives its values.

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrayRef, BinaryViewArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType;
use icekeel_error::{Error, Result};

pub struct Column {
    pub values: Values,
    /// Only if there are any.
    pub nulls: Option<NullBuffer>,
}

pub enum Values {
    Null,
    Flags(BooleanBuffer),
    Four(ScalarBuffer<u32>),
    Eight(ScalarBuffer<u64>),
    /// Decimals of more than 18 digits.
    Wide(ScalarBuffer<i128>),
    Bytes(BinaryViewArray),
    Struct(Vec<Column>),
    List(OffsetBuffer<i32>, Box<Column>),
    Map(OffsetBuffer<i32>, Box<[Column; 2]>),
}

fn bits<T: ArrowNativeType>(array: &ArrayRef) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

impl Column {
    pub fn new(array: &ArrayRef) -> Result<Self> {
        let values = match (array.data_type(), array.data_type().primitive_width()) {
            (DataType::Null, _) => Values::Null,
            (DataType::Boolean, _) => Values::Flags(array.as_boolean().values().clone()),
            (_, Some(4)) => Values::Four(bits(array)),
            (_, Some(8)) => Values::Eight(bits(array)),
            (DataType::Decimal128(..), _) => {
                Values::Wide(array.as_primitive::<Decimal128Type>().values().clone())
            }
            (DataType::BinaryView, _) => Values::Bytes(array.as_binary_view().clone()),
            (DataType::Struct(_), _) => {
                Values::Struct(array.as_struct().columns().iter().map(Self::new).collect::<Result<_>>()?)
            }
            (DataType::List(_), _) => {
                let list = array.as_list();
                Values::List(list.offsets().clone(), Self::new(list.values())?.into())
            }
            (DataType::Map(..), _) => {
                let map = array.as_map();
                Values::Map(map.offsets().clone(), [Self::new(map.keys())?, Self::new(map.values())?].into())
            }
            (other, _) => return Err(Error::internal(format!("Spark's rows have no layout for {other}"))),
        };
        Ok(Self { values, nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0) })
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Whether a value fits in its own place.
    #[inline]
    pub fn is_fixed(&self) -> bool {
        matches!(self.values, Values::Null | Values::Flags(_) | Values::Four(_) | Values::Eight(_))
    }

    /// Of a place in an array.
    pub fn width(&self) -> usize {
        match self.values {
            Values::Flags(_) => 1,
            Values::Four(_) => 4,
            _ => 8,
        }
    }

    /// Of a fixed value.
    #[inline]
    pub fn word(&self, row: usize) -> u64 {
        match &self.values {
            Values::Flags(flags) => flags.value(row).into(),
            Values::Four(values) => values[row].into(),
            Values::Eight(values) => values[row],
            _ => 0,
        }
    }
}
