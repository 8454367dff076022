//! Sorted runs on local disk, as frames.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use arrow::array::ArrayRef;
use icekeel_error::{Error, Result};
use icekeel_shuffle::{Block, FrameWriter, Piece, Shape, read_frames};
use icekeel_storage::{Scratch, ScratchKey};

/// Each frame follows its size, so a run of any length takes no memory.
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

    /// `columns` are those of `piece`.
    pub fn append(&mut self, piece: &Piece, columns: &[ArrayRef]) -> Result<()> {
        let mut bytes = Vec::with_capacity(SIZE_BYTES + piece.bytes());
        bytes.extend([0; SIZE_BYTES]);
        FrameWriter::new(columns)?.append(0..piece.rows(), piece.bytes(), &mut bytes);
        let size = (bytes.len() - SIZE_BYTES) as u64;
        bytes[..SIZE_BYTES].copy_from_slice(&size.to_le_bytes());
        self.key.write_at(&self.file, &bytes, self.size).map_err(|error| failure(&self.scratch, &error))?;
        self.size += bytes.len() as u64;
        Ok(())
    }

    /// Takes the first frame of a run that is not empty.
    pub fn next_block(&self, run: &mut Run, shape: &Shape) -> Result<Block> {
        let mut size = [0; SIZE_BYTES];
        self.read(&mut size, run)?;
        let mut frame = vec![0; u64::from_le_bytes(size) as usize];
        self.read(&mut frame, run)?;
        read_frames(&shape.types, [&frame[..]]).map(|(columns, rows)| Block::new(columns, rows))
    }

    fn read(&self, bytes: &mut [u8], run: &mut Run) -> Result<()> {
        self.file.read_exact_at(bytes, run.start).map_err(|error| failure(&self.scratch, &error))?;
        self.key.apply(bytes, run.start);
        run.start += bytes.len() as u64;
        Ok(())
    }
}
