//! The rows of a partition for which there is no room to open a file yet.
//!
//! An open file costs a page and a dictionary for each column. A backlog is one run of bytes, which can
//! spill, so a task can have thousands and still write each partition's files as if it had only that one.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use icekeel_error::Result;

use crate::input::{Input, Levels, Values};
use crate::schema::Leaf;
use crate::spill::{Spillable, SpilledReader};

/// About how much is read back at a time.
const REPLAY_BYTES: usize = 1 << 20;
const READ_BUFFER_BYTES: usize = 64 << 10;

/// Runs of rows. Each is a count, and for every column its values and then its levels, after their lengths.
#[derive(Default)]
pub struct Backlog {
    pub bytes: Spillable,
    runs: usize,
}

impl Backlog {
    pub fn append(&mut self, leaves: &[Leaf], inputs: &[Input], rows: Range<usize>) {
        let (out, mut levels) = (&mut self.bytes.tail, Levels::default());
        out.extend((rows.len() as u32).to_le_bytes());
        for (leaf, input) in leaves.iter().zip(inputs) {
            let header = out.len();
            out.extend([0; 4]);
            input.copy(leaf, rows.clone(), usize::MAX, &mut levels, out);
            let length = u32::try_from(out.len() - header - 4).expect("a batch's column is under 4 GiB");
            out[header..header + 4].copy_from_slice(&length.to_le_bytes());
            if leaf.max_repetition > 0 {
                out.extend((levels.repetitions.len() as u32).to_le_bytes());
                out.append(&mut levels.repetitions);
            }
            out.append(&mut levels.definitions);
        }
        self.runs += 1;
    }

    pub fn replay(self) -> Replay {
        Replay {
            reader: BufReader::with_capacity(READ_BUFFER_BYTES, self.bytes.into_reader()),
            runs: self.runs,
        }
    }
}

pub struct Replay {
    reader: BufReader<SpilledReader>,
    runs: usize,
}

impl Replay {
    /// The next rows and their number.
    pub fn next(&mut self, leaves: &[Leaf]) -> Result<Option<(Vec<Input>, usize)>> {
        let mut columns = vec![(Levels::default(), Vec::new()); leaves.len()];
        let (mut rows, mut bytes) = (0, 0);
        while self.runs > 0 && bytes < REPLAY_BYTES {
            let count = self.length()?;
            for (leaf, (levels, plain)) in leaves.iter().zip(&mut columns) {
                let length = self.length()?;
                self.read_onto(plain, length)?;
                let mut slots = if leaf.max_definition > 0 { count } else { 0 };
                if leaf.max_repetition > 0 {
                    slots = self.length()?;
                    self.read_onto(&mut levels.repetitions, slots)?;
                }
                self.read_onto(&mut levels.definitions, slots)?;
                bytes += length + slots;
            }
            rows += count;
            self.runs -= 1;
        }
        let inputs = leaves.iter().zip(columns).map(|(leaf, (levels, plain))| {
            Input::levelled(leaf, levels, Values::of_plain(leaf.physical, plain))
        });
        Ok((rows > 0).then(|| (inputs.collect(), rows)))
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.reader.read_exact(&mut bytes)?;
        Ok(u32::from_le_bytes(bytes) as usize)
    }

    fn read_onto(&mut self, out: &mut Vec<u8>, count: usize) -> io::Result<()> {
        if let Some(buffered) = self.reader.buffer().get(..count) {
            out.extend_from_slice(buffered);
            self.reader.consume(count);
            return Ok(());
        }
        let start = out.len();
        out.resize(start + count, 0);
        self.reader.read_exact(&mut out[start..])
    }
}
