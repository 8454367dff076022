//! Divides rows on local disk by their keys, so that each bucket can be worked on in memory.

use std::sync::Arc;

use arrow::array::ArrayRef;
use icekeel_error::Result;
use icekeel_memory::{Reservation, TaskMemory};
use icekeel_shuffle::{Framer, Frames, Load, Partitioning, SPARK_SEED, Shape, read_frames};
use icekeel_storage::Scratch;

use crate::spill::{Run, SpillFile};

const BUCKETS: u32 = 64;
/// A frame, its lengths and its arrays, and those of the one before.
const READING_PIECES: usize = 4;

pub struct Buckets {
    shape: Shape,
    framer: Framer,
    file: SpillFile,
    frames: Vec<Vec<Run>>,
    taken: Load,
    /// So that whatever has been taken can be read, with no further request.
    reading: Reservation,
}

/// Gives its rows in the order in which they were taken, as columns and their length.
pub struct Bucket {
    shared: Arc<(Shape, SpillFile, Reservation)>,
    frames: std::vec::IntoIter<Run>,
}

impl Buckets {
    /// A bucket is divided again at the next `level`. The first is 1, since a shuffle has divided the rows before.
    pub fn new(shape: Shape, level: i32, scratch: &Scratch, memory: &TaskMemory) -> Result<Self> {
        let partitioning = Partitioning::Hash { count: BUCKETS, seed: SPARK_SEED + level };
        Ok(Self {
            framer: Framer::new(shape.clone(), partitioning, memory),
            shape,
            file: SpillFile::new(scratch)?,
            frames: vec![Vec::new(); BUCKETS as usize],
            taken: Load::default(),
            reading: memory.nothing(),
        })
    }

    /// `keys` are in their carriers. After a refusal it can still give every earlier row.
    pub fn push(&mut self, columns: &[ArrayRef], keys: &[ArrayRef], rows: usize) -> Result<()> {
        self.taken.add(Load::of(columns, rows));
        self.reading.grow_to(READING_PIECES * self.taken.piece_bytes(&self.shape))?;
        self.framer.admit(columns, rows, rows * 3 * size_of::<u32>())?;
        self.framer.push(columns, keys, rows)?;
        self.write_frames(false)
    }

    fn write_frames(&mut self, has_input_ended: bool) -> Result<()> {
        while let Some(Frames { partitions, ends, bytes }) = self.framer.next_frames(has_input_ended)? {
            let (first, mut start) = (self.file.size, self.file.size);
            self.file.write(&bytes)?;
            for (bucket, end) in partitions.into_iter().zip(ends) {
                let end = first + end as u64;
                self.frames[bucket as usize].push(std::mem::replace(&mut start, end)..end);
            }
        }
        Ok(())
    }

    /// Every bucket, and the bytes that they take on disk.
    pub fn finish(mut self) -> Result<(Vec<Bucket>, u64)> {
        self.write_frames(true)?;
        let (bytes, shared) = (self.file.size, Arc::new((self.shape, self.file, self.reading)));
        let bucket = |frames: Vec<Run>| Bucket { shared: Arc::clone(&shared), frames: frames.into_iter() };
        Ok((self.frames.into_iter().map(bucket).collect(), bytes))
    }
}

impl Iterator for Bucket {
    type Item = Result<(Vec<ArrayRef>, usize)>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut place, (shape, file, _)) = (self.frames.next()?, &*self.shared);
        let mut frame = vec![0; (place.end - place.start) as usize];
        Some(file.read(&mut frame, &mut place).and_then(|()| read_frames(&shape.types, [&frame[..]])))
    }
}
