//! Single values, as metadata holds them in JSON and manifests in bytes.

use arrow::compute::kernels::cast_utils::{Parser, parse_decimal, string_to_datetime};
use arrow::datatypes::{Date32Type, Decimal128Type, Time64MicrosecondType};
use icekeel_model::{Literal, Type, decimal_from_be_bytes};
use serde_json::Value;
use uuid::Uuid;

use crate::column::Column;

pub fn from_json(value: &Value, column: &Column) -> Option<Literal> {
    let text = value.as_str().unwrap_or_default();
    let time = || string_to_datetime(&chrono::Utc, text).ok();
    Some(match (column.kind.as_str(), column.primitive_type()) {
        _ if value.is_null() => Literal::Null,
        ("struct", _) => {
            let part = |child: &Column| {
                from_json(value.get(child.id.to_string()).unwrap_or(child.default_json()), child)
            };
            Literal::Tuple(column.children.iter().map(part).collect::<Option<_>>()?)
        }
        ("time", _) => Literal::Integer(Time64MicrosecondType::parse(text)?),
        ("timestamp_ns" | "timestamptz_ns", _) => Literal::Integer(time()?.timestamp_nanos_opt()?),
        (_, ty) => match ty? {
            Type::Boolean => Literal::Boolean(value.as_bool()?),
            Type::Int | Type::Long => Literal::Integer(value.as_i64()?),
            Type::Float | Type::Double => Literal::Real(value.as_f64().or_else(|| text.parse().ok())?),
            Type::Decimal { precision, scale } => Literal::Decimal(
                parse_decimal::<Decimal128Type>(text, precision, scale.try_into().ok()?).ok()?,
            ),
            Type::Date => Literal::Integer(Date32Type::parse(text)?.into()),
            Type::Timestamp { .. } => Literal::Integer(time()?.timestamp_micros()),
            Type::String => Literal::Binary(value.as_str()?.into()),
            Type::Uuid => Literal::Binary(Uuid::try_parse(text).ok()?.to_string().into()),
            Type::Binary => Literal::Binary(hex::decode(value.as_str()?).ok()?),
            _ => return None,
        },
    })
}

/// A bound, of a type that may since have been promoted to `ty`. `None` where Java's order is not SQL's.
pub fn from_bound(bytes: &[u8], ty: &Type) -> Option<Literal> {
    match (ty, bytes.len()) {
        (Type::Int | Type::Long | Type::Date, 4) => {
            Some(Literal::Integer(i32::from_le_bytes(bytes.try_into().ok()?).into()))
        }
        (Type::Long | Type::Timestamp { .. }, 8) => {
            Some(Literal::Integer(i64::from_le_bytes(bytes.try_into().ok()?)))
        }
        (Type::Boolean, 1) => Some(Literal::Integer((bytes[0] != 0).into())),
        (Type::Decimal { .. }, _) => decimal_from_be_bytes(bytes).map(Literal::Decimal),
        (Type::String | Type::Binary, _) => Some(Literal::Binary(bytes.to_vec())),
        _ => None,
    }
}

/// Gives a partition value the form that the scan has for `ty`, which is equal before and after a promotion.
pub fn from_partition(value: Literal, ty: &Type) -> Literal {
    let converted = match (&value, ty) {
        (Literal::Binary(bytes), Type::Decimal { .. }) => decimal_from_be_bytes(bytes).map(Literal::Decimal),
        (Literal::Binary(bytes), Type::Uuid) => {
            Uuid::from_slice(bytes).ok().map(|id| Literal::Binary(id.to_string().into()))
        }
        _ => None,
    };
    converted.unwrap_or(value)
}
