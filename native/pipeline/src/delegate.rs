//! The stage that has Spark work out what no native function can, from just the columns that this needs.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take_arrays;
use arrow::datatypes::Schema;
use icekeel_error::{Error, Result};
use icekeel_model::Field;
use icekeel_scan::Handling;

use crate::batch::Batch;
use crate::groups::new_groups;
use crate::stage::{Intake, Stage};

/// What finding repeats takes for each operand of a row, and spreading the answers for each result.
const VALUE_BYTES: usize = 64;
/// After so many rows it stops looking for repeats, unless half were.
const TRIAL_ROWS: usize = 32 << 10;

pub struct Delegation {
    pub operands: Vec<usize>,
    pub results: Vec<Field>,
    /// Whether one answer holds for all rows with equal operands.
    pub spares_repeats: bool,
}

pub struct Delegate {
    work: Delegation,
    /// For each row in doubt, its place in the question. Places first appear in ascending order.
    places: Option<Vec<u32>>,
    rows_seen: usize,
    rows_asked: usize,
    output: Option<Batch>,
}

impl Delegate {
    pub fn new(work: Delegation) -> Self {
        Self { work, places: None, rows_seen: 0, rows_asked: 0, output: None }
    }

    fn distinct(&mut self, operands: &Batch) -> Result<Batch> {
        let schema = Arc::new(Schema::new(operands.rows.fields().clone()));
        let (mut table, mut groups) = (new_groups(&schema).map_err(Error::internal)?, Vec::new());
        table.intern(operands.rows.columns(), &mut groups).map_err(Error::internal)?;
        let (mut place_of_group, mut first_rows) = (vec![None; table.len()], Vec::new());
        let place = |(row, group): (u32, usize)| {
            *place_of_group[group].get_or_insert_with(|| {
                first_rows.push(row);
                first_rows.len() as u32 - 1
            })
        };
        self.places = Some((0..).zip(groups).map(place).collect());
        let rows = first_rows.len();
        self.rows_seen += operands.rows.len();
        self.rows_asked += rows;
        let columns = take_arrays(operands.rows.columns(), &UInt32Array::from(first_rows), None);
        Batch::new(columns.map_err(Error::internal)?, rows, None)
    }
}

impl Stage for Delegate {
    fn handling(&self) -> Handling {
        Handling { copies: 1, row_bytes: (self.work.operands.len() + self.work.results.len()) * VALUE_BYTES }
    }

    fn take(&mut self, _: &Batch) -> Result<Intake> {
        Ok(Intake::InDoubt)
    }

    fn question(&mut self, batch: &Batch) -> Result<Batch> {
        let operands = batch.select(&self.work.operands)?;
        self.places = None;
        let pays = self.rows_seen < TRIAL_ROWS || 2 * self.rows_asked <= self.rows_seen;
        if self.work.spares_repeats && pays { self.distinct(&operands) } else { Ok(operands) }
    }

    fn rows_settled_by(&self, answers: usize) -> usize {
        let settled =
            |places: &Vec<u32>| places.iter().take_while(|&&place| (place as usize) < answers).count();
        self.places.as_ref().map_or(answers, settled)
    }

    fn answer_fields(&self) -> &[Field] {
        &self.work.results
    }

    fn take_answered(&mut self, batch: &Batch, answers: &[ArrayRef]) -> Result<Intake> {
        let rows = batch.rows.len();
        let results = match self.places.take() {
            Some(places) => take_arrays(answers, &UInt32Array::from(places).slice(0, rows), None)
                .map_err(Error::internal)?,
            None => answers.to_vec(),
        };
        self.output =
            Some(Batch::new([batch.rows.columns(), &results].concat(), rows, batch.origin.clone())?);
        Ok(Intake::Taken)
    }

    fn next_output(&mut self, _: bool) -> Result<Option<Batch>> {
        Ok(self.output.take())
    }
}
