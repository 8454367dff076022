//! Every function and accumulator, under the name by which the JVM's registration asks for it.

use std::sync::Arc;

use arrow::datatypes::DataType;
use chrono::Datelike;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_expr_common::operator::Operator;
use datafusion_physical_expr::expressions::{IsNullExpr, NotExpr};

use crate::accumulator::{self as accumulators, Accumulator};
use crate::call_site::{Built, CallSite};
use crate::choice::{Choice, chosen};
use crate::expression::{Call, Overflow};
use crate::nested::{collections, json, variant};
use crate::number::Arithmetic;
use crate::text::{case, digest, edit, parse, print, regex};
use crate::time::{dates, timestamps};
use crate::transform::{self, Period};
use crate::{doubt, hash, key_set, math, merging, pattern};

type Build = fn(&CallSite) -> Built;
/// How long the strings that a function makes can be: so many times its operands' strings, and so many bytes more.
type Growth = fn(&Call) -> (usize, usize);

pub struct Function {
    name: &'static str,
    pub build: Build,
    /// Whether computing a row of integers costs less than picking it out.
    pub is_cheap: bool,
    pub growth: Growth,
}

const fn plain(name: &'static str, build: Build) -> Function {
    Function { name, build, is_cheap: false, growth: |_| (1, 0) }
}

const fn cheap(name: &'static str, build: Build) -> Function {
    Function { is_cheap: true, ..plain(name, build) }
}

const fn growing(name: &'static str, build: Build, growth: Growth) -> Function {
    Function { growth, ..plain(name, build) }
}

/// One letter can have three as its other case.
const CHANGED_CASE: Growth = |_| (3, 0);
const PADDED: Growth = |call| (1, char::MAX_LEN_UTF8 * call.literal_size(0));
const DIGEST: Growth = |_| (0, digest::MOST_BYTES);

const FUNCTIONS: &[Function] = &[
    cheap("equal", |call| call.binary(Operator::Eq)),
    cheap("null_safe_equal", |call| call.binary(Operator::IsNotDistinctFrom)),
    cheap("less", |call| call.binary(Operator::Lt)),
    cheap("less_or_equal", |call| call.binary(Operator::LtEq)),
    cheap("greater", |call| call.binary(Operator::Gt)),
    cheap("greater_or_equal", |call| call.binary(Operator::GtEq)),
    cheap("and", |call| call.chain(Operator::And)),
    cheap("or", |call| call.chain(Operator::Or)),
    cheap("not", |call| call.operands().map(|[operand]| Arc::new(NotExpr::new(operand)) as _)),
    cheap("is_null", |call| call.operands().map(|[operand]| Arc::new(IsNullExpr::new(operand)) as _)),
    plain("in", |call| call.in_list()),
    cheap("in_key_set", key_set::in_key_set),
    plain("might_contain", key_set::might_contain),
    plain("case", |call| call.case()),
    plain("like", |call| call.like(false)),
    plain("like_with_wildcards", |call| call.like(true)),
    plain("length", |call| call.kernel(|[texts]| pattern::length(texts))),
    plain("add", |call| call.arithmetic(Arithmetic::Add)),
    plain("subtract", |call| call.arithmetic(Arithmetic::Subtract)),
    plain("multiply", |call| call.arithmetic(Arithmetic::Multiply)),
    plain("divide", |call| call.arithmetic(Arithmetic::Divide)),
    plain("remainder", |call| call.arithmetic(Arithmetic::Remainder)),
    plain("pmod", |call| call.arithmetic(Arithmetic::PositiveRemainder)),
    plain("abs", math::abs),
    plain("round", math::round),
    plain("floor", |call| math::whole(call, -1)),
    plain("ceil", |call| math::whole(call, 1)),
    plain("greatest", |call| math::extreme(call, true)),
    plain("least", |call| math::extreme(call, false)),
    plain("hash", hash::hash),
    plain("xxhash64", hash::xxhash64),
    plain("cast", |call| call.cast()),
    plain("parse", parse::cast),
    growing("print_number", print::number, |_| (0, print::NUMBER_BYTES)),
    growing("print_timestamp", print::timestamp, |call| (0, 3 * call.literal_size(1))),
    plain("substring", edit::substring),
    plain("concat", edit::concat),
    growing("concat_ws", edit::concat_ws, |call| (1, call.operands.len() * call.literal_size(0))),
    growing("lower", case::lower, CHANGED_CASE),
    growing("upper", case::upper, CHANGED_CASE),
    plain("trim", |call| edit::trim(call, true, true)),
    plain("ltrim", |call| edit::trim(call, true, false)),
    plain("rtrim", |call| edit::trim(call, false, true)),
    growing("lpad", |call| edit::pad(call, true), PADDED),
    growing("rpad", |call| edit::pad(call, false), PADDED),
    growing("replace", edit::replace, |call| {
        (call.literal_size(1).div_ceil(call.literal_size(0).max(1)).max(1), 0)
    }),
    plain("instr", edit::instr),
    plain("split_part", edit::split_part),
    growing("md5", digest::hexadecimal::<md5::Md5>, DIGEST),
    growing("sha2", digest::sha2, DIGEST),
    plain("rlike", regex::rlike),
    plain("regexp_extract", regex::extract),
    plain("year", |call| dates::field(call, |date| date.year())),
    plain("quarter", |call| dates::field(call, |date| date.quarter() as i32)),
    plain("month", |call| dates::field(call, |date| date.month() as i32)),
    plain("day", |call| dates::field(call, |date| date.day() as i32)),
    plain("dayofweek", |call| dates::field(call, |date| date.weekday().number_from_sunday() as i32)),
    plain("weekday", |call| dates::field(call, |date| date.weekday().num_days_from_monday() as i32)),
    plain("dayofyear", |call| dates::field(call, |date| date.ordinal() as i32)),
    plain("weekofyear", |call| dates::field(call, |date| date.iso_week().week() as i32)),
    plain("last_day", dates::last_day),
    plain("start_of_week", dates::start_of_week),
    plain("start_of_period", dates::start_of_period),
    plain("add_months", dates::add_months),
    plain("hour", timestamps::clock_field::<3600>),
    plain("minute", timestamps::clock_field::<60>),
    plain("second", timestamps::clock_field::<1>),
    plain("to_date", timestamps::to_date),
    plain("start_of_day", timestamps::start_of_day),
    plain("to_local", timestamps::to_local),
    plain("to_instant", timestamps::to_instant),
    plain("truncate_timestamp", timestamps::truncate),
    plain("add_interval", timestamps::add_interval),
    plain("unix_seconds", timestamps::unix_seconds),
    plain("size", collections::size),
    plain("element_at", collections::element_at),
    plain("item", collections::item),
    plain("map_value", collections::map_value),
    plain("array_contains", collections::contains),
    growing("get_json_object", json::get, |_| (1, print::NUMBER_BYTES)),
    growing("variant_get", variant::get, |_| (1, print::NUMBER_BYTES)),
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
    growing(
        "z_order",
        |call| call.z_order(),
        |call| (0, (0..call.literals.len()).map(|place| call.literal_size(place)).sum()),
    ),
    plain("normalise", |call| call.comparable().map(|[number]| number)),
];

/// Takes the carriers of one input or more, and the precision of a decimal result. `None` if it does not take them.
type Start = fn(&[DataType], u8) -> Option<Box<dyn Accumulator>>;

/// Each gives one column of the buffer of one of Spark's partial aggregates.
const ACCUMULATORS: &[(&str, Start)] = &[
    ("count", |_, _| Some(accumulators::count())),
    ("count_as_double", |_, _| Some(accumulators::count_as_double())),
    ("is_empty", |_, _| Some(accumulators::emptiness::<true>())),
    ("has_any", |_, _| Some(accumulators::emptiness::<false>())),
    ("sum", |inputs, _| accumulators::sum(&inputs[0], Overflow::Lenient)),
    ("ansi_sum", |inputs, _| accumulators::sum(&inputs[0], Overflow::Ansi)),
    ("sum_from_zero", |inputs, _| accumulators::double_sum(&inputs[0], true)),
    ("decimal_sum", |inputs, precision| accumulators::decimal_sum(&inputs[0], precision, false)),
    ("hashed_decimal_sum", |inputs, precision| accumulators::decimal_sum(&inputs[0], precision, true)),
    ("mean", |inputs, _| accumulators::moment(&inputs[0], |moments| moments.mean)),
    ("squared_distances", |inputs, _| accumulators::moment(&inputs[0], |moments| moments.squared_distances)),
    ("merged_decimal_sum", |inputs, precision| {
        accumulators::decimal_sum(&inputs[0], precision, false).map(merging::null_with_any)
    }),
    ("merged_hashed_decimal_sum", |inputs, precision| {
        accumulators::decimal_sum(&inputs[0], precision, true).map(merging::null_with_any)
    }),
    ("merged_mean", |inputs, _| merging::moment(inputs, |moments| moments.mean)),
    ("merged_squared_distances", |inputs, _| merging::moment(inputs, |moments| moments.squared_distances)),
    ("min", |inputs, _| accumulators::extreme(&inputs[0], false)),
    ("max", |inputs, _| accumulators::extreme(&inputs[0], true)),
    ("first", |inputs, _| chosen(inputs, Choice::First)),
    ("last", |inputs, _| chosen(inputs, Choice::Last)),
    ("min_by", |inputs, _| chosen(inputs, Choice::Least)),
    ("max_by", |inputs, _| chosen(inputs, Choice::Greatest)),
];

pub fn function(name: &str) -> Result<&'static Function> {
    let found = FUNCTIONS.iter().find(|function| function.name == name);
    found.ok_or_else(|| internal_datafusion_err!("no function is named {name}"))
}

pub fn accumulator(name: &str, inputs: &[DataType], precision: u8) -> Result<Box<dyn Accumulator>> {
    let known = ACCUMULATORS.iter().find(|(known, _)| *known == name && !inputs.is_empty());
    let found = known.and_then(|(_, start)| start(inputs, precision));
    found.ok_or_else(|| internal_datafusion_err!("no accumulator named {name} takes {inputs:?}"))
}
