//! A task's native work: a source, some stages and a sink, pulled on the task's own thread.

mod aggregate;
mod batch;
mod exchange;
mod filter;
mod groups;
mod keys;
mod operator;
mod pipeline;
mod project;
mod ranking;
mod sink;
mod sort;
mod source;
mod stage;
#[cfg(test)]
mod tests;
mod values;

pub use aggregate::Aggregation;
pub use batch::{Batch, Origin};
pub use exchange::{Distribution, Partitions};
pub use groups::Buffer;
pub use keys::Key;
pub use operator::{Operator, Work};
pub use pipeline::{Pipeline, Step};
pub use ranking::Ranking;
pub use sort::Ordering;
pub use source::SparkInput;
