//! What a writer is asked to do, and what it hands back.

use std::collections::HashMap;
use std::sync::Arc;

use icekeel_error::Result;
use icekeel_memory::Reservation;
use icekeel_model::Field;
use icekeel_parquet_write::{BloomFilter, ColumnStatistics, Layout, Original};
use icekeel_storage::{Scratch, Spool};

pub struct WriteTask {
    pub columns: Vec<Field>,
    /// By field id, for the columns that have any.
    pub options: HashMap<i32, ColumnOptions>,
    /// Stored in each footer as `iceberg.schema`.
    pub schema_json: String,
    pub layout: Layout,
    /// With none, every row is in the first row's partition.
    pub partition_sources: Vec<PartitionSource>,
    /// Whether a partition is finished as soon as the next one starts.
    pub is_clustered: bool,
    pub scratch: Scratch,
    /// With one, it writes one file. Its batches have the columns that are not copied, and then each row's position.
    pub original: Option<Original>,
}

/// The writer's caller, which knows the table.
pub trait Host {
    /// The number of the partition of a row of the batch being written.
    fn partition_of(&mut self, row: usize) -> Result<u32>;

    fn accept(&mut self, file: DataFile) -> Result<()>;
}

#[derive(Clone, Debug, Default)]
pub struct ColumnOptions {
    pub binary_form: Option<BinaryForm>,
    /// Overrides the layout's.
    pub uses_dictionary: Option<bool>,
    pub omits_statistics: bool,
    pub bloom_filter: Option<BloomFilter>,
}

/// The types that are plain binary in a batch.
#[derive(Clone, Debug)]
pub enum BinaryForm {
    Fixed(usize),
    Geometry { crs: String },
    Geography { crs: String, algorithm: String },
}

#[derive(Clone, Copy, Debug)]
pub struct PartitionSource {
    pub field_id: i32,
    pub grouping: Grouping,
}

/// Which values are sure to be in one partition. It may be finer than the partition's transform.
#[derive(Clone, Copy, Debug)]
pub enum Grouping {
    Value,
    Truncate(u32),
    Bucket(u32),
    /// Timestamps, by spans of this many microseconds.
    Span(i64),
}

/// A whole file that has yet to be named and sent to storage.
pub struct DataFile {
    pub partition: u32,
    pub content: Arc<Spool>,
    /// For the part of the content that is in memory.
    pub reservation: Reservation,
    pub rows: u64,
    pub split_offsets: Vec<u64>,
    /// Of each primitive column and each variant, with its field id.
    pub columns: Vec<(i32, ColumnStatistics)>,
}
