//! The functions that are put into a plan.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::compute::{CastOptions, cast, cast_with_options};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use datafusion::arrow::error::ArrowError;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

pub const CANONICAL: &str = "canonical";

/// Holds any integer.
pub const WIDE_INTEGER: DataType = DataType::Decimal128(20, 0);

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// `+`, `-` or `*` of two integers of one type.
    Checked(Operator),
    CheckedNegation,
    /// Fails on a decimal with more digits than its type has.
    WithinPrecision,
    /// A double with one zero and one NaN, so that Arrow's order of doubles is Spark's.
    Canonical,
    /// A long as `WIDE_INTEGER`, faster than a cast.
    Widened,
    /// A double as a long of the same order.
    Rank,
    /// Undoes `Rank`, or a widening, for a value that had this type.
    Restored(DataType),
}

impl Kernel {
    pub fn of<const COUNT: usize>(self, operands: [Expr; COUNT]) -> Expr {
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(&operands);
        let function =
            Function { kernel: self, signature: Signature::any(COUNT, Volatility::Immutable), digest };
        ScalarUDF::from(function).call(operands.into())
    }

    fn apply(&self, operands: &[ArrayRef]) -> Result<ArrayRef, ArrowError> {
        let first = &operands[0];
        let overflow = |ty| ArrowError::ArithmeticOverflow(format!("a result does not fit in {ty}"));
        match self {
            Self::Checked(Operator::Plus) => numeric::add(first, &operands[1]),
            Self::Checked(Operator::Minus) => numeric::sub(first, &operands[1]),
            Self::Checked(_) => numeric::mul(first, &operands[1]),
            Self::CheckedNegation => numeric::neg(first),
            Self::WithinPrecision => {
                let decimals = first.as_primitive::<Decimal128Type>();
                decimals
                    .validate_decimal_precision(decimals.precision())
                    .map_err(|_| overflow(first.data_type()))?;
                Ok(Arc::clone(first))
            }
            Self::Canonical => {
                let doubles = cast(first, &DataType::Float64)?;
                let canonical = doubles
                    .as_primitive::<Float64Type>()
                    .unary::<_, Float64Type>(|value| one_nan(value) + 0.0);
                cast(&canonical, first.data_type())
            }
            Self::Widened => {
                let wide = first.as_primitive::<Int64Type>().unary::<_, Decimal128Type>(i128::from);
                Ok(Arc::new(wide.with_data_type(WIDE_INTEGER)))
            }
            Self::Rank => {
                let rank = |value: f64| flip_if_negative(one_nan(value).to_bits().cast_signed());
                Ok(Arc::new(first.as_primitive::<Float64Type>().unary::<_, Int64Type>(rank)))
            }
            Self::Restored(ty) if ty.is_floating() => {
                let value = |rank: i64| f64::from_bits(flip_if_negative(rank).cast_unsigned());
                cast(&first.as_primitive::<Int64Type>().unary::<_, Float64Type>(value), ty)
            }
            Self::Restored(ty) => {
                cast_with_options(first, ty, &CastOptions { safe: false, ..CastOptions::default() })
                    .map_err(|_| overflow(ty))
            }
        }
    }
}

fn one_nan(value: f64) -> f64 {
    if value.is_nan() { f64::NAN.abs() } else { value }
}

/// The bits of negative doubles run the wrong way.
fn flip_if_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Function {
    kernel: Kernel,
    signature: Signature,
    /// Of the operands that it was made with.
    digest: u64,
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        match self.kernel {
            Kernel::Checked(Operator::Plus) => "checked_add",
            Kernel::Checked(Operator::Minus) => "checked_subtract",
            Kernel::Checked(_) => "checked_multiply",
            Kernel::CheckedNegation => "checked_negate",
            Kernel::WithinPrecision => "within_precision",
            Kernel::Canonical => CANONICAL,
            Kernel::Widened => "widened",
            Kernel::Rank => "rank_of",
            Kernel::Restored(_) => "restored",
        }
    }

    /// DataFusion names every operand of every call to learn a type. With names that spell out their operands, a
    /// sum of a thousand columns would take hours to plan.
    fn schema_name(&self, _: &[Expr]) -> Result<String> {
        Ok(format!("{}#{:x}", self.name(), self.digest))
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, operands: &[DataType]) -> Result<DataType> {
        Ok(match &self.kernel {
            Kernel::Widened => WIDE_INTEGER,
            Kernel::Rank => DataType::Int64,
            Kernel::Restored(ty) => ty.clone(),
            _ => operands[0].clone(),
        })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let operands: Vec<_> =
            call.args.iter().map(|operand| operand.to_array(call.number_rows)).collect::<Result<_>>()?;
        Ok(ColumnarValue::Array(self.kernel.apply(&operands)?))
    }
}
