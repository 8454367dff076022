//! Bytes that can wait on local disk.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use icekeel_error::{Error, ErrorKind, Result};

/// Past this a new file is started, so that disk comes free as the older ones are read back.
const FILE_BYTES: u64 = 1 << 30;

/// Appends to nameless files, each of which lasts until its last extent is dropped.
pub struct SpillSpace {
    directory: PathBuf,
    file: Weak<File>,
    end: u64,
}

impl SpillSpace {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, file: Weak::new(), end: 0 }
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<Extent> {
        let file = match self.file.upgrade().filter(|_| self.end < FILE_BYTES) {
            Some(file) => file,
            None => {
                let file = Arc::new(tempfile::tempfile_in(&self.directory)?);
                (self.file, self.end) = (Arc::downgrade(&file), 0);
                file
            }
        };
        let offset = self.end;
        file.write_all_at(bytes, offset)?;
        self.end += bytes.len() as u64;
        Ok(Extent { file, offset, length: bytes.len() })
    }
}

struct Extent {
    file: Arc<File>,
    offset: u64,
    length: usize,
}

impl Read for Extent {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = out.len().min(self.length);
        self.file.read_exact_at(&mut out[..count], self.offset)?;
        self.offset += count as u64;
        self.length -= count;
        Ok(count)
    }
}

/// Bytes that are appended to, and then read once from the front.
#[derive(Default)]
pub struct Spillable {
    extents: Vec<Extent>,
    spilled: usize,
    pub tail: Vec<u8>,
}

impl Spillable {
    pub fn size(&self) -> usize {
        self.spilled + self.tail.len()
    }

    /// What stays in memory after `spill`.
    pub fn index_memory(&self) -> usize {
        self.extents.capacity() * size_of::<Extent>()
    }

    pub fn spill(&mut self, space: &mut SpillSpace) -> Result<()> {
        if !self.tail.is_empty() {
            let extent = space.append(&self.tail).map_err(|error| {
                Error::new(ErrorKind::Io, format!("cannot spill to {}: {error}", space.directory.display()))
            })?;
            self.extents.push(extent);
            self.spilled += self.tail.len();
        }
        self.tail = Vec::new();
        Ok(())
    }

    pub fn into_reader(mut self) -> SpilledReader {
        self.extents.reverse();
        SpilledReader { last_first: self.extents, tail: Cursor::new(self.tail) }
    }
}

pub struct SpilledReader {
    last_first: Vec<Extent>,
    tail: Cursor<Vec<u8>>,
}

impl Read for SpilledReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.last_first.pop_if(|extent| extent.length == 0);
        match self.last_first.last_mut() {
            Some(extent) => extent.read(out),
            None => self.tail.read(out),
        }
    }
}
