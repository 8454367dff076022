//! Some rows, as columns.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, StructArray};
use arrow::datatypes::{Field, Fields};
use icekeel_error::{Error, Result};

/// It owns its buffers, and a clone shares them.
#[derive(Clone)]
pub struct Batch {
    pub rows: StructArray,
    /// `None` for rows that come from no one file, as groups do.
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    /// An index into the scan's splits.
    pub split: usize,
    /// The stretch of the file that the scan drew the rows from. It stays as it is when rows are dropped.
    pub positions: Range<u64>,
}

impl Batch {
    pub fn new(columns: Vec<ArrayRef>, rows: usize, origin: Option<Origin>) -> Result<Self> {
        let fields: Fields =
            columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
        let rows = StructArray::try_new_with_length(fields, columns, None, rows).map_err(Error::internal)?;
        Ok(Self { rows, origin })
    }

    /// The same rows with just these columns.
    pub fn select(&self, columns: &[usize]) -> Result<Self> {
        let columns = columns.iter().map(|&index| self.rows.columns().get(index).cloned());
        let columns =
            columns.collect::<Option<_>>().ok_or_else(|| Error::internal("a batch lacks a column"))?;
        Self::new(columns, self.rows.len(), self.origin.clone())
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        Self { rows: self.rows.slice(rows.start, rows.len()), origin: self.origin.clone() }
    }
}

/// A batch of any length, given a little at a time, since whatever takes a batch copies it.
#[derive(Default)]
pub(crate) struct Slices {
    rest: Option<Batch>,
    rows: usize,
}

impl Slices {
    pub fn of(batch: Batch, rows: usize) -> Self {
        Self { rest: Some(batch), rows }
    }

    pub fn peek(&self) -> Option<Batch> {
        self.rest.as_ref().map(|rest| rest.slice(0..rest.rows.len().min(self.rows)))
    }
}

impl Iterator for Slices {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        let (first, whole) = (self.peek()?, self.rest.take()?);
        self.rest =
            Some(whole.slice(first.rows.len()..whole.rows.len())).filter(|rest| !rest.rows.is_empty());
        Some(first)
    }
}
