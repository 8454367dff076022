//! The part of a filter that can rule out manifests, files, row groups and pages.

use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator};
use datafusion::scalar::ScalarValue;
use icekeel_model::Literal;
use icekeel_scan::{Comparison, Predicate};

use crate::column::Column;
use crate::shown::{shown_field, without_views};

pub fn predicate(filter: &Expr, columns: &[Column]) -> Predicate {
    let leaf = |operand: &Expr, op: Comparison, values: &[&Expr]| {
        let column = column_of(operand, columns)?;
        let shown = shown_field(column);
        let types = [without_views(&shown), shown].map(|field| field.data_type().clone());
        let value = |value: &&Expr| match value {
            Expr::Literal(value, _) if types.contains(&value.data_type()) => literal(value),
            _ => None,
        };
        // A UUID is shown as text, and stored as bytes in another order.
        (column.kind != "uuid" || values.is_empty() || op == Comparison::In).then_some(())?;
        Some(Predicate::Leaf {
            field_id: column.id,
            op,
            literals: values.iter().map(value).collect::<Option<_>>()?,
        })
    };
    let is = |operand: &Expr, flag| {
        leaf(operand, Comparison::In, &[&Expr::Literal(ScalarValue::Boolean(Some(flag)), None)])
    };
    let found = match filter {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let both = || [left, right].map(|side| predicate(side, columns)).into();
            let compare = |op, swapped| leaf(left, op, &[right]).or_else(|| leaf(right, swapped, &[left]));
            match op {
                Operator::And => Some(Predicate::And(both())),
                Operator::Or => Some(Predicate::Or(both())),
                Operator::Eq => compare(Comparison::In, Comparison::In),
                Operator::NotEq => (compare(Comparison::Lt, Comparison::Lt)
                    .zip(compare(Comparison::Gt, Comparison::Gt)))
                .map(|sides| Predicate::Or(<[_; 2]>::from(sides).into())),
                Operator::Lt => compare(Comparison::Lt, Comparison::Gt),
                Operator::LtEq => compare(Comparison::LtEq, Comparison::GtEq),
                Operator::Gt => compare(Comparison::Gt, Comparison::Lt),
                Operator::GtEq => compare(Comparison::GtEq, Comparison::LtEq),
                _ => None,
            }
        }
        Expr::InList(list) if !list.negated => {
            leaf(&list.expr, Comparison::In, &list.list.iter().collect::<Vec<_>>())
        }
        Expr::Like(Like { negated: false, case_insensitive: false, escape_char: None, expr, pattern }) => {
            let start = pattern
                .as_literal()
                .and_then(|pattern| pattern.try_as_str()??.split(['%', '_', '\\']).next());
            let start = start.map(|start| Expr::Literal(ScalarValue::Utf8View(Some(start.into())), None));
            start.and_then(|start| leaf(expr, Comparison::StartsWith, &[&start]))
        }
        Expr::IsNull(operand) => leaf(operand, Comparison::IsNull, &[]),
        Expr::IsNotNull(operand) => leaf(operand, Comparison::NotNull, &[]),
        Expr::Not(operand) => is(operand, false),
        operand => is(operand, true),
    };
    found.unwrap_or(Predicate::Unknown)
}

/// A column, or a field of a struct.
fn column_of<'a>(operand: &Expr, columns: &'a [Column]) -> Option<&'a Column> {
    match operand {
        Expr::Column(named) => columns.iter().find(|column| column.name == named.name),
        Expr::ScalarFunction(call) if call.name() == "get_field" => {
            let (holder, names) = call.args.split_first()?;
            names.iter().try_fold(column_of(holder, columns)?, |parent, name| {
                let name = name.as_literal()?.try_as_str()??;
                parent.children.iter().find(|child| parent.kind == "struct" && child.name == name)
            })
        }
        _ => None,
    }
}

/// Floats are left out, because DataFusion orders NaN and -0.0 in its own way.
fn literal(value: &ScalarValue) -> Option<Literal> {
    Some(match value {
        ScalarValue::Boolean(flag) => Literal::Boolean((*flag)?),
        ScalarValue::Int32(number) | ScalarValue::Date32(number) => Literal::Integer((*number)?.into()),
        ScalarValue::Int64(number)
        | ScalarValue::Time64Microsecond(number)
        | ScalarValue::TimestampMicrosecond(number, _)
        | ScalarValue::TimestampNanosecond(number, _) => Literal::Integer((*number)?),
        ScalarValue::Decimal128(unscaled, ..) => Literal::Decimal((*unscaled)?),
        ScalarValue::Utf8View(Some(text)) | ScalarValue::LargeUtf8(Some(text))
            if !text.contains('\u{fffd}') =>
        {
            Literal::Binary(text.clone().into())
        }
        ScalarValue::BinaryView(bytes) | ScalarValue::LargeBinary(bytes) => Literal::Binary(bytes.clone()?),
        _ => return None,
    })
}
