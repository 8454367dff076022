//! Spark's `UnsafeRow` format, in both directions.
//!
//! Rows cross JNI in this format, a buffer at a time, so the JVM allocates nothing for a row.

#[cfg(test)]
mod tests;
mod to_columns;
mod to_rows;

pub use to_columns::{to_columns, view};
pub use to_rows::{Column, Values, write_run};
