//! Rewrites one expression, whose operands have been rewritten already.

use std::mem::take;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType};
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::logical_expr::{Between, BinaryExpr, Case, Expr, ExprSchemable, Operator, Subquery, cast};

use super::kernel::{Kernel, WIDE_INTEGER};
use super::project;

/// Their arguments are brought to one type.
const BLENDING: [&str; 6] = ["coalesce", "greatest", "least", "make_array", "nullif", "nvl"];

/// A sum of decimals has ten digits more than they have.
const WIDEST_SUMMAND: u8 = DECIMAL128_MAX_PRECISION - 10;

/// Arrow rounds a decimal of more digits twice on its way to a double.
const DIGITS_OF_DOUBLE: u8 = 15;

pub fn rewrite(mut expression: Expr, schema: &DFSchema) -> Result<Expr> {
    use Operator::*;
    match &mut expression {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom => {
                compare(vec![left, right], schema)?
            }
            Plus | Minus | Multiply | Divide | Modulo => {
                blend(vec![left, right], schema)?;
                return checked(expression, schema);
            }
            _ => {}
        },
        Expr::Negative(operand) if operand.get_type(schema)?.is_signed_integer() => {
            return Ok(Kernel::CheckedNegation.of([take(operand)]));
        }
        Expr::Between(Between { expr, low, high, .. }) => compare(vec![expr, low, high], schema)?,
        Expr::InList(list) => compare(list.list.iter_mut().chain([&mut *list.expr]).collect(), schema)?,
        Expr::Case(Case { expr, when_then_expr, else_expr }) => {
            let (mut tests, mut values): (Vec<_>, Vec<_>) =
                when_then_expr.iter_mut().map(|(test, value)| (&mut **test, &mut **value)).unzip();
            tests.extend(expr.as_deref_mut());
            values.extend(else_expr.as_deref_mut());
            compare(tests, schema)?;
            blend(values, schema)?;
        }
        Expr::ScalarFunction(call) if BLENDING.contains(&call.name()) => {
            blend(call.args.iter_mut().collect(), schema)?;
        }
        Expr::ScalarFunction(call) if call.name() == "nvl2" => {
            blend(call.args.iter_mut().skip(1).collect(), schema)?
        }
        Expr::InSubquery(test) => compare_with_rows(&mut test.expr, &mut test.subquery, schema)?,
        Expr::SetComparison(test) => compare_with_rows(&mut test.expr, &mut test.subquery, schema)?,
        _ => {}
    }
    Ok(expression)
}

pub fn canonical(expression: Expr, schema: &DFSchema) -> Result<Expr> {
    Ok(if expression.get_type(schema)?.is_floating() {
        Kernel::Canonical.of([expression])
    } else {
        expression
    })
}

/// Whether numbers of these types meet as doubles.
pub fn meet_as_doubles(types: &[DataType]) -> bool {
    types.iter().any(DataType::is_floating) && types.iter().any(|ty| ty.is_numeric() && !ty.is_floating())
}

pub fn as_double(number: Expr, ty: &DataType) -> Expr {
    match digits(ty) {
        Some((whole, fraction)) if ty.is_decimal() && whole + fraction > DIGITS_OF_DOUBLE.into() => {
            cast(cast(number, DataType::Utf8), DataType::Float64)
        }
        _ if ty.is_numeric() && *ty != DataType::Float64 => cast(number, DataType::Float64),
        _ => number,
    }
}

/// How many an exact number can have before its point, and after it.
fn digits(ty: &DataType) -> Option<(i16, i16)> {
    match *ty {
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) => {
            Some((i16::from(precision) - i16::from(scale), scale.max(0).into()))
        }
        _ if ty.is_integer() => digits(&WIDE_INTEGER),
        _ => None,
    }
}

fn types_of(operands: &[&mut Expr], schema: &DFSchema) -> Result<Vec<DataType>> {
    operands.iter().map(|operand| operand.get_type(schema)).collect()
}

/// DataFusion would turn a float into a decimal.
fn blend(operands: Vec<&mut Expr>, schema: &DFSchema) -> Result<()> {
    let types = types_of(&operands, schema)?;
    if meet_as_doubles(&types) {
        for (operand, ty) in operands.into_iter().zip(&types) {
            *operand = as_double(take(operand), ty);
        }
    }
    Ok(())
}

fn compare(operands: Vec<&mut Expr>, schema: &DFSchema) -> Result<()> {
    let types = types_of(&operands, schema)?;
    let comparable = comparing(&types);
    for (operand, ty) in operands.into_iter().zip(&types) {
        *operand = comparable(take(operand), ty);
    }
    Ok(())
}

fn compare_with_rows(operand: &mut Expr, rows: &mut Subquery, schema: &DFSchema) -> Result<()> {
    let [column] = &rows.subquery.schema().fields()[..] else { return Ok(()) };
    let types = [operand.get_type(schema)?, column.data_type().clone()];
    let comparable = comparing(&types);
    *operand = comparable(take(operand), &types[0]);
    rows.subquery = project(Arc::clone(&rows.subquery), |_, column| Ok(comparable(column, &types[1])))?;
    Ok(())
}

/// Returns what prepares a value, given its type, for a comparison among values of these `types`.
pub fn comparing(types: &[DataType]) -> impl Fn(Expr, &DataType) -> Expr + use<> {
    let (has_float, is_mixed) = (types.iter().any(DataType::is_floating), meet_as_doubles(types));
    let (whole, fraction) = types
        .iter()
        .filter_map(digits)
        .fold((0, 0), |most, digits| (most.0.max(digits.0), most.1.max(digits.1)));
    move |value, ty| match value {
        other if !ty.is_numeric() => other,
        number if is_mixed => Kernel::Canonical.of([as_double(number, ty)]),
        float if has_float => Kernel::Canonical.of([float]),
        // DataFusion would stop at 38 digits, and fail on the values that need more.
        exact if whole + fraction > DECIMAL128_MAX_PRECISION.into() => {
            cast(exact, DataType::Decimal256(DECIMAL256_MAX_PRECISION, fraction as i8))
        }
        exact => exact,
    }
}

fn checked(arithmetic: Expr, schema: &DFSchema) -> Result<Expr> {
    let ty = arithmetic.get_type(schema)?;
    Ok(match arithmetic {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
            right,
        }) if ty.is_integer()
            && !left.get_type(schema)?.is_temporal()
            && !right.get_type(schema)?.is_temporal() =>
        {
            Kernel::Checked(op).of([left.cast_to(&ty, schema)?, right.cast_to(&ty, schema)?])
        }
        full if matches!(ty, DataType::Decimal128(DECIMAL128_MAX_PRECISION, _)) => {
            Kernel::WithinPrecision.of([full])
        }
        other => other,
    })
}

/// DataFusion's sums wrap around, and its extremes depend on where a NaN comes. This may change the result's type.
pub fn guard_aggregate(mut whole: Expr, schema: &DFSchema) -> Result<Expr> {
    let (name, is_distinct, arguments) = match &mut whole {
        Expr::AggregateFunction(call) => (call.func.name(), call.params.distinct, &mut call.params.args),
        Expr::WindowFunction(call) => (call.fun.name(), call.params.distinct, &mut call.params.args),
        _ => return Ok(whole),
    };
    let [argument] = &mut arguments[..] else { return Ok(whole) };
    let (ty, value) = (argument.get_type(schema)?, take(argument));
    *argument = match (name, &ty) {
        ("sum", _) if ty.is_signed_integer() => {
            Kernel::Widened.of([value.cast_to(&DataType::Int64, schema)?])
        }
        ("sum", _) if ty.is_integer() => cast(value, WIDE_INTEGER),
        ("sum" | "avg", &DataType::Decimal128(precision, scale)) if precision > WIDEST_SUMMAND => {
            cast(value, DataType::Decimal256(precision, scale))
        }
        ("min" | "max", _) if ty.is_floating() => Kernel::Rank.of([as_double(value, &ty)]),
        _ if is_distinct => canonical(value, schema)?,
        _ => value,
    };
    Ok(whole)
}
