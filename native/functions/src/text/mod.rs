//! Functions that read or make strings. Where characters count, a string that is not UTF-8 is left to Spark.

pub mod case;
mod columns;
pub mod digest;
pub mod edit;
pub mod parse;
pub mod print;
pub mod regex;

pub use columns::{Remembered, Writer, build, map_text, remembering, utf8};
