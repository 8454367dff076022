//! Running counts, sums, moments, minimums and maximums, one for each group.
//!
//! Rows are taken strictly in order, as Spark takes them: a sum of doubles depends on it, and so does an
//! overflow.

use std::mem::take;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BinaryViewArray, BooleanArray, Decimal128Array, Int64Array,
    PrimitiveArray,
};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type};
use datafusion_common::Result;
use icekeel_model::DECIMAL64_DIGITS;

use crate::decimal::{WIDE, power};
use crate::expression::Overflow;

/// The group of each row of a batch.
#[derive(Clone, Copy)]
pub struct Groups<'a> {
    /// `None` without grouping.
    pub of_rows: Option<&'a [usize]>,
    pub count: usize,
}

#[derive(PartialEq)]
pub enum Outcome {
    Taken,
    /// An ANSI sum of longs has overflowed.
    Overflowed,
}

pub trait Accumulator: Send {
    fn update(&mut self, inputs: &[ArrayRef], groups: Groups) -> Result<Outcome>;

    fn bytes(&self) -> usize;

    /// Starts afresh. `counts` says how many values of the first input that are not null each group has had.
    fn emit(&mut self, counts: &[i64]) -> Result<ArrayRef>;
}

pub fn count() -> Box<dyn Accumulator> {
    Box::new(OfCounts(|counts| Arc::new(Int64Array::from(counts.to_vec()))))
}

/// Whether a group has had no value, or with `IS_EMPTY` false whether it has had any.
pub fn emptiness<const IS_EMPTY: bool>() -> Box<dyn Accumulator> {
    Box::new(OfCounts(|counts| {
        Arc::new(BooleanArray::new(counts.iter().map(|&count| (count == 0) == IS_EMPTY).collect(), None))
    }))
}

pub fn count_as_double() -> Box<dyn Accumulator> {
    Box::new(OfCounts(|counts| {
        primitives::<Float64Type>(counts.iter().map(|&count| count as f64).collect(), None)
    }))
}

#[derive(Clone, Copy, Default)]
pub struct Moments {
    pub count: f64,
    pub mean: f64,
    pub squared_distances: f64,
}

/// Welford's method, step for step as Spark's variance takes it.
pub fn moment(input: &DataType, wanted: fn(&Moments) -> f64) -> Option<Box<dyn Accumulator>> {
    let add = |moments: &mut Moments, value: f64| {
        moments.count += 1.0;
        let distance = value - moments.mean;
        let step = distance / moments.count;
        moments.mean += step;
        moments.squared_distances += distance * (distance - step);
        true
    };
    let finish = move |all: Vec<Moments>, _: &NullBuffer| {
        primitives::<Float64Type>(all.iter().map(wanted).collect(), None)
    };
    (input == &DataType::Float64).then(|| fold::<Float64Type, Moments>(add, finish))
}

/// Null while it is empty.
pub fn sum(input: &DataType, overflow: Overflow) -> Option<Box<dyn Accumulator>> {
    match input {
        DataType::Int32 => Some(long_sum::<Int32Type>(overflow)),
        DataType::Int64 => Some(long_sum::<Int64Type>(overflow)),
        _ => double_sum(input, false),
    }
}

pub fn double_sum(input: &DataType, starts_at_zero: bool) -> Option<Box<dyn Accumulator>> {
    let add = |sum: &mut f64, value| {
        *sum += value;
        true
    };
    let finish = move |sums, filled: &NullBuffer| {
        primitives::<Float64Type>(sums, Some(filled).filter(|_| !starts_at_zero))
    };
    (input == &DataType::Float64).then(|| fold::<Float64Type, f64>(add, finish))
}

/// Null where it does not fit `precision`. In Spark's hash table it stays null from the first such row.
pub fn decimal_sum(input: &DataType, precision: u8, stays_null: bool) -> Option<Box<dyn Accumulator>> {
    match input {
        DataType::Int64 => Some(wide_sum::<Int64Type>(precision, stays_null)),
        &WIDE => Some(wide_sum::<Decimal128Type>(precision, stays_null)),
        _ => None,
    }
}

pub fn extreme(input: &DataType, is_max: bool) -> Option<Box<dyn Accumulator>> {
    Some(match input {
        DataType::Boolean => Box::new(ExtremeFlag(extreme_number::<Int32Type>(is_max))),
        DataType::Int32 => extreme_number::<Int32Type>(is_max),
        DataType::Int64 => extreme_number::<Int64Type>(is_max),
        DataType::Float32 => extreme_number::<Float32Type>(is_max),
        DataType::Float64 => extreme_number::<Float64Type>(is_max),
        &WIDE => extreme_number::<Decimal128Type>(is_max),
        DataType::BinaryView => Box::new(ExtremeString { is_max, ..Default::default() }),
        _ => return None,
    })
}

/// Needs no state, since its caller counts.
struct OfCounts(fn(&[i64]) -> ArrayRef);

impl Accumulator for OfCounts {
    fn update(&mut self, _: &[ArrayRef], _: Groups) -> Result<Outcome> {
        Ok(Outcome::Taken)
    }

    fn bytes(&self) -> usize {
        0
    }

    fn emit(&mut self, counts: &[i64]) -> Result<ArrayRef> {
        Ok(self.0(counts))
    }
}

pub fn primitives<T: ArrowPrimitiveType>(values: Vec<T::Native>, nulls: Option<&NullBuffer>) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls.cloned()))
}

fn long_sum<T: ArrowPrimitiveType<Native: Into<i64>>>(overflow: Overflow) -> Box<dyn Accumulator> {
    let add = move |sum: &mut i64, value: T::Native| {
        let has_wrapped;
        (*sum, has_wrapped) = sum.overflowing_add(value.into());
        !has_wrapped || overflow == Overflow::Lenient
    };
    fold::<T, i64>(add, |sums, filled| primitives::<Int64Type>(sums, Some(filled)))
}

#[derive(Clone, Copy, Default)]
struct WideSum {
    low: i128,
    /// How often `low` has wrapped, upward less downward.
    wraps: i64,
    was_too_large: bool,
}

fn wide_sum<T: ArrowPrimitiveType<Native: Into<i128>>>(
    precision: u8,
    stays_null: bool,
) -> Box<dyn Accumulator> {
    let limit = power(precision) as u128;
    let add = move |sum: &mut WideSum, value: T::Native| {
        let (low, has_wrapped) = sum.low.overflowing_add(value.into());
        sum.low = low;
        if has_wrapped || low.unsigned_abs() >= limit {
            sum.wraps -= if has_wrapped { low.signum() as i64 } else { 0 };
            sum.was_too_large = true;
        }
        true
    };
    fold::<T, WideSum>(add, move |sums, _| {
        let fits = |sum: &WideSum| {
            sum.wraps == 0 && sum.low.unsigned_abs() < limit && !(stays_null && sum.was_too_large)
        };
        let sums: Decimal128Array = sums.iter().map(|sum| fits(sum).then_some(sum.low)).collect();
        match precision {
            ..=DECIMAL64_DIGITS => Arc::new(sums.unary::<_, Int64Type>(|sum| sum as i64)),
            _ => Arc::new(sums),
        }
    })
}

/// NaN is the greatest number. Of two equal values, such as 0.0 and -0.0, the first stays.
fn extreme_number<T: ArrowPrimitiveType>(is_max: bool) -> Box<dyn Accumulator> {
    let is_nan = |value: T::Native| value.partial_cmp(&value).is_none();
    let is_less = move |left: T::Native, right: T::Native| left < right || (is_nan(right) && !is_nan(left));
    let keep = move |best: &mut Option<T::Native>, value| {
        if best.is_none_or(|best| if is_max { is_less(best, value) } else { is_less(value, best) }) {
            *best = Some(value);
        }
        true
    };
    fold::<T, Option<T::Native>>(keep, |bests, _| Arc::new(bests.into_iter().collect::<PrimitiveArray<T>>()))
}

/// `step` returns false for an overflow.
fn fold<T: ArrowPrimitiveType, S: Copy + Default + Send + 'static>(
    step: impl Fn(&mut S, T::Native) -> bool + Send + 'static,
    finish: impl Fn(Vec<S>, &NullBuffer) -> ArrayRef + Send + 'static,
) -> Box<dyn Accumulator> {
    let update = move |states: &mut [S], values: &ArrayRef, of_rows: Option<&[usize]>| {
        let (numbers, mut is_sound) = (values.as_primitive::<T>().values(), true);
        let group = |row: usize| of_rows.map_or(0, |groups| groups[row]);
        match (values.nulls().filter(|nulls| nulls.null_count() > 0), of_rows) {
            (Some(nulls), _) => {
                nulls.valid_indices().for_each(|row| is_sound &= step(&mut states[group(row)], numbers[row]))
            }
            (None, Some(groups)) => groups
                .iter()
                .zip(numbers)
                .for_each(|(&group, &number)| is_sound &= step(&mut states[group], number)),
            (None, None) => {
                // A local stays in a register.
                let mut state = states[0];
                numbers.iter().for_each(|&number| is_sound &= step(&mut state, number));
                states[0] = state;
            }
        }
        is_sound
    };
    Box::new(Fold { states: Vec::new(), update, finish })
}

struct Fold<S, U, F> {
    states: Vec<S>,
    update: U,
    finish: F,
}

impl<S, U, F> Accumulator for Fold<S, U, F>
where
    S: Copy + Default + Send,
    U: Fn(&mut [S], &ArrayRef, Option<&[usize]>) -> bool + Send,
    F: Fn(Vec<S>, &NullBuffer) -> ArrayRef + Send,
{
    fn update(&mut self, inputs: &[ArrayRef], groups: Groups) -> Result<Outcome> {
        self.states.resize(groups.count, S::default());
        let is_sound = (self.update)(&mut self.states, &inputs[0], groups.of_rows);
        Ok(if is_sound { Outcome::Taken } else { Outcome::Overflowed })
    }

    fn bytes(&self) -> usize {
        self.states.capacity() * size_of::<S>()
    }

    fn emit(&mut self, counts: &[i64]) -> Result<ArrayRef> {
        Ok((self.finish)(take(&mut self.states), &counts.iter().map(|&count| count > 0).collect()))
    }
}

/// Takes booleans as 0 and 1.
struct ExtremeFlag(Box<dyn Accumulator>);

impl Accumulator for ExtremeFlag {
    fn update(&mut self, inputs: &[ArrayRef], groups: Groups) -> Result<Outcome> {
        let numbers = inputs[0].as_boolean().values().iter().map(i32::from).collect();
        self.0.update(&[primitives::<Int32Type>(numbers, inputs[0].nulls())], groups)
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn emit(&mut self, counts: &[i64]) -> Result<ArrayRef> {
        Ok(Arc::new(BooleanArray::from_unary(self.0.emit(counts)?.as_primitive::<Int32Type>(), |number| {
            number != 0
        })))
    }
}

#[derive(Default)]
struct ExtremeString {
    is_max: bool,
    bests: Vec<Option<Box<[u8]>>>,
    string_bytes: usize,
}

impl Accumulator for ExtremeString {
    fn update(&mut self, inputs: &[ArrayRef], groups: Groups) -> Result<Outcome> {
        self.bests.resize(groups.count, None);
        for (row, value) in inputs[0].as_binary_view().iter().enumerate() {
            let best = &mut self.bests[groups.of_rows.map_or(0, |groups| groups[row])];
            if let Some(value) = value
                && best.as_deref().is_none_or(|best| if self.is_max { value > best } else { value < best })
            {
                self.string_bytes += value.len();
                self.string_bytes -= best.replace(value.into()).map_or(0, |old| old.len());
            }
        }
        Ok(Outcome::Taken)
    }

    fn bytes(&self) -> usize {
        self.bests.capacity() * size_of::<Option<Box<[u8]>>>() + self.string_bytes
    }

    fn emit(&mut self, _: &[i64]) -> Result<ArrayRef> {
        self.string_bytes = 0;
        Ok(Arc::new(take(&mut self.bests).into_iter().collect::<BinaryViewArray>()))
    }
}
