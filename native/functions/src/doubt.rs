//! How a kernel says that a row might raise one of Spark's errors.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use datafusion_common::{DataFusionError, Result};

use crate::expression::Overflow;

/// Ends the evaluation of a batch, which then goes to Spark.
pub fn doubt() -> DataFusionError {
    DataFusionError::Execution("a row is left to Spark".into())
}

pub fn unless_null(values: &ArrayRef) -> Result<ArrayRef> {
    if values.null_count() > 0 { Err(doubt()) } else { Ok(values.clone()) }
}

/// Applies a function that gives `None` where it is in doubt.
pub fn certain<I: ArrowPrimitiveType, O: ArrowPrimitiveType>(
    values: &ArrayRef,
    apply: impl Fn(I::Native) -> Option<O::Native>,
) -> Result<ArrayRef> {
    let results = values.as_primitive::<I>().values().iter().map(|&value| apply(value));
    Ok(Arc::new(fallible::<O>(results, values.nulls().cloned(), Overflow::Ansi)?))
}

/// Builds a column from each row's value, where `None` is Spark's null or error. What lies under `nulls`
/// is arbitrary, and cannot fail.
pub fn fallible<T: ArrowPrimitiveType>(
    values: impl Iterator<Item = Option<T::Native>> + Clone,
    nulls: Option<NullBuffer>,
    overflow: Overflow,
) -> Result<PrimitiveArray<T>> {
    let mut is_sound = true;
    let results: Vec<T::Native> =
        values.clone().inspect(|value| is_sound &= value.is_some()).map(Option::unwrap_or_default).collect();
    if is_sound {
        return Ok(PrimitiveArray::new(results.into(), nulls));
    }
    let sound = NullBuffer::new(values.map(|value| value.is_some()).collect::<BooleanBuffer>());
    let results = PrimitiveArray::new(results.into(), NullBuffer::union(nulls.as_ref(), Some(&sound)));
    if overflow == Overflow::Ansi && results.null_count() > nulls.map_or(0, |nulls| nulls.null_count()) {
        return Err(doubt());
    }
    Ok(results)
}
