//! Reads the splits of an Iceberg table's files as Arrow batches: field ids, constants, pruning and deletes.
//!
//! The `iceberg` crate's reader is not used. It matches columns, applies partition constants and prunes
//! differently from iceberg-java.

mod deletes;
mod file_reader;
mod pieces;
mod probe;
mod prune;
mod scan;
mod schema;
mod task;
mod top;

pub use prune::Summary;
pub use scan::{Leftover, Progress, Scan, SplitRows, keep_rows};
pub use task::{
    Comparison, DeleteContent, DeleteFile, Handling, Limits, MappedField, Predicate, RowFilter, ScanTask,
    Split, StoredFile,
};
pub use top::{FirstKey, Rank, RowOrder, Top};
