//! Spark's own functions, where DataFusion's would answer otherwise.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Schema};
use datafusion_common::{DataFusionError, Result, ScalarValue};
use datafusion_expr_common::columnar_value::ColumnarValue;
use datafusion_physical_expr::PhysicalExpr;

use crate::cast::Number;
use crate::expr::{Arithmetic, Overflow, Pattern};
use crate::{arithmetic, cast, pattern};

/// Ends the evaluation of a batch, which then goes to Spark.
pub fn doubt() -> DataFusionError {
    DataFusionError::Execution("a row is left to Spark".into())
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Arithmetic { op: Arithmetic, operands: [Number; 2], result: Number, overflow: Overflow },
    Cast { from: Number, to: Number, overflow: Overflow },
    Like(Pattern),
    Length,
    Normalise,
}

impl Function {
    fn apply(&self, values: &[ArrayRef]) -> Result<ArrayRef> {
        match *self {
            Self::Arithmetic { op, operands, result, overflow } => {
                arithmetic::apply(op, [&values[0], &values[1]], operands, result, overflow)
            }
            Self::Cast { from, to, overflow } => cast::apply(&values[0], from, to, overflow),
            Self::Like(ref pattern) => pattern::like(values[0].as_binary_view(), pattern),
            Self::Length => pattern::length(values[0].as_binary_view()),
            Self::Normalise => Ok(cast::normalise(&values[0])),
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    function: Function,
    operands: Vec<Arc<dyn PhysicalExpr>>,
    result: DataType,
}

impl Kernel {
    pub fn call(
        function: Function,
        operands: Vec<Arc<dyn PhysicalExpr>>,
        result: DataType,
    ) -> Arc<dyn PhysicalExpr> {
        Arc::new(Self { function, operands, result })
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.function)
    }
}

impl PhysicalExpr for Kernel {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(self.result.clone())
    }

    fn nullable(&self, _: &Schema) -> Result<bool> {
        Ok(true)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let values: Vec<_> =
            self.operands.iter().map(|operand| operand.evaluate(batch)).collect::<Result<_>>()?;
        let result = self.function.apply(&ColumnarValue::values_to_arrays(&values)?)?;
        Ok(match values.iter().all(|value| matches!(value, ColumnarValue::Scalar(_))) {
            true => ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?),
            false => ColumnarValue::Array(result),
        })
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        self.operands.iter().collect()
    }

    fn with_new_children(
        self: Arc<Self>,
        operands: Vec<Arc<dyn PhysicalExpr>>,
    ) -> Result<Arc<dyn PhysicalExpr>> {
        Ok(Self::call(self.function.clone(), operands, self.result.clone()))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
