//! Dates and timestamps. What lies beyond chrono's calendar, past the year 262,000, is left to Spark.

pub mod dates;
pub mod timestamps;
mod zone;

pub use zone::{DAY, SECOND, Zone};
