//! Rows on their way through Spark's shuffle: their partitions, and the frames that carry them.

mod block;
mod frame;
mod framer;
mod hash;
mod order;
#[cfg(test)]
mod tests;

pub use block::{Block, Load, PieceSize, Shape, Span};
pub use frame::{FrameHeader, read_frames, write_frame};
pub use framer::{Framer, Frames, Partitioning};
pub use hash::SPARK_SEED;
pub use order::{Direction, KeyOrder};
