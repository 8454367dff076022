//! The layer of Parquet between a file's bytes and its values: page headers, checksums and codecs.
//!
//! The `parquet` crate keeps this layer private. It also writes no page checksums, does not know
//! Hadoop's multi-block LZ4 frames, and allocates whatever a footer claims.

mod codec;
mod footer_check;
mod page_header;
mod thrift;

pub use codec::Codec;
pub use footer_check::{MAX_SCHEMA_DEPTH, check_footer};
pub use page_header::{PageHeader, PageKind};
pub use thrift::{put_varint, take_varint};
