//! Reads Parquet files as Arrow arrays, and knows nothing of tables.
//!
//! `parquet` decodes values, but pages are fetched and cut here. That crate's own readers hold a whole row group,
//! fix the batch length, and allocate whatever a file claims, which can end the process. Here each column streams
//! through a window, and is decoded on the caller's thread while Tokio fetches ahead.

mod chunk;
mod compact;
mod context;
mod decode_schema;
mod decoder;
mod demand;
mod file_field;
mod footer;
mod meter;
mod numbers;
mod offsets;
mod pages;
mod row_group;
mod selection;
mod source;
mod variant;

pub use chunk::ChunkStream;
pub use context::{FileContext, ReadLimits};
pub use decode_schema::DecodeSchema;
pub use file_field::{FileField, Shape, field_id, file_fields};
pub use footer::{Footer, RowGroup};
pub use offsets::{MAX_INDEX_BYTES, index_range, page_places};
pub use pages::Pages;
pub use row_group::RowGroupReader;
pub use selection::{BLOCK_ROWS, Selection};
pub use source::{FileQueue, FileSource};
pub use variant::VariantLayout;
