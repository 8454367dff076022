//! Sorts a task's rows within its reservation, and spills and merges past it. Equal keys keep their order.

mod buckets;
mod merge;
mod piece;
mod sorter;
mod spill;
#[cfg(test)]
mod tests;

pub use buckets::{Bucket, Buckets};
pub use sorter::Sorter;
