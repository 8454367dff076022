//! Spark's functions and aggregates, on Arrow arrays. Each has one registration, in `registry`.
//!
//! Nothing here imitates Spark's errors, or its laziness about the rows that would raise them. An evaluation in
//! which any row is in doubt fails as a whole, and Spark's own expressions then decide those rows.
//!
//! DataFusion gives comparisons, `IN`, logic and `CASE`. Arithmetic, casts, `LIKE` and the accumulators are ours,
//! since DataFusion's round, overflow, order NaN and add up in other ways than Spark's.

mod accumulator;
mod arithmetic;
mod call_site;
mod carrier;
mod cast;
mod compile;
mod conjuncts;
mod decimal;
mod doubt;
mod expression;
mod interval;
mod kernel;
mod number;
mod pattern;
mod registry;
#[cfg(test)]
mod tests;
mod transform;
mod z_order;

pub use accumulator::{Accumulator, Groups, Overflowed};
pub use carrier::{carried, carrier, uncarried};
pub use cast::normalised;
pub use compile::Compiled;
pub use conjuncts::Conjuncts;
pub use expression::{Call, Expression, Node, Overflow};
pub use registry::accumulator;
