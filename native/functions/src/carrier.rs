//! The Arrow type that carries each of Spark's types through an expression.
//!
//! Dates, timestamps and decimals are computed on as the integers that they are stored as. Spark has given
//! both sides of each comparison one type, and reads the results by their layout alone.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, make_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::DataType;
use datafusion_common::{DataFusionError, Result};
use icekeel_model::{DECIMAL64_DIGITS, Literal, Type, literal_array};

use crate::decimal::WIDE;

/// Of a type that is only ever tested for null, no more than that is kept.
pub fn carrier(ty: &Type) -> DataType {
    match ty {
        Type::Int | Type::Date => DataType::Int32,
        Type::Long | Type::Timestamp { .. } | Type::Decimal { precision: ..=DECIMAL64_DIGITS, .. } => {
            DataType::Int64
        }
        Type::Decimal { .. } => WIDE,
        Type::Float | Type::Double | Type::String | Type::Uuid | Type::Binary => ty.to_arrow(),
        Type::List(_) | Type::Map(..) | Type::Variant => ty.to_arrow(),
        _ => DataType::Boolean,
    }
}

pub fn carry(values: &ArrayRef, carrier: &DataType, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    if values.data_type() == carrier && values.nulls() == nulls.as_ref() {
        return Ok(Arc::clone(values));
    }
    if carrier == &DataType::Boolean && values.data_type() != carrier {
        return Ok(Arc::new(BooleanArray::new(BooleanBuffer::new_unset(values.len()), nulls)));
    }
    Ok(make_array(values.to_data().into_builder().data_type(carrier.clone()).nulls(nulls).build()?))
}

/// Takes values in the layout of `ty`.
pub fn carried(values: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    carry(values, &carrier(ty), values.logical_nulls())
}

/// Gives values in their carrier the layout of `ty`.
pub fn uncarried(values: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    carry(values, &ty.to_arrow(), values.nulls().cloned())
}

pub fn constants(values: &[&Literal], ty: &Type) -> Result<ArrayRef> {
    carried(&literal_array(values, ty).map_err(|error| DataFusionError::External(error.into()))?, ty)
}
