//! Rows on local disk, as frames.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use arrow::array::UInt16Array;
use arrow::compute::take_arrays;
use icekeel_error::{Error, Result};
use icekeel_shuffle::{Block, Shape, read_frames, write_frame};
use icekeel_storage::{Scratch, ScratchKey};

use crate::piece::Piece;

/// A piece is its size, a frame of its spans, and their order. So a run of any length takes no memory.
const SIZE_BYTES: usize = 8;

/// A stretch of a spill file.
pub type Run = std::ops::Range<u64>;

/// It has no name, so it is gone with the task however that ends.
pub struct SpillFile {
    file: File,
    key: ScratchKey,
    scratch: Scratch,
    pub size: u64,
}

fn failure(scratch: &Scratch, error: &io::Error) -> Error {
    io::Error::other(format!("cannot spill to {}: {error}", scratch.directory.display())).into()
}

impl SpillFile {
    pub fn new(scratch: &Scratch) -> Result<Self> {
        let open = || Ok((tempfile::tempfile_in(&scratch.directory)?, scratch.new_key()?));
        let (file, key) = open().map_err(|error| failure(scratch, &error))?;
        Ok(Self { file, key, scratch: scratch.clone(), size: 0 })
    }

    pub fn append(&mut self, piece: &Piece, blocks: &[Block]) -> Result<()> {
        let mut bytes = Vec::with_capacity(SIZE_BYTES + piece.size.bytes);
        bytes.extend([0; SIZE_BYTES]);
        write_frame(blocks, &piece.spans(), piece.size.bytes, &mut bytes);
        bytes.extend(piece.order().into_iter().flat_map(u16::to_le_bytes));
        let size = (bytes.len() - SIZE_BYTES) as u64;
        bytes[..SIZE_BYTES].copy_from_slice(&size.to_le_bytes());
        self.write(&bytes)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.key.write_at(&self.file, bytes, self.size).map_err(|error| failure(&self.scratch, &error))?;
        self.size += bytes.len() as u64;
        Ok(())
    }

    /// Takes the first piece of a run that is not empty.
    pub fn next_block(&self, run: &mut Run, shape: &Shape) -> Result<Block> {
        let mut size = [0; SIZE_BYTES];
        self.read(&mut size, run)?;
        let mut frame = vec![0; u64::from_le_bytes(size) as usize];
        self.read(&mut frame, run)?;
        let (columns, rows) = read_frames(&shape.types, [&frame[..]])?;
        let order = frame[frame.len() - 2 * rows..].as_chunks().0.iter().copied().map(u16::from_le_bytes);
        let order = UInt16Array::from_iter_values(order);
        drop(frame);
        Block::new(take_arrays(&columns, &order, None).map_err(Error::internal)?, rows)
    }

    /// Takes the first bytes of `run`.
    pub fn read(&self, bytes: &mut [u8], run: &mut Run) -> Result<()> {
        self.file.read_exact_at(bytes, run.start).map_err(|error| failure(&self.scratch, &error))?;
        self.key.apply(bytes, run.start);
        run.start += bytes.len() as u64;
        Ok(())
    }
}
