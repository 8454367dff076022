//! From a file's Parquet schema to the table's columns.

mod cast;
mod constant;
mod decode;
mod file_field;
mod projection;

pub use cast::Cast;
pub use constant::literal_array;
pub use decode::DecodeSchema;
pub use file_field::{FileField, Shape, file_fields};
pub use projection::{Projection, StoredLeaf};
