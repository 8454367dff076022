//! Reads Iceberg tables where there is no JVM: their metadata, the planning of their scans, and SQL over them.
//!
//! The `iceberg` crate is not used. It cannot load several kinds of table that Java writes, binds filters to an
//! older schema, and loses partition values whose names Java has escaped or whose type was since promoted, and
//! with them the deletes that apply.

mod column;
mod deletes;
mod manifest;
mod manifest_list;
mod mapping;
mod metadata;
mod partition;
mod plan;
mod pruning;
mod shown;
mod sql;
mod table;
mod travel;
mod values;

pub use column::Column;
pub use manifest::{Content, ListedFile};
pub use metadata::Metadata;
pub use sql::{Layout, Query, Rows, Selection, Session, distinct_names};
pub use table::Table;
pub use travel::Moment;
