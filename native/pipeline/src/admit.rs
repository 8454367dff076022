//! The first stage where Spark feeds stages that are never refused. It reserves for them, as a scan does.

use arrow::array::Array;
use icekeel_error::Result;
use icekeel_memory::{Reservation, TaskMemory};
use icekeel_scan::Handling;
use icekeel_shuffle::Load;

use crate::batch::{Batch, Slices};
use crate::stage::{Intake, Stage};

/// A batch whose handling would take more than one such part of the share is given in slices.
const PARTS_OF_SHARE: usize = 8;

pub struct Admit {
    /// Of the later stages.
    handling: Handling,
    output: Slices,
    reservation: Reservation,
}

impl Admit {
    pub fn new(handling: Handling, memory: &TaskMemory) -> Self {
        Self { handling, output: Slices::default(), reservation: memory.nothing() }
    }
}

impl Stage for Admit {
    fn handling(&self) -> Handling {
        self.handling
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        let (Handling { copies, row_bytes }, rows) = (self.handling, batch.rows.len());
        let load = Load::of(batch.rows.columns(), rows);
        let (whole, longest) =
            (copies * load.bytes + rows * row_bytes, copies * load.longest_row + row_bytes);
        let most = self.reservation.memory().share() / PARTS_OF_SHARE;
        let slice_rows = if whole <= most { rows } else { (most / longest).max(1) };
        if let Err(refusal) = self.reservation.resize(whole.min(slice_rows * longest)) {
            return Ok(Intake::Refused(refusal));
        }
        self.output = Slices::of(batch.clone(), slice_rows);
        Ok(Intake::Taken)
    }

    fn next_output(&mut self, _: bool) -> Result<Option<Batch>> {
        Ok(self.output.next())
    }
}
