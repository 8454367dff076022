//! Where a pipeline's rows come from.

use arrow::array::Array;
use icekeel_error::{Error, Result};
use icekeel_model::{Field, Type};
use icekeel_scan::{Scan, SplitRows};
use icekeel_spark_rows::to_columns;

use crate::batch::{Batch, Origin};
use crate::pipeline::Step;

/// What Spark's rows take beside their own bytes, over those: the views that point into them, and the list of
/// where the values of one column are. An array packs booleans into a byte each.
const FLAT_FACTOR: usize = 2;
const LIST_FACTOR: usize = 6;
const BOOLEAN_LIST_FACTOR: usize = 18;

pub enum Source {
    Scan { scan: Box<Scan>, rows_scanned: u64 },
    Spark(SparkInput),
}

impl Source {
    pub fn next_step(&mut self) -> Result<Step> {
        match self {
            Self::Scan { scan, rows_scanned } => match scan.next_batch() {
                Ok(Some(SplitRows { split, positions, rows })) => {
                    *rows_scanned += rows.len() as u64;
                    Ok(Step::Output(Batch { rows, origin: Some(Origin { split, positions }) }))
                }
                Ok(None) => Ok(Step::Ended),
                Err(error) => scan.leave_split().map(Step::LeftToJava).ok_or(error),
            },
            Self::Spark(input) => Ok(match input.waiting.take() {
                Some(step) => step,
                None if input.has_ended => Step::Ended,
                None => Step::NeedsInput,
            }),
        }
    }

    pub fn metrics(&self) -> Vec<(&'static str, u64)> {
        let Self::Scan { scan, rows_scanned } = self else { return Vec::new() };
        let progress = scan.progress();
        vec![
            ("bytes_direct", progress.bytes_direct),
            ("bytes_bridged", progress.bytes_bridged),
            ("rows_scanned", *rows_scanned),
            ("rows_passed", progress.rows_passed),
            ("rows_deleted", progress.rows_deleted),
            ("rows_skipped", progress.rows_skipped),
            ("row_groups_read", progress.row_groups_read),
            ("row_groups_pruned", progress.row_groups_pruned),
            ("pages_skipped", progress.pages_skipped),
            ("storage_nanos", progress.storage_nanos),
        ]
    }
}

/// Takes what Spark pushes, one batch at a time: its own rows, or a batch of another pipeline.
pub struct SparkInput {
    columns: Vec<Field>,
    shapes: Vec<i32>,
    factor: usize,
    waiting: Option<Step>,
    has_ended: bool,
}

impl SparkInput {
    /// `shapes` are the ids of the fields that hold geometries or geographies.
    pub fn new(columns: Vec<Field>, shapes: Vec<i32>) -> Self {
        let factor = columns.iter().map(|column| factor(&column.ty)).max().unwrap_or(0);
        Self { columns, shapes, factor, waiting: None, has_ended: false }
    }

    /// What so many bytes of rows take, with the columns that are made of them.
    pub(crate) fn memory_for(&self, bytes: usize) -> usize {
        bytes * (1 + self.factor)
    }

    pub(crate) fn offer_rows(&mut self, bytes: Vec<u8>) -> Result<()> {
        let (columns, rows) = to_columns(&self.columns, &self.shapes, bytes.into())?;
        self.offer(Batch::new(columns, rows, None)?)
    }

    pub fn offer(&mut self, batch: Batch) -> Result<()> {
        if self.waiting.is_some() || self.has_ended || batch.rows.num_columns() != self.columns.len() {
            return Err(Error::internal("a pipeline was offered a batch that it cannot take"));
        }
        self.waiting = Some(batch).filter(|batch| !batch.rows.is_empty()).map(Step::Output);
        Ok(())
    }

    pub(crate) fn refuse(&mut self, refusal: Error) {
        self.waiting = Some(Step::Refused(refusal));
    }

    pub fn end(&mut self) {
        self.has_ended = true;
    }
}

fn factor(ty: &Type) -> usize {
    let of_element = |element: &Field| match element.ty {
        Type::Boolean => BOOLEAN_LIST_FACTOR,
        _ => LIST_FACTOR.max(factor(&element.ty)),
    };
    match ty {
        Type::Struct(fields) => fields.iter().map(|field| factor(&field.ty)).max().unwrap_or(0),
        Type::List(element) => of_element(element),
        Type::Map(key, value) => of_element(key).max(of_element(value)),
        _ => FLAT_FACTOR,
    }
}
