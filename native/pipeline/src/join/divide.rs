//! The stage that divides one side of a join on local disk, so that each part of the build side fits in memory.

use arrow::array::Array;
use icekeel_error::{ErrorKind, Result};
use icekeel_memory::TaskMemory;
use icekeel_scan::Handling;
use icekeel_sort::{Bucket, Buckets};
use icekeel_storage::Scratch;

use super::Side;
use crate::batch::{Batch, Origin};
use crate::stage::{Intake, Stage};

/// Gives all its rows once its input has ended, part by part. A batch's split is the number of its part.
pub struct Divide {
    side: Side,
    buckets: Option<Buckets>,
    /// The last comes next.
    parts: Vec<(usize, Bucket)>,
    spilled_bytes: u64,
}

impl Divide {
    pub fn new(side: Side, level: i32, scratch: &Scratch, memory: &TaskMemory) -> Result<Self> {
        let buckets = Some(Buckets::new(side.shape(memory), level, scratch, memory)?);
        Ok(Self { side, buckets, parts: Vec::new(), spilled_bytes: 0 })
    }
}

impl Stage for Divide {
    fn handling(&self) -> Handling {
        Handling::ONE_COPY
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        let (columns, rows) = (batch.rows.columns(), batch.rows.len());
        let keys = self.side.keys_of(columns)?;
        match self.buckets.iter_mut().try_for_each(|buckets| buckets.push(columns, &keys, rows)) {
            Err(refusal) if refusal.kind() == ErrorKind::Memory => Ok(Intake::Refused(refusal)),
            pushed => pushed.map(|()| Intake::Taken),
        }
    }

    fn next_output(&mut self, has_input_ended: bool) -> Result<Option<Batch>> {
        if let Some(buckets) = self.buckets.take_if(|_| has_input_ended) {
            let (parts, bytes) = buckets.finish()?;
            (self.parts, self.spilled_bytes) = (parts.into_iter().enumerate().rev().collect(), bytes);
        }
        while let Some((number, part)) = self.parts.last_mut() {
            if let Some((columns, rows)) = part.next().transpose()? {
                return Batch::new(columns, rows, Some(Origin { split: *number, positions: 0..0 })).map(Some);
            }
            self.parts.pop();
        }
        Ok(None)
    }

    fn spilled_bytes(&self) -> u64 {
        self.spilled_bytes
    }
}
