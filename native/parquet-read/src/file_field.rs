//! A file's schema with every legacy list and map layout resolved.

use icekeel_error::Error;
use icekeel_parquet_format::MAX_SCHEMA_DEPTH;
use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

#[derive(Clone)]
pub struct FileField {
    pub name: String,
    pub id: Option<i32>,
    pub optional: bool,
    pub shape: Shape,
}

#[derive(Clone)]
pub enum Shape {
    /// The column's index in the file, and its type.
    Leaf(usize, TypePtr),
    Struct(Vec<FileField>),
    List(Box<FileField>),
    /// The key and the value.
    Map(Box<[FileField; 2]>),
    /// An error only for a scan that wants the field.
    Unreadable(Error),
}

pub fn file_fields(schema: &SchemaDescriptor) -> Vec<FileField> {
    Resolver { next_column: 0 }.fields(schema.root_schema())
}

pub fn field_id(field: &Type) -> Option<i32> {
    let info = field.get_basic_info();
    info.has_id().then(|| info.id())
}

impl FileField {
    pub fn children(&self) -> &[FileField] {
        match &self.shape {
            Shape::Leaf(..) | Shape::Unreadable(_) => &[],
            Shape::Struct(fields) => fields,
            Shape::List(element) => std::slice::from_ref(element),
            Shape::Map(entry) => &entry[..],
        }
    }

    pub fn with_shape(&self, shape: Shape) -> Self {
        Self { name: self.name.clone(), id: self.id, optional: self.optional, shape }
    }

    /// This field cut down to a single leaf: enough to tell where the field is null.
    pub fn with_one_leaf(&self) -> Option<Self> {
        let mut children = self.children().iter();
        let flat = children.clone().find(|child| matches!(child.shape, Shape::Leaf(..))).cloned();
        let child = || flat.or_else(|| children.find_map(Self::with_one_leaf));
        Some(self.with_shape(match &self.shape {
            Shape::Leaf(..) => self.shape.clone(),
            Shape::Struct(_) => Shape::Struct(vec![child()?]),
            Shape::List(_) | Shape::Map(_) => Shape::List(Box::new(child()?)),
            Shape::Unreadable(_) => return None,
        }))
    }
}

struct Resolver {
    next_column: usize,
}

impl Resolver {
    fn fields(&mut self, group: &Type) -> Vec<FileField> {
        group.get_fields().iter().map(|field| self.field(field)).collect()
    }

    /// A repeated field outside any list is a list of its own.
    fn field(&mut self, ty: &TypePtr) -> FileField {
        let field = self.single(ty);
        if is_repeated(ty) { field.with_shape(Shape::List(Box::new(field.clone()))) } else { field }
    }

    /// One occurrence of `ty`, even if it repeats.
    fn single(&mut self, ty: &TypePtr) -> FileField {
        let info = ty.get_basic_info();
        let shape = match (info.logical_type_ref(), info.converted_type()) {
            _ if ty.is_primitive() => {
                self.next_column += 1;
                Shape::Leaf(self.next_column - 1, ty.clone())
            }
            _ if ty.get_fields().is_empty() => Shape::Unreadable(Error::unreadable(format!(
                "the file stores a group with no fields, or nests deeper than {MAX_SCHEMA_DEPTH} levels"
            ))),
            (Some(LogicalType::List), _) | (_, ConvertedType::LIST) => self.list(ty),
            (Some(LogicalType::Map), _) | (_, ConvertedType::MAP) => self.map(ty),
            (_, ConvertedType::MAP_KEY_VALUE) if !is_repeated(ty) => self.map(ty),
            _ => Shape::Struct(self.fields(ty)),
        };
        let optional = info.has_repetition() && info.repetition() == Repetition::OPTIONAL;
        FileField { name: info.name().to_owned(), id: field_id(ty), optional, shape }
    }

    /// Follows the backward-compatibility rules of Parquet's `LogicalTypes.md`.
    fn list(&mut self, list: &Type) -> Shape {
        let Some(repeated) = repeated_child(list) else {
            return self.malformed(list, "a list does not hold exactly one repeated field");
        };
        let is_legacy_name =
            repeated.name() == "array" || repeated.name() == format!("{}_tuple", list.name());
        let element = match repeated.is_group().then(|| repeated.get_fields()) {
            Some([element]) if !is_legacy_name && !is_repeated(element) => element,
            _ => repeated,
        };
        Shape::List(Box::new(self.single(element)))
    }

    fn map(&mut self, map: &Type) -> Shape {
        match repeated_child(map).filter(|entry| entry.is_group()).map(|entry| entry.get_fields()) {
            Some([key, value]) => Shape::Map(Box::new([self.field(key), self.field(value)])),
            // A map with no values is a list of keys.
            Some([key]) => Shape::List(Box::new(self.field(key))),
            _ => self.malformed(map, "a map does not hold one repeated key and value"),
        }
    }

    fn malformed(&mut self, group: &Type, cause: &str) -> Shape {
        // Its leaves still count among the file's columns.
        self.fields(group);
        Shape::Unreadable(Error::unreadable(cause))
    }
}

fn is_repeated(ty: &Type) -> bool {
    let info = ty.get_basic_info();
    info.has_repetition() && info.repetition() == Repetition::REPEATED
}

fn repeated_child(group: &Type) -> Option<&TypePtr> {
    match group.get_fields() {
        [child] if is_repeated(child) => Some(child),
        _ => None,
    }
}
