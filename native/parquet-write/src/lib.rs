//! Writes Parquet files, and knows nothing of tables.
//!
//! Pages are encoded here and `parquet` lays out the file and its footer. That crate's page encoder writes no
//! checksums, and keeps a dictionary that does not pay where parquet-java drops it.

mod bounds;
mod chunk;
mod column;
mod compression;
mod dictionary;
mod file;
mod footprint;
mod format;
mod group_size;
mod input;
mod layout;
mod leaf;
mod open_page;
mod patch;
mod physical;
mod rle;
mod spill;

pub use file::{ColumnStatistics, FileWriter, FinishedFile, Place};
pub use footprint::Footprint;
pub use format::{FileFormat, FileSchema};
pub use input::{Input, Levels, Values};
pub use layout::{BloomFilter, Layout};
pub use leaf::{Leaf, LeafOptions};
pub use patch::{OpenOriginal, Original, Patch};
pub use physical::Physical;
pub use spill::{SpillSpace, Spillable, SpilledReader};
