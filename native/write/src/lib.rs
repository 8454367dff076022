//! Encodes Arrow batches as Iceberg Parquet data files.
//!
//! Pages are encoded here and `parquet` lays out the file and its footer. Its own page encoder writes no
//! checksums, and keeps a dictionary that does not pay where parquet-java drops it.

mod bounds;
mod chunk;
mod column;
mod dictionary;
mod file;
mod physical;
mod rle;
mod task;
mod writer;

pub use task::{ColumnStatistics, DataFile, Layout, WriteTask};
pub use writer::Writer;
