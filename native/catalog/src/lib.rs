//! Hadoop tables for the `iceberg` crate.

#![allow(unexpected_cfgs, reason = "`typetag` expands to code for a platform that Rust does not know")]

mod builder;
mod catalog;
mod error;
mod file_io;
mod parse;

pub use builder::HadoopCatalogBuilder;
pub use catalog::HadoopCatalog;
pub use error::is_outcome_unknown;
pub use icekeel_hadoop_tables::Reach;
