//! A scan with its filter and aggregate.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StructArray};
use arrow::buffer::BooleanBuffer;

use arrow::datatypes::{Field, Fields};
use icekeel_error::{Error, Result};
use icekeel_memory::Cap;
use icekeel_scan::{Batch, Progress, Scan, ScanTask, keep_rows};
use icekeel_storage::Interrupt;

use crate::aggregate::Aggregator;
use crate::expr::{Aggregation, Expr};
use crate::filter::Filter;

#[derive(Default)]
pub struct Computation {
    /// In the order in which Spark would try them.
    pub conjuncts: Vec<Expr>,
    pub aggregation: Option<Aggregation>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// The rows are the scan's, filtered, or the aggregate's.
    Done,
    /// The rows are the scan's as they are, for Spark to filter and aggregate.
    LeftToSpark,
    /// An ANSI sum of longs has overflowed, which Spark must report.
    SumOverflowed,
}

pub struct Output {
    pub step: Step,
    /// The split that was read last.
    pub split: usize,
    pub rows: StructArray,
}

pub struct Pipeline {
    scan: Scan,
    filter: Option<Arc<Filter>>,
    aggregator: Option<Aggregator>,
    cap: Cap,
    interrupt: Interrupt,
    split: usize,
    /// Before the filter.
    pub rows_scanned: u64,
}

impl Pipeline {
    pub fn new(mut task: ScanTask, computation: Computation, interrupt: Interrupt) -> Result<Self> {
        let conjuncts = Some(&computation.conjuncts[..]).filter(|conjuncts| !conjuncts.is_empty());
        let filter = conjuncts.map(Filter::new).transpose().map_err(Error::internal)?.map(Arc::new);
        let aggregator =
            computation.aggregation.as_ref().map(Aggregator::new).transpose().map_err(Error::internal)?;
        task.filter = filter.clone().map(|filter| filter as _);
        Ok(Self {
            cap: task.limits.cap,
            scan: Scan::new(task, interrupt),
            filter,
            aggregator,
            interrupt,
            split: 0,
            rows_scanned: 0,
        })
    }

    pub fn progress(&self) -> Progress {
        self.scan.progress()
    }

    pub fn next_output(&mut self) -> Result<Option<Output>> {
        while let Some(Batch { split, rows }) = self.scan.next_batch()? {
            self.split = split;
            self.rows_scanned += rows.len() as u64;
            if let Some((step, rows)) = self.process(rows)? {
                return Ok(Some(Output { step, split, rows }));
            }
            self.interrupt.check()?;
        }
        Ok(self.emit()?.map(|rows| Output { step: Step::Done, split: self.split, rows }))
    }

    fn process(&mut self, batch: StructArray) -> Result<Option<(Step, StructArray)>> {
        let passing =
            self.filter.as_ref().map(|filter| filter.evaluate(|column| batch.column(column), batch.len()));
        let Ok(passing) = passing.transpose() else { return Ok(Some((Step::LeftToSpark, batch))) };
        let rows = passing.as_ref().map_or(batch.len(), BooleanBuffer::count_set_bits);
        if rows == 0 {
            return Ok(None);
        }
        let is_needed = |column| self.aggregator.as_ref().is_none_or(|aggregator| aggregator.needs(column));
        let columns = match passing.filter(|_| rows < batch.len()) {
            Some(passing) => keep_rows(batch.columns(), passing, is_needed)?,
            None => batch.columns().to_vec(),
        };
        let Some(aggregator) = &mut self.aggregator else {
            return Ok(Some((Step::Done, gather(columns, rows)?)));
        };
        let Ok(evaluated) = aggregator.evaluate(|column| &columns[column], rows) else {
            return Ok(Some((Step::LeftToSpark, batch)));
        };
        if aggregator.update(evaluated).map_err(Error::internal)?.is_err() {
            return Ok(Some((Step::SumOverflowed, batch)));
        }
        let groups = if aggregator.is_full(self.cap.is_near()) { self.emit()? } else { None };
        Ok(groups.map(|rows| (Step::Done, rows)))
    }

    fn emit(&mut self) -> Result<Option<StructArray>> {
        let groups = self.aggregator.as_mut().map(Aggregator::emit).transpose().map_err(Error::internal)?;
        groups.flatten().map(|(columns, rows)| gather(columns, rows)).transpose()
    }
}

fn gather(columns: Vec<ArrayRef>, rows: usize) -> Result<StructArray> {
    let fields: Fields =
        columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
    StructArray::try_new_with_length(fields, columns, None, rows).map_err(Error::internal)
}
