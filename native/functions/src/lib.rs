//! Spark's functions and aggregates, on Arrow arrays. Each has one registration, in `registry`.
//!
//! Nothing here imitates Spark's errors, or its laziness about the rows that would raise them. An evaluation in
//! which any row is in doubt fails as a whole, and Spark's own expressions then decide those rows.
//!
//! DataFusion gives comparisons, `IN`, logic and `CASE`. The rest is ours, since DataFusion's functions round,
//! overflow, order NaN and add up in other ways than Spark's, take only UTF-8, and have time zones of their own.

mod accumulator;
mod arithmetic;
mod call_site;
mod carrier;
mod cast;
mod choice;
mod compile;
mod conjuncts;
mod decimal;
mod doubt;
mod expression;
mod hash;
mod interval;
mod kernel;
mod key_set;
mod math;
mod merging;
mod nested;
mod number;
mod pattern;
mod registry;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod transform;
mod z_order;

pub use accumulator::{Accumulator, Groups, Outcome};
pub use carrier::{carried, carrier, uncarried};
pub use cast::normalised;
pub use compile::Compiled;
pub use conjuncts::Conjuncts;
pub use expression::{Call, Expression, Node, Overflow, Size};
pub use hash::murmur3;
pub use registry::accumulator;
