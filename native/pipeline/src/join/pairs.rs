//! Rows of the two sides that go together, and the columns that are made of them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp::eq;
use arrow::compute::take;
use icekeel_error::{Error, Result};

use super::table::NO_ROW;
use crate::batch::Batch;

/// A lone row is paired with `NO_ROW`.
#[derive(Default)]
pub struct Pairs {
    pub probe: Vec<u32>,
    pub build: Vec<u32>,
}

impl Pairs {
    pub fn len(&self) -> usize {
        self.probe.len()
    }

    pub fn is_empty(&self) -> bool {
        self.probe.is_empty()
    }

    #[inline]
    pub fn push(&mut self, probe: u32, build: u32) {
        self.probe.push(probe);
        self.build.push(build);
    }

    pub fn take_first(&mut self, count: usize) -> Self {
        Self { probe: self.probe.drain(..count).collect(), build: self.build.drain(..count).collect() }
    }

    pub fn retain(&mut self, passing: &BooleanBuffer) {
        if passing.count_set_bits() < self.len() {
            for rows in [&mut self.probe, &mut self.build] {
                *rows = passing.set_indices().map(|pair| rows[pair]).collect();
            }
        }
    }

    /// Drops the pairs whose keys only have the same hash.
    pub fn retain_equal(&mut self, probe_keys: &[ArrayRef], build_keys: &[ArrayRef]) -> Result<()> {
        let (probe, build) = (Picker::new(&self.probe), Picker::new(&self.build));
        let mut equal = BooleanBuffer::new_set(self.len());
        for (left, right) in probe_keys.iter().zip(build_keys) {
            equal = &equal & eq(&probe.pick(left)?, &build.pick(right)?).map_err(Error::internal)?.values();
        }
        self.retain(&equal);
        Ok(())
    }

    /// `places` count the probe side's columns and then the build side's.
    pub fn gather(&self, probe: &[ArrayRef], build: &[ArrayRef], places: &[usize]) -> Result<Batch> {
        let (of_probe, of_build) = (Picker::new(&self.probe), Picker::new(&self.build));
        let columns = places.iter().map(|&place| match probe.get(place) {
            Some(column) => of_probe.pick(column),
            None => of_build.pick(&build[place - probe.len()]),
        });
        Batch::new(columns.collect::<Result<_>>()?, self.len(), None)
    }
}

struct Picker {
    rows: UInt32Array,
    /// Whether they are the first rows in their order, as when each probe row has one match.
    is_prefix: bool,
}

impl Picker {
    fn new(rows: &[u32]) -> Self {
        Self {
            is_prefix: (0..).zip(rows).all(|(place, &row)| place == row),
            rows: match rows.contains(&NO_ROW) {
                true => rows.iter().map(|&row| (row != NO_ROW).then_some(row)).collect(),
                false => rows.to_vec().into(),
            },
        }
    }

    fn pick(&self, column: &ArrayRef) -> Result<ArrayRef> {
        match self.rows.len() {
            count if self.is_prefix && count == column.len() => Ok(Arc::clone(column)),
            count if self.rows.null_count() == count => Ok(new_null_array(column.data_type(), count)),
            _ => take(column, &self.rows, None).map_err(Error::internal),
        }
    }
}
