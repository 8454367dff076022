//! Writes Arrow batches as an Iceberg table's data files: its schema in Parquet, partitions and rolling.

mod backlog;
mod narrow;
mod partition;
mod room;
mod schema;
mod shred;
mod task;
mod uuid;
mod writer;

pub use narrow::{narrow, widen};
pub use partition::{bucket, order_by_partition, shortest_bytes};
pub use task::{BinaryForm, ColumnOptions, DataFile, Grouping, Host, PartitionSource, WriteTask};
pub use writer::Writer;
