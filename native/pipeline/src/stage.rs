//! What a pipeline asks of each of its stages.

use arrow::array::ArrayRef;
use icekeel_error::{Error, Result};
use icekeel_model::Field;
use icekeel_scan::Handling;

use crate::batch::Batch;

pub enum Intake {
    Taken,
    /// A row might raise one of Spark's errors. The stage is as it was before the call.
    InDoubt,
    /// An ANSI sum of longs has overflowed, which ends the task.
    SumOverflowed,
    /// There is no room for the batch. Only a stage that Spark feeds may say so, since Spark still has the rows.
    Refused(Error),
}

/// A stage takes a batch wholly or not at all, and is given one only while it has no output waiting.
pub trait Stage: Send {
    /// What it needs to take one batch, which a scan reserves. So a scan's stage is never refused for a batch, and
    /// reserves only what it holds beyond that. Refused that, it gives its rows early or spills them.
    fn handling(&self) -> Handling;

    fn take(&mut self, batch: &Batch) -> Result<Intake>;

    /// Rows of its own making that are in doubt, and keep it from giving more. They are answered as a batch is.
    fn own_doubt(&mut self) -> Option<Batch> {
        None
    }

    /// The rows that Spark is shown for a batch that is in doubt.
    fn question(&mut self, batch: &Batch) -> Result<Batch> {
        Ok(batch.clone())
    }

    /// How many of that batch's first rows are settled once so many of the question's are.
    fn rows_settled_by(&self, answers: usize) -> usize {
        answers
    }

    /// The values that Spark's expressions must work out for each row that is in doubt.
    fn answer_fields(&self) -> &[Field] {
        &[]
    }

    /// As `take`, with those values. It is never in doubt, and never refused.
    fn take_answered(&mut self, _: &Batch, _: &[ArrayRef]) -> Result<Intake> {
        Err(Error::internal("Spark answered a stage that asks nothing"))
    }

    /// `None` when it needs more input, or has given all that it will. A batch is never empty. A scan's input also
    /// ends, for a while, where the scan leaves rows to Java.
    fn next_output(&mut self, has_input_ended: bool) -> Result<Option<Batch>>;

    /// What stopped its output after its input had ended. After a refusal it goes on, with rows that Spark must finish.
    fn setback(&mut self) -> Option<Intake> {
        None
    }

    fn spilled_bytes(&self) -> u64 {
        0
    }
}
