//! Rows on their way through Spark's shuffle: their partitions, and the frames that carry them.

mod block;
mod frame;
mod framer;
mod hash;
mod order;
#[cfg(test)]
mod tests;

pub use block::{Block, Load, Piece, Shape};
pub use frame::{FrameHeader, FrameWriter, read_frames};
pub use framer::{Framer, Frames, Partitioning};
pub use order::{Direction, KeyOrder};
