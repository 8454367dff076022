//! The layout of Java's `HadoopCatalog`: namespaces and tables as directories, versions as files.
//!
//! It takes table metadata as JSON and reads only the few fields that the layout depends on, so that each
//! caller keeps its own model of a table.

mod commit;
mod current;
mod error;
mod metadata;
mod table;
mod warehouse;

pub use error::{CatalogError, CatalogResult};
pub use table::{TableDirectory, Version};
pub use warehouse::{Listing, Warehouse};
