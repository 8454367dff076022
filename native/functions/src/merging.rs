//! The accumulators that only merging partial aggregates needs.

use std::mem::take;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::nullif;
use arrow::datatypes::{DataType, Float64Type};
use datafusion_common::Result;

use crate::accumulator::{Accumulator, Groups, Moments, Outcome, primitives};

/// A partial sum of decimals is null where it has overflowed, and so then is the whole.
pub fn null_with_any(sum: Box<dyn Accumulator>) -> Box<dyn Accumulator> {
    Box::new(NullWithAny { sum, had_null: Vec::new() })
}

struct NullWithAny {
    sum: Box<dyn Accumulator>,
    had_null: Vec<bool>,
}

impl Accumulator for NullWithAny {
    fn update(&mut self, inputs: &[ArrayRef], groups: Groups) -> Result<Outcome> {
        self.had_null.resize(groups.count, false);
        if let Some(nulls) = inputs[0].nulls() {
            for row in (!nulls.inner()).set_indices() {
                self.had_null[groups.of_rows.map_or(0, |groups| groups[row])] = true;
            }
        }
        self.sum.update(inputs, groups)
    }

    fn bytes(&self) -> usize {
        self.sum.bytes() + self.had_null.capacity()
    }

    fn emit(&mut self, counts: &[i64]) -> Result<ArrayRef> {
        Ok(nullif(&self.sum.emit(counts)?, &BooleanArray::from(take(&mut self.had_null)))?)
    }
}

/// Takes counts, means and squared distances, and joins them step for step as Spark's variance does.
pub fn moment(inputs: &[DataType], wanted: fn(&Moments) -> f64) -> Option<Box<dyn Accumulator>> {
    let is_sound = matches!(inputs, [DataType::Float64, DataType::Float64, DataType::Float64]);
    is_sound.then(|| Box::new(MergedMoments { all: Vec::new(), wanted }) as _)
}

struct MergedMoments {
    all: Vec<Moments>,
    wanted: fn(&Moments) -> f64,
}

impl Accumulator for MergedMoments {
    fn update(&mut self, inputs: &[ArrayRef], groups: Groups) -> Result<Outcome> {
        self.all.resize(groups.count, Moments::default());
        let [counts, means, distances] = [0, 1, 2].map(|place| inputs[place].as_primitive::<Float64Type>());
        for row in 0..counts.len() {
            let moments = &mut self.all[groups.of_rows.map_or(0, |groups| groups[row])];
            let (earlier, added) = (moments.count, counts.value(row));
            let (count, distance) = (earlier + added, means.value(row) - moments.mean);
            let step = if count == 0.0 { 0.0 } else { distance / count };
            *moments = Moments {
                count,
                mean: moments.mean + step * added,
                squared_distances: moments.squared_distances
                    + distances.value(row)
                    + distance * step * earlier * added,
            };
        }
        Ok(Outcome::Taken)
    }

    fn bytes(&self) -> usize {
        self.all.capacity() * size_of::<Moments>()
    }

    fn emit(&mut self, _: &[i64]) -> Result<ArrayRef> {
        Ok(primitives::<Float64Type>(take(&mut self.all).iter().map(self.wanted).collect(), None))
    }
}
