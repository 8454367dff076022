//! The stage that matches the probe side's rows against a table. It keeps their order.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, new_empty_array};
use arrow::buffer::BooleanBuffer;
use icekeel_error::{Error, Result};
use icekeel_functions::{Conjuncts, Expression, Size};
use icekeel_memory::{Reservation, TaskMemory};
use icekeel_model::{Field, Type, Weight};
use icekeel_scan::{Handling, keep_rows};
use icekeel_shuffle::{Load, Shape};
use icekeel_storage::Interrupt;

use super::Side;
use super::hold::held_table;
use super::pairs::Pairs;
use super::probe::{Probe, Room};
use super::table::{NO_ROW, Table, nulls_of};
use crate::batch::Batch;
use crate::stage::{Intake, Stage};

const MOST_PAIRS: usize = 8192;
/// So many batches of pairs would fill a task's share.
const BATCHES_IN_SHARE: usize = 64;
/// The columns that are tested, those that are given, and the rows that Spark may make of those.
const COPIES: usize = 3;
/// The lists of candidates, matches and lone rows. A probe row's word, candidate and flag take no more.
const LIST_BYTES: usize = 32;
/// The most that a null takes in one array.
const NULL_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Matching {
    /// Every pair that matches, and the rows of either side that match none, with nulls for the other side.
    Pairs {
        keeps_lone_probe_rows: bool,
        keeps_lone_build_rows: bool,
    },
    Semi,
    Anti,
    /// `NOT IN`, where the build side has no null key.
    NullAwareAnti,
}

/// Its places count the probe side's columns and then the build side's.
pub struct Joining {
    pub table: i64,
    pub probe: Side,
    pub matching: Matching,
    /// Over the columns `tested`.
    pub condition: Option<Expression>,
    pub tested: Vec<usize>,
    pub columns: Vec<usize>,
}

pub struct Join {
    work: Joining,
    table: Arc<Table>,
    condition: Option<Conjuncts>,
    /// What evaluating it holds.
    held: Size,
    answer: [Field; 1],
    /// Of a row of nulls on both sides.
    null_bytes: usize,
    probe: Option<Probe>,
    /// The candidates that Spark is yet to answer for.
    doubted: Pairs,
    question: Option<Batch>,
    output: Option<Batch>,
    /// The table's rows before it have been given if they are lone.
    given: usize,
    refusal: Option<Error>,
    interrupt: Interrupt,
    reservation: Reservation,
}

impl Join {
    pub fn new(work: Joining, interrupt: Interrupt, memory: &TaskMemory) -> Result<Self> {
        let table = held_table(work.table)?;
        let of_build = table.columns.iter().map(|column| column.data_type().clone());
        let types = work.probe.columns.iter().map(|column| column.ty.to_arrow()).chain(of_build);
        let condition = work.condition.as_ref().map(|test| Conjuncts::new(std::slice::from_ref(test)));
        Ok(Self {
            condition: condition.transpose().map_err(Error::internal)?,
            held: work.condition.as_ref().map(Expression::held).unwrap_or_default(),
            answer: [Field::required(0, "passes", Type::Boolean)],
            null_bytes: Shape::new(types.collect(), 0).arrays * NULL_BYTES,
            work,
            table,
            probe: None,
            doubted: Pairs::default(),
            question: None,
            output: None,
            given: 0,
            refusal: None,
            interrupt,
            reservation: memory.nothing(),
        })
    }

    fn reserve(&mut self, probe: Load, rows: usize) -> Result<Room> {
        let most_bytes = self.reservation.memory().share() / BATCHES_IN_SHARE;
        let pairs = (most_bytes / (LIST_BYTES + self.held.bytes)).clamp(1, MOST_PAIRS);
        let longest = probe.longest_row + self.table.longest_row;
        // As many rows as there are pairs may be lone.
        let all = pairs * longest + pairs * (probe.longest_row + self.null_bytes);
        let bytes = all.min(2 * most_bytes + 2 * longest + self.null_bytes);
        let lists = pairs * (LIST_BYTES + self.held.bytes) + rows * LIST_BYTES;
        self.reservation.resize((COPIES + self.held.copies) * bytes + 2 * probe.bytes + lists)?;
        Ok(Room { pairs, bytes: (bytes < all).then_some(2 * most_bytes), null_bytes: self.null_bytes })
    }

    fn test_next_candidates(&mut self, mut probe: Probe) -> Result<()> {
        let mut pairs = probe.next_candidates(&self.table);
        if !self.table.is_exact() {
            pairs.retain_equal(&probe.keys, &self.table.keys)?;
        }
        if let Some(condition) = self.condition.as_ref().filter(|_| !pairs.is_empty()) {
            let tested = pairs.gather(probe.batch.rows.columns(), &self.table.columns, &self.work.tested)?;
            match condition.evaluate(|column| tested.rows.column(column), pairs.len()) {
                Ok(passing) => pairs.retain(&passing),
                Err(_) => {
                    (self.probe, self.doubted, self.question) = (Some(probe), pairs, Some(tested));
                    return Ok(());
                }
            }
        }
        self.settle(probe, pairs)
    }

    fn settle(&mut self, mut probe: Probe, mut matches: Pairs) -> Result<()> {
        let is_settled = self.doubted.is_empty();
        let Matching::Pairs { keeps_lone_probe_rows, keeps_lone_build_rows } = self.work.matching else {
            probe.note_first_matches(&matches);
            match !is_settled || probe.goes_on() {
                true => self.probe = Some(probe),
                false => self.output = self.filtered(&probe)?,
            }
            return Ok(());
        };
        if keeps_lone_build_rows {
            self.table.set_matched(&matches.build);
        }
        if keeps_lone_probe_rows {
            matches = probe.with_lone_rows(matches, is_settled);
        }
        self.output = self.gathered(&matches, probe.batch.rows.columns())?;
        self.probe = (!is_settled || probe.goes_on()).then_some(probe);
        Ok(())
    }

    fn gathered(&self, pairs: &Pairs, probe: &[ArrayRef]) -> Result<Option<Batch>> {
        (!pairs.is_empty()).then(|| pairs.gather(probe, &self.table.columns, &self.work.columns)).transpose()
    }

    /// The rows that a semi or an anti join gives.
    fn filtered(&self, Probe { batch, keys, is_matched, .. }: &Probe) -> Result<Option<Batch>> {
        let wanted = self.work.matching == Matching::Semi;
        let mut kept = BooleanBuffer::collect_bool(is_matched.len(), |row| is_matched[row] == wanted);
        if self.work.matching == Matching::NullAwareAnti
            && let Some(nulls) = nulls_of(keys).filter(|_| self.table.rows() > 0)
        {
            kept = &kept & nulls.inner();
        }
        match (kept.count_set_bits(), batch.select(&self.work.columns)?) {
            (0, _) => Ok(None),
            (rows, batch) => Batch::new(keep_rows(batch.rows.columns(), kept)?, rows, None).map(Some),
        }
    }

    /// Each counts as matched once it is given, so that Spark can go on after a refusal.
    fn lone_build_rows(&mut self) -> Result<Option<Batch>> {
        let keeps_them = matches!(self.work.matching, Matching::Pairs { keeps_lone_build_rows: true, .. });
        if !keeps_them || self.given == self.table.rows() {
            return Ok(None);
        }
        let room = match self.reserve(Load::default(), 0) {
            Ok(room) => room,
            Err(refusal) => {
                (self.refusal, self.given) = (Some(refusal), self.table.rows());
                return Ok(None);
            }
        };
        let (mut lone, mut bytes) = (Pairs::default(), 0);
        while self.given < self.table.rows()
            && lone.len() < room.pairs
            && room.bytes.is_none_or(|most| bytes <= most)
        {
            if !self.table.is_matched(self.given) {
                lone.push(NO_ROW, self.given as u32);
                bytes += room.null_bytes + Weight::of(&self.table.columns, self.given..self.given + 1).bytes;
            }
            self.given += 1;
        }
        self.table.set_matched(&lone.build);
        let probe = self.work.probe.columns.iter().map(|column| new_empty_array(&column.ty.to_arrow()));
        self.gathered(&lone, &Vec::from_iter(probe))
    }
}

impl Stage for Join {
    fn handling(&self) -> Handling {
        Handling::ONE_COPY
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        let (columns, rows) = (batch.rows.columns(), batch.rows.len());
        let room = match self.reserve(Load::of(columns, rows), rows) {
            Ok(room) => room,
            Err(refusal) => return Ok(Intake::Refused(refusal)),
        };
        let (keys, needs_one) =
            (self.work.probe.keys_of(columns)?, !matches!(self.work.matching, Matching::Pairs { .. }));
        self.probe = Some(Probe::new(batch.clone(), keys, &self.table, room, needs_one)?);
        Ok(Intake::Taken)
    }

    fn own_doubt(&mut self) -> Option<Batch> {
        self.question.take()
    }

    fn answer_fields(&self) -> &[Field] {
        &self.answer
    }

    fn take_answered(&mut self, batch: &Batch, answers: &[ArrayRef]) -> Result<Intake> {
        let probe = self.probe.take().ok_or_else(|| Error::internal("a join has no rows in doubt"))?;
        let mut pairs = self.doubted.take_first(batch.rows.len());
        pairs.retain(answers[0].as_boolean().values());
        self.settle(probe, pairs).map(|()| Intake::Taken)
    }

    fn next_output(&mut self, has_input_ended: bool) -> Result<Option<Batch>> {
        while self.output.is_none()
            && self.doubted.is_empty()
            && let Some(probe) = self.probe.take()
        {
            self.interrupt.check()?;
            self.test_next_candidates(probe)?;
        }
        if has_input_ended { self.lone_build_rows() } else { Ok(self.output.take()) }
    }

    fn setback(&mut self) -> Option<Intake> {
        self.refusal.take().map(Intake::Refused)
    }
}
