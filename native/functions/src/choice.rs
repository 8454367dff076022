//! Accumulators that keep the value of one row for each group: `first`, `last`, `min_by` and `max_by`.

use std::mem::take;

use arrow::array::{Array, ArrayRef, UInt32Array, make_comparator, new_null_array};
use arrow::compute::{self, SortOptions};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::Result;

use crate::accumulator::{Accumulator, Groups, Outcome};
use crate::cast::normalised;

const NO_ROW: u32 = u32::MAX;

/// Each passes over the rows in which its second input is null.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    First,
    Last,
    /// By the second input. Of equal rows, the last.
    Least,
    Greatest,
}

struct Chosen {
    choice: Choice,
    /// For the value, and for the second input.
    converters: [RowConverter; 2],
    null: Box<[u8]>,
    /// The value and the second input of each group's row, both encoded.
    kept: Vec<Option<[Box<[u8]>; 2]>>,
    kept_bytes: usize,
    /// Each group's best row of the batch in hand.
    candidates: Vec<u32>,
}

pub fn chosen(inputs: &[DataType], choice: Choice) -> Option<Box<dyn Accumulator>> {
    let [value, order] = inputs else { return None };
    let converter = |ty: &DataType| RowConverter::new(vec![SortField::new(ty.clone())]).ok();
    let converters = [converter(value)?, converter(order)?];
    let null = converters[0].convert_columns(&[new_null_array(value, 1)]).ok()?.row(0).data().into();
    Some(Box::new(Chosen {
        choice,
        converters,
        null,
        kept: Vec::new(),
        kept_bytes: 0,
        candidates: Vec::new(),
    }))
}

impl Choice {
    /// Whether a later row takes the place of an earlier one, given how it compares with that.
    fn prefers_later(self, compare: impl FnOnce() -> std::cmp::Ordering) -> bool {
        match self {
            Self::First => false,
            Self::Last => true,
            Self::Least => compare().is_le(),
            Self::Greatest => compare().is_ge(),
        }
    }
}

impl Chosen {
    /// The groups that may change, and the row for each.
    fn best_rows(&mut self, order: &ArrayRef, groups: Groups) -> Result<(Vec<usize>, UInt32Array)> {
        let (compare, mut touched) = (make_comparator(order, order, SortOptions::default())?, Vec::new());
        for row in (0..order.len()).filter(|&row| order.is_valid(row)) {
            let group = groups.of_rows.map_or(0, |groups| groups[row]);
            let best = &mut self.candidates[group];
            if *best == NO_ROW {
                touched.push(group);
            }
            if *best == NO_ROW || self.choice.prefers_later(|| compare(row, *best as usize)) {
                *best = row as u32;
            }
        }
        let rows = touched.iter().map(|&group| std::mem::replace(&mut self.candidates[group], NO_ROW));
        let rows = UInt32Array::from_iter_values(rows);
        Ok((touched, rows))
    }
}

impl Accumulator for Chosen {
    fn update(&mut self, inputs: &[ArrayRef], groups: Groups) -> Result<Outcome> {
        self.kept.resize(groups.count, None);
        self.candidates.resize(groups.count, NO_ROW);
        let order = normalised(&inputs[1]);
        let (touched, rows) = self.best_rows(&order, groups)?;
        let encode = |converter: &RowConverter, column: &ArrayRef| -> Result<Rows> {
            Ok(converter.convert_columns(&[compute::take(column, &rows, None)?])?)
        };
        let (values, orders) =
            (encode(&self.converters[0], &inputs[0])?, encode(&self.converters[1], &order)?);
        let bytes_of = |parts: &[Box<[u8]>; 2]| parts[0].len() + parts[1].len();
        for (group, (value, order)) in touched.into_iter().zip(values.iter().zip(&orders)) {
            let kept = &mut self.kept[group];
            if kept
                .as_ref()
                .is_none_or(|[_, earlier]| self.choice.prefers_later(|| order.data().cmp(earlier)))
            {
                let parts = [value.data().into(), order.data().into()];
                self.kept_bytes += bytes_of(&parts);
                self.kept_bytes -= kept.replace(parts).as_ref().map_or(0, bytes_of);
            }
        }
        Ok(Outcome::Taken)
    }

    fn bytes(&self) -> usize {
        self.kept.capacity() * (size_of::<[Box<[u8]>; 2]>() + size_of::<u32>()) + self.kept_bytes
    }

    fn emit(&mut self, _: &[i64]) -> Result<ArrayRef> {
        let (kept, parser) = (take(&mut self.kept), self.converters[0].parser());
        (self.candidates, self.kept_bytes) = Default::default();
        let rows =
            kept.iter().map(|parts| parser.parse(parts.as_ref().map_or(&self.null, |parts| &parts[0])));
        Ok(self.converters[0].convert_rows(rows)?.remove(0))
    }
}
