//! A schema's fields. A type that is not known matters only to a scan that reads it.

use icekeel_error::{Error, Result};
use icekeel_model::{Field, Literal, Type};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::values::from_json;

/// About as deep as Java's parser of JSON goes.
pub const MAX_DEPTH: usize = 330;

#[derive(Clone)]
pub struct Column {
    pub id: i32,
    pub name: String,
    pub required: bool,
    /// `struct`, `list`, `map`, or a primitive type with its parameters, in lower case and with no spaces.
    pub kind: String,
    pub children: Vec<Column>,
    pub doc: Option<String>,
    initial_default: Value,
}

/// Each level is parsed apart from the next, since `serde_json` stops at a depth that tables reach.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Nested<'a> {
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(borrow, default)]
    fields: Vec<StoredField<'a>>,
    #[serde(borrow, alias = "element")]
    value: Option<&'a RawValue>,
    #[serde(alias = "element-id")]
    value_id: Option<i32>,
    #[serde(alias = "element-required", default)]
    value_required: bool,
    #[serde(borrow)]
    key: Option<&'a RawValue>,
    key_id: Option<i32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StoredField<'a> {
    id: i32,
    name: String,
    #[serde(default)]
    required: bool,
    #[serde(rename = "type", borrow)]
    ty: &'a RawValue,
    doc: Option<String>,
    #[serde(default)]
    initial_default: Value,
}

impl Column {
    /// The top-level columns of a schema.
    pub(crate) fn all_in(schema: &RawValue) -> Result<Vec<Self>> {
        Ok(Self::parse(0, "", true, schema, 0)?.children)
    }

    fn parse(id: i32, name: &str, required: bool, ty: &RawValue, depth: usize) -> Result<Self> {
        let mut column = Self { required, ..Self::primitive(id, name, "") };
        if let Ok(primitive) = serde_json::from_str::<String>(ty.get()) {
            column.kind = primitive.to_lowercase().replace(' ', "");
            return Ok(column);
        }
        if depth > MAX_DEPTH {
            return Err(Error::unsupported(format!("a column is nested more than {MAX_DEPTH} deep")));
        }
        let nested: Nested = serde_json::from_str(ty.get())
            .map_err(|error| Error::corrupt(format!("the type of {name:?} cannot be read: {error}")))?;
        for field in nested.fields {
            let child = Self::parse(field.id, &field.name, field.required, field.ty, depth + 1)?;
            column.children.push(Self { doc: field.doc, initial_default: field.initial_default, ..child });
        }
        let value_name = if nested.key.is_some() { "value" } else { "element" };
        let parts = [
            (nested.key_id, "key", true, nested.key),
            (nested.value_id, value_name, nested.value_required, nested.value),
        ];
        for (id, name, required, ty) in parts {
            if let Some((id, ty)) = id.zip(ty) {
                column.children.push(Self::parse(id, name, required, ty, depth + 1)?);
            }
        }
        column.kind = nested.kind.to_lowercase();
        Ok(column)
    }

    pub(crate) fn primitive(id: i32, name: &str, kind: &str) -> Self {
        let (name, kind) = (name.to_owned(), kind.to_owned());
        Self {
            id,
            name,
            required: false,
            kind,
            children: Vec::new(),
            doc: None,
            initial_default: Value::Null,
        }
    }

    /// The fields that lead from one of `columns` down to `id`, which is the last.
    pub fn path_to(columns: &[Self], id: i32) -> Option<Vec<&Self>> {
        columns.iter().find_map(|column| {
            let mut path = if column.id == id { Vec::new() } else { Self::path_to(&column.children, id)? };
            path.insert(0, column);
            Some(path)
        })
    }

    /// Among `columns`, at any depth.
    pub(crate) fn find(columns: &[Self], id: i32) -> Option<&Self> {
        Self::path_to(columns, id)?.pop()
    }

    /// `None` for a nested type, or one that is not known. Times and nanoseconds are scanned as numbers.
    pub(crate) fn primitive_type(&self) -> Option<Type> {
        let (name, parameters) = self.kind.split_once(['(', '[']).unwrap_or((&self.kind, ""));
        Some(match name {
            "unknown" => Type::Unknown,
            "boolean" => Type::Boolean,
            "int" => Type::Int,
            "long" | "time" | "timestamp_ns" | "timestamptz_ns" => Type::Long,
            "float" => Type::Float,
            "double" => Type::Double,
            "decimal" => {
                let (precision, scale) = parameters.strip_suffix(')')?.split_once(',')?;
                Type::Decimal {
                    precision: precision.parse().ok().filter(|&digits| digits <= 38)?,
                    scale: scale.parse().ok()?,
                }
            }
            "date" => Type::Date,
            "timestamp" | "timestamptz" => Type::Timestamp { utc: name == "timestamptz" },
            "string" => Type::String,
            "uuid" => Type::Uuid,
            "fixed" | "binary" | "geometry" | "geography" => Type::Binary,
            "variant" => Type::Variant,
            _ => return None,
        })
    }

    pub(crate) fn scanned(&self) -> Result<Field> {
        let children: Vec<Field> = self.children.iter().map(Self::scanned).collect::<Result<_>>()?;
        let ty = match (self.kind.as_str(), &children[..]) {
            ("struct", _) => Type::Struct(children),
            ("list", [element]) => Type::List(element.clone().into()),
            ("map", [key, value]) => Type::Map(key.clone().into(), value.clone().into()),
            (kind, _) => self.primitive_type().ok_or_else(|| {
                Error::unsupported(format!("the type {kind} is not known")).in_column(&self.name)
            })?,
        };
        let initial_default = match &self.initial_default {
            Value::Null => Literal::Null,
            // The scan refuses an empty tuple as a constant of the wrong type, if a file needs it.
            stored => from_json(stored, self).unwrap_or(Literal::Tuple(Vec::new())),
        };
        Ok(Field { id: self.id, name: self.name.clone(), required: self.required, ty, initial_default })
    }

    pub(crate) fn default_json(&self) -> &Value {
        &self.initial_default
    }

    /// As `describe` shows it.
    pub fn text(&self) -> String {
        format!("{}: {}{}", self.name, self.type_text(), if self.required { " not null" } else { "" })
    }

    pub fn type_text(&self) -> String {
        let part = if self.kind == "struct" { Self::text } else { Self::type_text };
        match self.kind.as_str() {
            "struct" | "list" | "map" => {
                format!("{}<{}>", self.kind, self.children.iter().map(part).collect::<Vec<_>>().join(", "))
            }
            primitive => primitive.replace(',', ", "),
        }
    }
}
