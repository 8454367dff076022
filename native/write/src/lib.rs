//! Encodes Arrow batches as Iceberg Parquet data files.
//!
//! Pages are encoded here and `parquet` lays out the file and its footer. Its own page encoder writes no
//! checksums, and keeps a dictionary that does not pay where parquet-java drops it.

mod backlog;
mod bounds;
mod chunk;
mod column;
mod dictionary;
mod effort;
mod file;
mod input;
mod narrow;
mod partition;
mod physical;
mod rle;
mod schema;
mod shred;
mod spark_rows;
mod spill;
mod task;
mod uuid;
mod writer;

pub use task::{
    BinaryForm, BloomFilter, ColumnOptions, ColumnStatistics, DataFile, Grouping, Host, Layout,
    PartitionSource, WriteTask,
};
pub use writer::Writer;
