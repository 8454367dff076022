//! A function of ours as one of DataFusion's expressions.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::{array, fmt};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Schema};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr_common::columnar_value::ColumnarValue;
use datafusion_physical_expr::{PhysicalExpr, PhysicalExprRef};

type Apply = dyn Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync;

#[derive(Clone)]
pub struct Kernel {
    name: String,
    apply: Arc<Apply>,
    operands: Vec<PhysicalExprRef>,
    result: DataType,
}

impl Kernel {
    pub fn call<const COUNT: usize>(
        name: &str,
        operands: [PhysicalExprRef; COUNT],
        result: DataType,
        apply: impl Fn([&ArrayRef; COUNT]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> PhysicalExprRef {
        Self::variadic(name, operands.into(), result, move |values| {
            apply(array::from_fn(|index| &values[index]))
        })
    }

    pub fn variadic(
        name: &str,
        operands: Vec<PhysicalExprRef>,
        result: DataType,
        apply: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> PhysicalExprRef {
        Arc::new(Self { name: name.to_owned(), apply: Arc::new(apply), operands, result })
    }
}

/// Two kernels of one name may differ in what their functions have captured.
impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.apply, &other.apply) && self.operands == other.operands
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, &self.operands).hash(state);
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.name, self.operands)
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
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
        let result = (self.apply)(&ColumnarValue::values_to_arrays(&values)?)?;
        Ok(match values.iter().all(|value| matches!(value, ColumnarValue::Scalar(_))) {
            true => ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?),
            false => ColumnarValue::Array(result),
        })
    }

    fn children(&self) -> Vec<&PhysicalExprRef> {
        self.operands.iter().collect()
    }

    fn with_new_children(self: Arc<Self>, operands: Vec<PhysicalExprRef>) -> Result<PhysicalExprRef> {
        Ok(Arc::new(Self { operands, ..Self::clone(&self) }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
