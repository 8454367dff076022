//! The layer of Parquet between a file's bytes and its values: page headers, checksums and codecs.
//!
//! The `parquet` crate keeps this layer private. It also writes no page checksums, does not know
//! Hadoop's multi-block LZ4 frames, and allocates whatever a footer claims.

mod codec;
mod delta_check;
mod footer_check;
mod page_header;
mod page_index;
mod thrift;

pub use codec::{Codec, ZstdSearch};
pub use delta_check::check_delta_counts;
pub use footer_check::check_footer;
pub use page_header::{PageHeader, PageKind};
pub use page_index::{PageBounds, PageLocation, parse_column_index, parse_offset_index};
pub use thrift::{put_varint, take_varint};
