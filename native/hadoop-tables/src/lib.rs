//! The layout of Java's `HadoopCatalog`: namespaces and tables as directories, versions as files.
//!
//! It takes table metadata as JSON and reads only what the layout and a commit's safety depend on, so that each
//! caller keeps its own model of a table.

pub mod avro;
mod commit;
mod current;
mod error;
mod hint_retry;
mod java_rivals;
mod loadable;
mod manifests;
mod metadata;
mod metastore;
mod removal;
mod table;
mod unknown_fields;
mod version;
mod warehouse;

pub use error::{CatalogError, CatalogResult};
pub use metadata::SnapshotNumbers;
pub use removal::Reach;
pub use table::TableDirectory;
pub use version::Version;
pub use warehouse::{Listing, Warehouse};

/// Of listings, reads and removals.
const CALLS_AT_ONCE: usize = 8;
