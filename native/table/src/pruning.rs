//! Turns a filter of rows into one of partitions, which passes every partition that could hold a matching row.

use arrow::temporal_conversions::date32_to_datetime;
use chrono::Datelike;
use icekeel_model::{Literal, Type};
use icekeel_scan::{Comparison, Predicate, Summary};
use icekeel_write::{bucket, shortest_bytes};

use crate::column::Column;
use crate::partition::{PartitionField, Spec, Transform};

const HOUR_MICROS: i64 = 3_600_000_000;

/// The field ids of the result's leaves are places in the spec.
pub fn project(rows: &Predicate, spec: &Spec) -> Predicate {
    let each = |operands: &[Predicate]| operands.iter().map(|operand| project(operand, spec)).collect();
    match rows {
        Predicate::Unknown => Predicate::Unknown,
        Predicate::And(operands) => Predicate::And(each(operands)),
        Predicate::Or(operands) => Predicate::Or(each(operands)),
        Predicate::Leaf { field_id, op, literals } => {
            let tests = spec.fields.iter().zip(0..).filter_map(|(field, place)| {
                let source = field.source.as_ref().filter(|source| source.id == *field_id)?;
                project_leaf(field, source, place, *op, literals)
            });
            Predicate::And(tests.collect())
        }
    }
}

/// What one file's partition value says. `None` is a value that its manifest lacks.
pub fn summary_of(value: Option<&Literal>) -> Summary {
    match value {
        None => Summary::default(),
        Some(Literal::Null) => Summary { has_only_nulls: true, ..Summary::default() },
        Some(value) => Summary {
            has_no_null: true,
            has_only_nulls: false,
            bounds: Some((ordered(value), ordered(value))),
        },
    }
}

/// Summaries do not compare flags.
fn ordered(value: &Literal) -> Literal {
    if let Literal::Boolean(flag) = *value { Literal::Integer(flag.into()) } else { value.clone() }
}

fn project_leaf(
    field: &PartitionField,
    source: &Column,
    place: i32,
    op: Comparison,
    values: &[Literal],
) -> Option<Predicate> {
    let leaf = |op, literals| Predicate::Leaf { field_id: place, op, literals };
    let all =
        |apply: &dyn Fn(&Literal) -> Option<Literal>| values.iter().map(apply).collect::<Option<Vec<_>>>();
    // A strict bound on whole numbers is a weak one on their neighbours, which may lie in the next partition.
    let (weak, step) = match op {
        Comparison::Lt => (Comparison::LtEq, -1),
        Comparison::Gt => (Comparison::GtEq, 1),
        other => (other, 0),
    };
    let nearest = |value: &Literal| match *value {
        Literal::Integer(number) => Literal::Integer(number.saturating_add(step)),
        Literal::Decimal(digits) => Literal::Decimal(digits.saturating_add(step.into())),
        _ => value.clone(),
    };
    Some(match (field.transform, op) {
        (Transform::Void | Transform::Unknown, _) => return None,
        (_, Comparison::IsNull | Comparison::NotNull) => leaf(op, Vec::new()),
        (Transform::Identity, _) => leaf(op, values.iter().map(ordered).collect()),
        (Transform::Bucket(count), Comparison::In) => {
            leaf(op, all(&|value| bucket_of(value, source, count))?)
        }
        (Transform::Bucket(_), _) => return None,
        (Transform::Truncate(width), _) => {
            let test = leaf(weak, all(&|value| truncated(&nearest(value), source, width))?);
            Predicate::Or(vec![test, leaf(Comparison::In, wrapped_around(source, width))])
        }
        (period, _) => {
            let periods = values.iter().map(|value| period_of(&nearest(value), source, period));
            let candidates = periods.collect::<Option<Vec<_>>>()?.into_iter().flat_map(|period| {
                // Before 1970, old writers were one period late, and Java is still so for some instants.
                let slack = i64::from(
                    period <= 0 && values.iter().any(|value| matches!(value, Literal::Integer(..=0))),
                );
                period - slack..=period + slack
            });
            leaf(weak, candidates.map(Literal::Integer).collect())
        }
    })
}

fn micros_of(number: i64, source: &Column) -> i64 {
    if source.kind.ends_with("_ns") { number.div_euclid(1000) } else { number }
}

fn bucket_of(value: &Literal, source: &Column, count: u32) -> Option<Literal> {
    let number = match value {
        Literal::Integer(number) => bucket(&micros_of(*number, source).to_le_bytes(), count),
        Literal::Decimal(digits) => bucket(shortest_bytes(&digits.to_be_bytes()), count),
        Literal::Binary(text) if source.kind == "uuid" => {
            bucket(uuid::Uuid::try_parse_ascii(text).ok()?.as_bytes(), count)
        }
        Literal::Binary(bytes) => bucket(bytes, count),
        _ => return None,
    };
    Some(Literal::Integer(number.into()))
}

fn truncated(value: &Literal, source: &Column, width: u32) -> Option<Literal> {
    Some(match value {
        // Past this, Java's arithmetic on an `int` overflows.
        Literal::Integer(_) if width > 1 << 30 => return None,
        Literal::Integer(number) => Literal::Integer(number.checked_sub(number.rem_euclid(width.into()))?),
        Literal::Decimal(digits) => Literal::Decimal(digits.checked_sub(digits.rem_euclid(width.into()))?),
        Literal::Binary(bytes) if source.kind == "string" => Literal::Binary(
            str::from_utf8(bytes).ok()?.chars().take(width as usize).collect::<String>().into(),
        ),
        Literal::Binary(bytes) => Literal::Binary(bytes[..bytes.len().min(width as usize)].to_vec()),
        _ => return None,
    })
}

/// The partitions in which Java puts the least whole numbers, whose truncation overflows.
fn wrapped_around(source: &Column, width: u32) -> Vec<Literal> {
    let Ok(narrow) = i32::try_from(width) else { return Vec::new() };
    let wrapped = [
        i32::MIN.wrapping_sub(i32::MIN.rem_euclid(narrow)).into(),
        i64::MIN.wrapping_sub(i64::MIN.rem_euclid(width.into())),
    ];
    let is_whole = matches!(source.primitive_type(), Some(Type::Int | Type::Long));
    wrapped.into_iter().filter(|&number| is_whole && number > 0).map(Literal::Integer).collect()
}

/// Whole periods since 1970.
fn period_of(value: &Literal, source: &Column, period: Transform) -> Option<i64> {
    let Literal::Integer(number) = *value else { return None };
    let hours = if source.kind == "date" {
        number.checked_mul(24)?
    } else {
        micros_of(number, source).div_euclid(HOUR_MICROS)
    };
    let date = || date32_to_datetime(hours.div_euclid(24).try_into().ok()?);
    let whole = match period {
        Transform::Hour => hours,
        Transform::Day => hours.div_euclid(24),
        Transform::Month => {
            date().map(|date| i64::from(date.year() - 1970) * 12 + i64::from(date.month0()))?
        }
        _ => (date()?.year() - 1970).into(),
    };
    i32::try_from(whole).ok().map(i64::from)
}
