//! A table's columns as iceberg-java declares them in Parquet.

use std::collections::HashSet;
use std::sync::Arc;

use icekeel_error::{Error, Result};
use icekeel_model::{DECIMAL64_DIGITS, Field, Type};
use icekeel_parquet_write::{FileSchema, LeafOptions, Physical};
use parquet::basic::{EdgeInterpolationAlgorithm, LogicalType, Repetition, TimeUnit};
use parquet::file::metadata::KeyValue;
use parquet::schema::types::{Type as ParquetType, TypePtr};

use crate::task::{BinaryForm, ColumnOptions, WriteTask};

const DECIMAL32_DIGITS: u8 = 9;

/// Also returns, for each leaf, the field whose metrics come from it.
pub fn declare(task: &WriteTask) -> Result<(FileSchema, Vec<Option<i32>>)> {
    let mut declarer = Declarer { task, leaves: Vec::new() };
    let root = ParquetType::group_type_builder("table").with_fields(declarer.fields(&task.columns)?).build();
    let leaves = declarer.leaves.into_iter().map(|(field_id, physical, options)| {
        let leaf = LeafOptions {
            physical,
            uses_dictionary: options.uses_dictionary.unwrap_or(task.layout.uses_dictionary),
            has_statistics: !options.omits_statistics,
            is_ordered: matches!(options.binary_form, None | Some(BinaryForm::Fixed(_))),
            bloom_filter: options.bloom_filter,
        };
        (leaf, field_id)
    });
    let (leaves, field_ids) = leaves.unzip();
    let key_values = vec![KeyValue::new("iceberg.schema".into(), task.schema_json.clone())];
    Ok((FileSchema { root: Arc::new(root.map_err(Error::internal)?), leaves, key_values }, field_ids))
}

/// Spark writes a column as required if its query gives no nulls, whatever the table says. A patch must do the same.
pub fn require(field: &mut Field, ids: &HashSet<i32>) {
    field.required |= ids.contains(&field.id);
    match &mut field.ty {
        Type::Struct(fields) => fields.iter_mut().for_each(|field| require(field, ids)),
        Type::List(element) => require(element, ids),
        Type::Map(key, value) => [key, value].into_iter().for_each(|field| require(field, ids)),
        _ => {}
    }
}

struct Declarer<'a> {
    task: &'a WriteTask,
    leaves: Vec<(Option<i32>, Physical, ColumnOptions)>,
}

impl Declarer<'_> {
    /// Files do not hold columns of the unknown type.
    fn fields<'a>(&mut self, fields: impl IntoIterator<Item = &'a Field>) -> Result<Vec<TypePtr>> {
        let stored = fields.into_iter().filter(|field| field.ty != Type::Unknown);
        let declared: Vec<_> = stored
            .map(|field| self.field(field).map(Arc::new).map_err(|error| error.in_column(&field.name)))
            .collect::<Result<_>>()?;
        if declared.is_empty() {
            return Err(Error::unsupported("Parquet cannot store a group with no columns"));
        }
        Ok(declared)
    }

    fn field(&mut self, field: &Field) -> Result<ParquetType> {
        let repeated = |name, fields| {
            let group = ParquetType::group_type_builder(name).with_repetition(Repetition::REPEATED);
            group.with_fields(fields).build().map(|group| vec![Arc::new(group)]).map_err(Error::internal)
        };
        let (logical, children) = match &field.ty {
            Type::Struct(fields) => (None, self.fields(fields)?),
            Type::List(element) => (Some(LogicalType::List), repeated("list", self.fields([&**element])?)?),
            Type::Map(key, value) => {
                (Some(LogicalType::Map), repeated("key_value", self.fields([&**key, value])?)?)
            }
            Type::Variant => {
                let parts = [("metadata", Some(field.id)), ("value", None)].map(|(name, field_id)| {
                    self.leaves.push((field_id, Physical::Bytes, ColumnOptions::default()));
                    let part = ParquetType::primitive_type_builder(name, Physical::Bytes.to_parquet());
                    part.with_repetition(Repetition::REQUIRED).build().map(Arc::new).map_err(Error::internal)
                });
                let variant = LogicalType::Variant { specification_version: Some(1) };
                (Some(variant), parts.into_iter().collect::<Result<_>>()?)
            }
            _ => return self.primitive(field),
        };
        ParquetType::group_type_builder(&field.name)
            .with_id(Some(field.id))
            .with_repetition(repetition(field))
            .with_logical_type(logical)
            .with_fields(children)
            .build()
            .map_err(Error::unsupported)
    }

    fn primitive(&mut self, field: &Field) -> Result<ParquetType> {
        let options = self.task.options.get(&field.id).cloned().unwrap_or_default();
        let (physical, logical) = stored_as(&field.ty, options.binary_form.as_ref())?;
        self.leaves.push((Some(field.id), physical, options));
        let mut column = ParquetType::primitive_type_builder(&field.name, physical.to_parquet())
            .with_id(Some(field.id))
            .with_repetition(repetition(field))
            .with_logical_type(logical);
        if let Physical::Decimal(width) | Physical::Fixed(width) = physical {
            column = column.with_length(width as i32);
        }
        if let Type::Decimal { precision, scale } = field.ty {
            column = column.with_precision(precision.into()).with_scale(scale.into());
        }
        column.build().map_err(Error::unsupported)
    }
}

fn repetition(field: &Field) -> Repetition {
    if field.required { Repetition::REQUIRED } else { Repetition::OPTIONAL }
}

fn stored_as(ty: &Type, form: Option<&BinaryForm>) -> Result<(Physical, Option<LogicalType>)> {
    Ok(match (ty, form) {
        (Type::Boolean, _) => (Physical::Boolean, None),
        (Type::Int, _) => (Physical::Int32, None),
        (Type::Long, _) => (Physical::Int64, None),
        (Type::Float, _) => (Physical::Float, None),
        (Type::Double, _) => (Physical::Double, None),
        (Type::Date, _) => (Physical::Int32, Some(LogicalType::Date)),
        (&Type::Timestamp { utc }, _) => (
            Physical::Int64,
            Some(LogicalType::Timestamp { is_adjusted_to_u_t_c: utc, unit: TimeUnit::MICROS }),
        ),
        (&Type::Decimal { precision, scale }, _) => {
            let physical = match precision {
                ..=DECIMAL32_DIGITS => Physical::Int32,
                _ if precision <= DECIMAL64_DIGITS => Physical::Int64,
                _ => Physical::Decimal((10u128.pow(precision.into()).ilog2() as usize + 2).div_ceil(8)),
            };
            (physical, Some(LogicalType::Decimal { precision: precision.into(), scale: scale.into() }))
        }
        (Type::String, _) => (Physical::Bytes, Some(LogicalType::String)),
        (Type::Uuid, _) => (Physical::Fixed(16), Some(LogicalType::Uuid)),
        (Type::Binary, None) => (Physical::Bytes, None),
        (Type::Binary, Some(&BinaryForm::Fixed(length))) => (Physical::Fixed(length), None),
        (Type::Binary, Some(BinaryForm::Geometry { crs })) => {
            (Physical::Bytes, Some(LogicalType::Geometry { crs: Some(crs.clone()) }))
        }
        (Type::Binary, Some(BinaryForm::Geography { crs, algorithm })) => {
            let algorithm: EdgeInterpolationAlgorithm = algorithm.parse().map_err(Error::unsupported)?;
            (
                Physical::Bytes,
                Some(LogicalType::Geography { crs: Some(crs.clone()), algorithm: Some(algorithm) }),
            )
        }
        _ => return Err(Error::internal(format!("{ty} is not a primitive type"))),
    })
}
