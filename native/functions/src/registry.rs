//! Every function and accumulator, under the name by which the JVM's registration asks for it.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::DataType;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_expr_common::operator::Operator;
use datafusion_physical_expr::PhysicalExprRef;
use datafusion_physical_expr::expressions::{IsNullExpr, NotExpr};

use crate::accumulator::{self as accumulators, Accumulator};
use crate::call_site::CallSite;
use crate::expression::Overflow;
use crate::number::Arithmetic;
use crate::transform::{self, Period};
use crate::{doubt, pattern};

type Build = fn(&CallSite) -> Result<PhysicalExprRef>;

pub struct Function {
    name: &'static str,
    pub build: Build,
    /// Whether computing a row of integers costs less than picking it out.
    pub is_cheap: bool,
}

const fn plain(name: &'static str, build: Build) -> Function {
    Function { name, build, is_cheap: false }
}

const fn cheap(name: &'static str, build: Build) -> Function {
    Function { name, build, is_cheap: true }
}

const FUNCTIONS: &[Function] = &[
    cheap("equal", |call| call.binary(Operator::Eq)),
    cheap("null_safe_equal", |call| call.binary(Operator::IsNotDistinctFrom)),
    cheap("less", |call| call.binary(Operator::Lt)),
    cheap("less_or_equal", |call| call.binary(Operator::LtEq)),
    cheap("greater", |call| call.binary(Operator::Gt)),
    cheap("greater_or_equal", |call| call.binary(Operator::GtEq)),
    cheap("and", |call| call.binary(Operator::And)),
    cheap("or", |call| call.binary(Operator::Or)),
    cheap("not", |call| call.operands().map(|[operand]| Arc::new(NotExpr::new(operand)) as _)),
    cheap("is_null", |call| call.operands().map(|[operand]| Arc::new(IsNullExpr::new(operand)) as _)),
    plain("in", |call| call.in_list()),
    plain("case", |call| call.case()),
    plain("like", |call| call.like(false)),
    plain("like_with_wildcards", |call| call.like(true)),
    plain("length", |call| call.kernel(|[texts]| pattern::length(texts.as_binary_view()))),
    plain("add", |call| call.arithmetic(Arithmetic::Add)),
    plain("subtract", |call| call.arithmetic(Arithmetic::Subtract)),
    plain("multiply", |call| call.arithmetic(Arithmetic::Multiply)),
    plain("divide", |call| call.arithmetic(Arithmetic::Divide)),
    plain("remainder", |call| call.arithmetic(Arithmetic::Remainder)),
    plain("cast", |call| call.cast()),
    // A short decimal is carried as its digits already, and a date as its days.
    plain("carried", |call| call.operands().map(|[value]| value)),
    plain("seconds", |call| call.kernel(|[timestamps]| Ok(transform::seconds(timestamps)))),
    plain("not_null", |call| call.kernel(|[values]| doubt::unless_null(values))),
    plain("years", |call| call.kernel(|[values]| transform::periods(values, Period::Years))),
    plain("months", |call| call.kernel(|[values]| transform::periods(values, Period::Months))),
    plain("days", |call| call.kernel(|[values]| transform::periods(values, Period::Days))),
    plain("hours", |call| call.kernel(|[values]| transform::periods(values, Period::Hours))),
    plain("bucket", |call| call.transform(transform::bucket)),
    plain("truncate", |call| call.transform(transform::truncate)),
    plain("z_order", |call| call.z_order()),
    plain("normalise", |call| call.comparable().map(|[number]| number)),
];

/// Takes the carrier of the input, and the precision of a decimal result. `None` if it does not take that input.
type Start = fn(&DataType, u8) -> Option<Box<dyn Accumulator>>;

/// Each gives one column of the buffer of one of Spark's partial aggregates.
const ACCUMULATORS: &[(&str, Start)] = &[
    ("count", |_, _| Some(accumulators::count())),
    ("is_empty", |_, _| Some(accumulators::is_empty())),
    ("sum", |input, _| accumulators::sum(input, Overflow::Lenient)),
    ("ansi_sum", |input, _| accumulators::sum(input, Overflow::Ansi)),
    ("sum_from_zero", |input, _| accumulators::double_sum(input, true)),
    ("decimal_sum", |input, precision| accumulators::decimal_sum(input, precision, false)),
    ("hashed_decimal_sum", |input, precision| accumulators::decimal_sum(input, precision, true)),
    ("min", |input, _| accumulators::extreme(input, false)),
    ("max", |input, _| accumulators::extreme(input, true)),
];

pub fn function(name: &str) -> Result<&'static Function> {
    let found = FUNCTIONS.iter().find(|function| function.name == name);
    found.ok_or_else(|| internal_datafusion_err!("no function is named {name}"))
}

pub fn accumulator(name: &str, input: &DataType, precision: u8) -> Result<Box<dyn Accumulator>> {
    let found =
        ACCUMULATORS.iter().find(|(known, _)| *known == name).and_then(|(_, start)| start(input, precision));
    found.ok_or_else(|| internal_datafusion_err!("no accumulator named {name} takes {input}"))
}
