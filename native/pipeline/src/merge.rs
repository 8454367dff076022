//! The stage that merges partial aggregates, and gives each group once.
//!
//! It hashes while its groups fit. After that they and all later rows go into buckets on disk, each of which is then
//! merged in the same way. Once it is refused memory it gives all that is left unmerged, which Spark then merges.

use std::iter;

use arrow::array::Array;
use icekeel_error::{Error, ErrorKind, Result};
use icekeel_memory::{Reservation, TaskMemory};
use icekeel_scan::Handling;
use icekeel_shuffle::{Load, Shape};
use icekeel_sort::Buckets;
use icekeel_storage::{Interrupt, Scratch};

use crate::aggregate::{Aggregation, PartialAggregate};
use crate::batch::{Batch, Slices};
use crate::stage::{Intake, Stage};
use crate::values::Values;

/// Groups that so many divisions have not made fit are few and large.
const MOST_LEVELS: i32 = 4;
/// Dividing the groups would take more than one such part of the share.
const SMALL_TABLES_IN_SHARE: usize = 16;

/// Rows that share no group with any others.
struct Part {
    batches: Box<dyn Iterator<Item = Result<Batch>> + Send>,
    /// How often they have been divided.
    level: i32,
}

impl Part {
    fn of(batches: impl Iterator<Item = Batch> + Send + 'static) -> Self {
        Self { batches: Box::new(batches.map(Ok)), level: 0 }
    }
}

pub struct Merge {
    table: PartialAggregate,
    keys: Values,
    /// What is being merged. The first part has no batches of its own, since Spark offers them.
    part: Part,
    /// For the part's rows, once they have outgrown the table.
    buckets: Option<Buckets>,
    /// Groups that have left the table and are yet to go into the buckets.
    evicted: Slices,
    /// The last comes next.
    waiting: Vec<Part>,
    output: Slices,
    was_refused: bool,
    setback: Option<Intake>,
    spilled_bytes: u64,
    shape: Shape,
    scratch: Scratch,
    interrupt: Interrupt,
    reservation: Reservation,
}

impl Merge {
    pub fn new(
        aggregation: &Aggregation,
        scratch: Scratch,
        interrupt: Interrupt,
        memory: &TaskMemory,
    ) -> Result<Self> {
        let types = aggregation.columns.iter().map(|column| column.ty.to_arrow());
        Ok(Self {
            table: PartialAggregate::new(aggregation, memory)?,
            keys: Values::new(aggregation.keys.iter())?,
            part: Part::of(iter::empty()),
            buckets: None,
            evicted: Slices::default(),
            waiting: Vec::new(),
            output: Slices::default(),
            was_refused: false,
            setback: None,
            spilled_bytes: 0,
            shape: Shape::new(types.collect(), memory.share()),
            scratch,
            interrupt,
            reservation: memory.nothing(),
        })
    }

    /// Fails for lack of memory without having taken a row.
    fn add(&mut self, batch: &Batch) -> Result<Intake> {
        if self.buckets.is_none() {
            let (Handling { copies, row_bytes }, rows) = (self.table.handling(), batch.rows.len());
            let held = self.table.held_bytes();
            let bytes = held + copies * Load::of(batch.rows.columns(), rows).bytes + rows * row_bytes;
            let share = self.reservation.memory().share();
            if bytes <= share / 2 && self.reservation.resize_if_spare(bytes) {
                return self.table.take(batch);
            }
            if self.part.level == MOST_LEVELS || bytes <= share / SMALL_TABLES_IN_SHARE {
                return self.reservation.resize(bytes).and_then(|()| self.table.take(batch));
            }
            self.evict(held / 2)?;
        }
        self.spill(batch).map(|()| Intake::Taken)
    }

    /// The table's groups go first, so that each group's rows stay in their order.
    fn evict(&mut self, bytes: usize) -> Result<()> {
        let memory = self.reservation.memory();
        self.buckets = Some(Buckets::new(self.shape.clone(), self.part.level + 1, &self.scratch, memory)?);
        self.evicted = self.table.emit(false)?;
        self.reservation.shrink_to(bytes);
        while let Some(groups) = self.evicted.peek() {
            self.spill(&groups)?;
            self.evicted.next();
        }
        self.reservation.shrink_to(0);
        Ok(())
    }

    fn spill(&mut self, batch: &Batch) -> Result<()> {
        let (keys, buckets) = (self.keys.evaluate(batch), self.buckets.as_mut());
        let (keys, buckets) = keys.zip(buckets).ok_or_else(|| Error::internal("some rows have no bucket"))?;
        buckets.push(batch.rows.columns(), &keys, batch.rows.len())
    }

    fn queue_buckets(&mut self) -> Result<()> {
        let (buckets, bytes) = self.buckets.take().map(Buckets::finish).transpose()?.unwrap_or_default();
        self.spilled_bytes += bytes;
        for bucket in buckets {
            let batches = bucket.map(|read| read.and_then(|(columns, rows)| Batch::new(columns, rows, None)));
            self.waiting.push(Part { batches: Box::new(batches), level: self.part.level + 1 });
        }
        Ok(())
    }

    /// Turns a lack of memory into a refusal. It then queues all its rows, the earliest last. `own` is a batch that
    /// Spark does not have.
    fn unless_refused(&mut self, added: Result<Intake>, own: Option<Batch>) -> Result<Intake> {
        let refusal = match added {
            Err(refusal) if refusal.kind() == ErrorKind::Memory => refusal,
            other => return other,
        };
        self.was_refused = true;
        let earlier = std::mem::take(&mut self.evicted).chain(self.table.emit(false)?).chain(own);
        self.waiting.extend([std::mem::replace(&mut self.part, Part::of(iter::empty())), Part::of(earlier)]);
        self.queue_buckets().map(|()| Intake::Refused(refusal))
    }
}

impl Stage for Merge {
    fn handling(&self) -> Handling {
        Handling::ONE_COPY
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        let added = self.add(batch);
        self.unless_refused(added, None)
    }

    fn next_output(&mut self, has_input_ended: bool) -> Result<Option<Batch>> {
        while has_input_ended && self.setback.is_none() {
            if let Some(groups) = self.output.next() {
                return Ok(Some(groups));
            }
            self.interrupt.check()?;
            match self.part.batches.next().transpose()? {
                Some(batch) if self.was_refused => return Ok(Some(batch)),
                Some(batch) => {
                    let added = self.add(&batch);
                    let intake = self.unless_refused(added, Some(batch))?;
                    self.setback = Some(intake).filter(|intake| !matches!(intake, Intake::Taken));
                }
                None => {
                    self.queue_buckets()?;
                    let bytes = self.table.held_bytes() / 2;
                    self.output = self.table.emit(false)?;
                    // Whatever takes the groups needs room too.
                    self.reservation.shrink_to(bytes);
                    match self.waiting.pop() {
                        Some(part) => self.part = part,
                        None => return Ok(self.output.next()),
                    }
                }
            }
        }
        Ok(None)
    }

    fn setback(&mut self) -> Option<Intake> {
        self.setback.take()
    }

    fn spilled_bytes(&self) -> u64 {
        self.spilled_bytes
    }
}
