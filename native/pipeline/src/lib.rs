//! A task's native work: a source, some stages and a sink, pulled on the task's own thread.

mod admit;
mod aggregate;
mod batch;
mod delegate;
mod exchange;
mod filter;
mod group_limit;
mod groups;
mod join;
mod keys;
mod merge;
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
pub use delegate::Delegation;
pub use exchange::{Distribution, Partitions};
pub use group_limit::{GroupLimit, Numbering};
pub use groups::Buffer;
pub use join::{Holding, Joining, Matching, Side};
pub use keys::Key;
pub use operator::{Operator, Work};
pub use pipeline::{Pipeline, Step};
pub use ranking::Ranking;
pub use sort::Ordering;
pub use source::SparkInput;
