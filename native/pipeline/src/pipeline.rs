//! Pulls batches from a source through the stages into a sink, until it needs Spark for something.

use std::sync::Arc;

use arrow::array::Array;
use icekeel_error::{Error, Result};
use icekeel_memory::{Reservation, Slot, TaskMemory};
use icekeel_scan::{Handling, Leftover, RowFilter, Scan, Top};
use icekeel_spark_rows::to_columns;
use icekeel_storage::Interrupt;
use icekeel_write::{Host, Writer};

use crate::admit::Admit;
use crate::aggregate::PartialAggregate;
use crate::batch::Batch;
use crate::delegate::Delegate;
use crate::exchange::{FromFrames, ToFrames};
use crate::filter::Filter;
use crate::join::{Divide, Hold, Join};
use crate::merge::Merge;
use crate::operator::{Operator, Work};
use crate::project::Project;
use crate::sink::Sink;
use crate::sort::Sort;
use crate::source::{Source, SparkInput};
use crate::stage::{Intake, Stage};

/// Why a pipeline has stopped.
pub enum Step {
    Output(Batch),
    /// The stage with this index cannot take the batch until Spark's expressions `answer` for it.
    InDoubt(usize, Batch),
    /// An ANSI sum of longs has overflowed, which Spark must report.
    SumOverflowed,
    /// The stages have given all that they made of the rows so far, so what Java makes of the rest follows in order.
    /// The scan goes on with the next split.
    LeftToJava(Leftover),
    /// There was no room for the rows that Spark last offered, and none of them was taken. All earlier rows are
    /// still written or given when the input ends. After the input has ended, it marks the later batches as unfinished.
    Refused(Error),
    NeedsInput,
    Ended,
}

pub struct Pipeline {
    source: Source,
    /// From the source on.
    stages: Vec<RunningStage>,
    sink: Sink,
    interrupt: Interrupt,
    rows_left_to_spark: u64,
    /// For the rows that Spark offers.
    offered: Reservation,
    /// Last, so that everything else is freed while the task still has its floor.
    slot: Arc<Slot>,
}

struct RunningStage {
    stage: Box<dyn Stage>,
    input: Input,
}

enum Input {
    Open,
    /// No later batch passes this one, so the stage sees its rows in order.
    InDoubt(Batch),
    Overflowed,
    LeftToJava(Leftover),
    Ended,
}

impl Pipeline {
    pub fn new(root: Operator, interrupt: Interrupt, slot: Arc<Slot>) -> Result<Self> {
        let memory = &slot.memory;
        let misplaced = || Error::internal("the plan is not a source, some stages and a sink");
        let sink = match root.work {
            Work::ToSpark => Sink::Spark,
            Work::Write(task) => Sink::Files(Box::new(Writer::new(task, interrupt, memory)?)),
            _ => return Err(misplaced()),
        };
        let (mut stages, mut next) = (Vec::<RunningStage>::new(), root.input);
        // The filter that lies directly above, with which a scan leaves rows out early.
        let mut filter_above: Option<Arc<dyn RowFilter>> = None;
        let source = loop {
            let Operator { work, input } = *next.ok_or_else(misplaced)?;
            let filter = filter_above.take();
            let of_stages = stages.iter().map(|running| running.stage.handling());
            let stage: Box<dyn Stage> = match work {
                Work::Scan(mut task) => {
                    task.filter = filter;
                    let handlings = of_stages.chain(task.top.as_ref().map(Top::handling));
                    task.limits.handling = handlings.reduce(Handling::and).unwrap_or(task.limits.handling);
                    break Source::Scan {
                        scan: Box::new(Scan::new(task, interrupt, memory.clone())),
                        rows_scanned: 0,
                    };
                }
                Work::FromSpark(input) => break Source::Spark(input),
                Work::Filter { conjuncts, columns } => {
                    let stage = Filter::new(&conjuncts, columns)?;
                    filter_above = Some(Arc::clone(&stage.conjuncts) as _);
                    Box::new(stage)
                }
                Work::Aggregate(aggregation) => Box::new(PartialAggregate::new(&aggregation, memory)?),
                Work::Merge(aggregation, scratch) => {
                    Box::new(Merge::new(&aggregation, scratch, interrupt, memory)?)
                }
                Work::Delegate(delegation) => Box::new(Delegate::new(delegation)),
                Work::Project { computed, outputs } => Box::new(Project::new(&computed, outputs)?),
                Work::Sort(ordering) => Box::new(Sort::new(ordering, interrupt, memory)?),
                Work::ToFrames(distribution) => Box::new(ToFrames::new(distribution, memory)?),
                Work::FromFrames(columns) => Box::new(FromFrames::new(&columns, memory)),
                Work::Admit => {
                    Box::new(Admit::new(of_stages.fold(Handling::ONE_COPY, Handling::and), memory))
                }
                Work::Hold(holding) => Box::new(Hold::new(holding, memory)),
                Work::Join(joining) => Box::new(Join::new(joining, interrupt, memory)?),
                Work::Divide { side, level, scratch } => {
                    Box::new(Divide::new(side, level, &scratch, memory)?)
                }
                Work::ToSpark | Work::Write(_) => return Err(misplaced()),
            };
            stages.insert(0, RunningStage { stage, input: Input::Open });
            next = input;
        };
        // The writer names a row to its host by its place among those that Spark gave.
        if matches!(sink, Sink::Files(_)) && !(stages.is_empty() && matches!(source, Source::Spark(_))) {
            return Err(Error::internal("a write takes its rows straight from Spark"));
        }
        Ok(Self { source, stages, sink, interrupt, rows_left_to_spark: 0, offered: memory.nothing(), slot })
    }

    pub fn memory(&self) -> &TaskMemory {
        &self.slot.memory
    }

    /// `copy` gives `size` bytes: a word of zeros, and then each `UnsafeRow` after a word with its size. It is not
    /// called if there is no room for them, and the next step then says so.
    pub fn offer_rows(&mut self, size: usize, copy: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        let needed = self.input()?.memory_for(size);
        if self.offered.resize(needed).is_err() {
            self.sink.release_memory()?;
        }
        match self.offered.resize(needed) {
            Ok(()) => self.input()?.offer_rows(copy()?),
            Err(refusal) => self.input().map(|input| input.refuse(refusal)),
        }
    }

    pub fn input(&mut self) -> Result<&mut SparkInput> {
        match &mut self.source {
            Source::Spark(input) => Ok(input),
            Source::Scan { .. } => Err(Error::internal("a scan takes no rows from Spark")),
        }
    }

    pub fn metrics(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let spilled = self.stages.iter().map(|running| running.stage.spilled_bytes()).sum();
        self.source
            .metrics()
            .into_iter()
            .chain([("rows_left_to_spark", self.rows_left_to_spark), ("bytes_spilled", spilled)])
    }

    pub fn advance(&mut self, host: &mut dyn Host) -> Result<Step> {
        loop {
            match pull(&mut self.source, &mut self.stages, self.interrupt)? {
                Step::Output(batch) => {
                    if let Some(step) = self.sink.accept(batch, host)? {
                        return Ok(step);
                    }
                }
                Step::Ended => {
                    self.offered.shrink_to(0);
                    return self.sink.finish(host).map(|()| Step::Ended);
                }
                other => return Ok(other),
            }
        }
    }

    /// Takes Spark's values for the first rows of the batch that `stage` is in doubt about, as `UnsafeRow`s. The
    /// rest stay in doubt. So Spark can stop before a row that fails, which a limit may never reach.
    pub fn answer(&mut self, stage: usize, bytes: Vec<u8>) -> Result<()> {
        let unasked = || Error::internal("Spark answered for rows that are not in doubt");
        let RunningStage { stage, input } = self.stages.get_mut(stage).ok_or_else(unasked)?;
        let (answers, rows) = to_columns(stage.answer_fields(), &[], bytes.into())?;
        let batch = match input {
            Input::InDoubt(batch) if (1..=batch.rows.len()).contains(&rows) => batch,
            _ => return Err(unasked()),
        };
        self.rows_left_to_spark += rows as u64;
        let rows = stage.rows_settled_by(rows);
        *input = match stage.take_answered(&batch.slice(0..rows), &answers)? {
            Intake::Taken if rows == batch.rows.len() => Input::Open,
            Intake::Taken => Input::InDoubt(batch.slice(rows..batch.rows.len())),
            Intake::SumOverflowed => Input::Overflowed,
            Intake::InDoubt | Intake::Refused(_) => {
                return Err(Error::internal("a stage turned Spark's answer down"));
            }
        };
        Ok(())
    }
}

/// The next output of the last of `stages`, or why there is none.
fn pull(source: &mut Source, stages: &mut [RunningStage], interrupt: Interrupt) -> Result<Step> {
    let Some((RunningStage { stage, input }, earlier)) = stages.split_last_mut() else {
        return source.next_step();
    };
    let mut has_taken = false;
    loop {
        if !matches!(input, Input::Overflowed)
            && let Some(batch) = stage.next_output(matches!(input, Input::Ended | Input::LeftToJava(_)))?
        {
            return Ok(Step::Output(batch));
        }
        if let Some(batch) = stage.own_doubt() {
            *input = Input::InDoubt(batch);
        }
        match input {
            Input::InDoubt(batch) => return Ok(Step::InDoubt(earlier.len(), stage.question(batch)?)),
            Input::Overflowed => return Ok(Step::SumOverflowed),
            Input::Ended => {
                return Ok(match stage.setback() {
                    Some(Intake::SumOverflowed) => Step::SumOverflowed,
                    Some(Intake::Refused(refusal)) => Step::Refused(refusal),
                    _ => Step::Ended,
                });
            }
            Input::LeftToJava(_) => {
                if let Input::LeftToJava(leftover) = std::mem::replace(input, Input::Open) {
                    return Ok(Step::LeftToJava(leftover));
                }
            }
            // Spark looks for a cancellation between batches, and this stage may give none for long.
            Input::Open if has_taken => interrupt.check()?,
            Input::Open => has_taken = true,
        }
        *input = match pull(source, earlier, interrupt)? {
            Step::Output(batch) => match stage.take(&batch)? {
                Intake::Taken => Input::Open,
                Intake::InDoubt => Input::InDoubt(batch),
                Intake::SumOverflowed => Input::Overflowed,
                Intake::Refused(refusal) => return Ok(Step::Refused(refusal)),
            },
            Step::LeftToJava(leftover) => Input::LeftToJava(leftover),
            Step::Ended => Input::Ended,
            other => return Ok(other),
        };
    }
}
