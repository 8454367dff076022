//! What a writer is asked to do, and what it hands back.

use std::path::PathBuf;
use std::sync::Arc;

use icekeel_format::Codec;
use icekeel_model::Field;
use icekeel_storage::Spool;

pub struct WriteTask {
    pub columns: Vec<Field>,
    /// Stored in each footer as `iceberg.schema`.
    pub schema_json: String,
    pub layout: Layout,
    /// The bound on all open files together.
    pub memory_bytes: usize,
    pub spill_directory: PathBuf,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub codec: Codec,
    pub compression_level: Option<i32>,
    pub target_file_bytes: u64,
    pub row_group_bytes: usize,
    pub page_bytes: usize,
    pub page_rows: usize,
    /// Zero turns dictionaries off.
    pub dictionary_bytes: usize,
}

/// A whole file that has yet to be named and sent to storage.
pub struct DataFile {
    pub partition: u32,
    pub content: Arc<Spool>,
    pub rows: u64,
    pub split_offsets: Vec<u64>,
    pub columns: Vec<ColumnStatistics>,
}

#[derive(Clone, Debug, Default)]
pub struct ColumnStatistics {
    pub field_id: i32,
    pub size: u64,
    pub nulls: u64,
    pub nans: u64,
    /// The least and greatest value in Parquet's plain form. NaN is left out, and -0.0 is below 0.0.
    pub bounds: Option<(Vec<u8>, Vec<u8>)>,
}
