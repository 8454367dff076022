//! The least and greatest of some plain values.

use std::cmp::Ordering;

use parquet::basic::BoundaryOrder;
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::statistics::{Statistics, ValueStatistics};

use crate::physical::Physical;

/// Longer bounds stay out of the footer, as with parquet-java. The manifest still gets them.
const MAX_FOOTER_BOUNDS_BYTES: usize = 4096;
/// parquet-java's default length for a page's bounds.
const INDEXED_STRING_BYTES: usize = 64;
/// A page whose bounds cannot be cut to this leaves its chunk without a column index.
const MAX_INDEXED_BOUNDS_BYTES: usize = 512;

/// The least and the greatest value, in plain form.
pub type Extremes = (Vec<u8>, Vec<u8>);

#[derive(Clone, Default)]
pub struct Bounds {
    pub range: Option<Extremes>,
    pub nans: u64,
}

impl Bounds {
    pub fn of_plain(physical: Physical, plain: &[u8]) -> Self {
        // Flipping a negative number's other bits orders floats as integers, with -0.0 below 0.0.
        let (float_key, double_key) =
            (|bits: i32| bits ^ ((bits >> 31) & i32::MAX), |bits: i64| bits ^ ((bits >> 63) & i64::MAX));
        let (ints, longs) = (numbers(plain, i32::from_le_bytes), numbers(plain, i64::from_le_bytes));
        let (range, counted) = match physical {
            Physical::Int32 => (extremes(ints, i32::to_le_bytes).0, None),
            Physical::Int64 => (extremes(longs, i64::to_le_bytes).0, None),
            Physical::Float => {
                let keys = ints.filter(|&bits| !f32::from_bits(bits as u32).is_nan()).map(float_key);
                let (range, count) = extremes(keys, |key| float_key(key).to_le_bytes());
                (range, Some(count))
            }
            Physical::Double => {
                let keys = longs.filter(|&bits| !f64::from_bits(bits as u64).is_nan()).map(double_key);
                let (range, count) = extremes(keys, |key| double_key(key).to_le_bytes());
                (range, Some(count))
            }
            _ => return Self::of_strings(physical, physical.values(plain)),
        };
        Self { range, nans: counted.map_or(0, |count| (plain.len() / physical.width() - count) as u64) }
    }

    /// For the types that are compared as bytes.
    pub fn of_strings<'a>(physical: Physical, mut values: impl Iterator<Item = &'a [u8]>) -> Self {
        let range = values.next().map(|first| {
            let (lower, upper) = values.fold((first, first), |(lower, upper), value| {
                if compare_strings(physical, value, lower).is_lt() {
                    (value, upper)
                } else if compare_strings(physical, value, upper).is_gt() {
                    (lower, value)
                } else {
                    (lower, upper)
                }
            });
            (lower.to_vec(), upper.to_vec())
        });
        Self { range, nans: 0 }
    }

    pub fn memory(&self) -> usize {
        self.range.as_ref().map_or(0, |(lower, upper)| lower.len() + upper.len())
    }

    pub fn merge(&mut self, physical: Physical, other: &Self) {
        let ends =
            [&self.range, &other.range].into_iter().flatten().flat_map(|(lower, upper)| [&lower[..], upper]);
        let merged = match physical {
            Physical::Bytes => Self::of_strings(physical, ends),
            _ => Self::of_plain(physical, &ends.collect::<Vec<_>>().concat()),
        };
        *self = Self { range: merged.range, nans: self.nans + other.nans };
    }

    /// The range as Parquet's own statistics hold it. Readers would take bounds to mean that there is
    /// no NaN, and either zero to stand for both.
    pub fn for_parquet(&self, physical: Physical, max_bytes: usize) -> Option<Extremes> {
        let range = self
            .range
            .as_ref()
            .filter(|(lower, upper)| self.nans == 0 && lower.len() + upper.len() < max_bytes);
        let (mut lower, mut upper) = range?.clone();
        if matches!(physical, Physical::Float | Physical::Double) {
            for (bound, sign) in [(&mut lower, 0x80), (&mut upper, 0)] {
                let (top, rest) = bound.split_last_mut()?;
                if *top & 0x7f == 0 && rest.iter().all(|&byte| byte == 0) {
                    *top = sign;
                }
            }
        }
        Some((lower, upper))
    }

    /// The range as a page index holds it. Long strings are cut, so that the index stays small and still bounds
    /// them. `is_text` keeps them UTF-8.
    pub fn for_index(&self, physical: Physical, is_text: bool) -> Option<Extremes> {
        let range = match (&self.range, physical) {
            (Some((lower, upper)), Physical::Bytes) => Some((
                head(lower, is_text).to_vec(),
                cut_upper(upper, is_text).unwrap_or_else(|| upper.clone()),
            )),
            (range, _) => range.clone(),
        };
        Self { range, nans: self.nans }.for_parquet(physical, MAX_INDEXED_BOUNDS_BYTES)
    }

    pub fn to_statistics(&self, physical: Physical, nulls: u64) -> Statistics {
        fn build<T>(range: Option<Extremes>, nulls: u64, parse: fn(Vec<u8>) -> Option<T>) -> Statistics
        where
            Statistics: From<ValueStatistics<T>>,
        {
            let (lower, upper) = range.map_or((None, None), |(lower, upper)| (parse(lower), parse(upper)));
            ValueStatistics::new(lower, upper, None, Some(nulls), false).into()
        }
        let range = self.for_parquet(physical, MAX_FOOTER_BOUNDS_BYTES);
        match physical {
            Physical::Boolean => build(range, nulls, |bytes| Some(bytes == [1])),
            Physical::Int32 => build(range, nulls, |bytes| bytes.try_into().ok().map(i32::from_le_bytes)),
            Physical::Int64 => build(range, nulls, |bytes| bytes.try_into().ok().map(i64::from_le_bytes)),
            Physical::Float => build(range, nulls, |bytes| bytes.try_into().ok().map(f32::from_le_bytes)),
            Physical::Double => build(range, nulls, |bytes| bytes.try_into().ok().map(f64::from_le_bytes)),
            Physical::Decimal(_) | Physical::Fixed(_) => {
                build(range, nulls, |bytes| Some(FixedLenByteArray::from(bytes)))
            }
            Physical::Bytes => build(range, nulls, |bytes| Some(ByteArray::from(bytes))),
        }
    }
}

fn head(value: &[u8], is_text: bool) -> &[u8] {
    let head = &value[..value.len().min(INDEXED_STRING_BYTES)];
    match str::from_utf8(head) {
        Err(cut) if is_text && head.len() < value.len() && cut.error_len().is_none() => {
            &head[..cut.valid_up_to()]
        }
        _ => head,
    }
}

/// A short string above `value`, if `value` is long and there is one.
fn cut_upper(value: &[u8], is_text: bool) -> Option<Vec<u8>> {
    let head = Some(head(value, is_text)).filter(|head| head.len() < value.len())?;
    if let (true, Ok(text)) = (is_text, str::from_utf8(head)) {
        let (end, next) =
            text.char_indices().rev().find_map(|(place, last)| Some((place, (last..=char::MAX).nth(1)?)))?;
        return Some(format!("{}{next}", &text[..end]).into_bytes());
    }
    let end = head.iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&head[..end], &[head[end] + 1]].concat())
}

/// Whether both bounds of these pages only rise or only fall, which lets a reader search them by halves.
pub fn boundary_order(physical: Physical, pages: &[&Extremes]) -> BoundaryOrder {
    let all = |is_wanted: fn(Ordering) -> bool| {
        pages.windows(2).all(|pair| {
            is_wanted(compare(physical, &pair[0].0, &pair[1].0))
                && is_wanted(compare(physical, &pair[0].1, &pair[1].1))
        })
    };
    match (all(Ordering::is_le), all(Ordering::is_ge)) {
        (true, _) => BoundaryOrder::ASCENDING,
        (_, true) => BoundaryOrder::DESCENDING,
        _ => BoundaryOrder::UNORDERED,
    }
}

fn compare(physical: Physical, left: &[u8], right: &[u8]) -> Ordering {
    let lowest = match physical {
        _ if left == right => return Ordering::Equal,
        Physical::Bytes => return left.cmp(right),
        _ => Bounds::of_plain(physical, &[left, right].concat()).range,
    };
    if lowest.is_some_and(|(lower, _)| lower == left) { Ordering::Less } else { Ordering::Greater }
}

fn numbers<const N: usize, T>(plain: &[u8], parse: impl Fn([u8; N]) -> T) -> impl Iterator<Item = T> {
    plain.as_chunks().0.iter().map(move |&bytes| parse(bytes))
}

/// Also returns how many values there were.
fn extremes<const N: usize, T: Ord + Copy>(
    mut values: impl Iterator<Item = T>,
    to_plain: impl Fn(T) -> [u8; N],
) -> (Option<Extremes>, usize) {
    let Some(first) = values.next() else { return (None, 0) };
    let (lower, upper, count) = values.fold((first, first, 1), |(lower, upper, count), value| {
        (lower.min(value), upper.max(value), count + 1)
    });
    (Some((to_plain(lower).into(), to_plain(upper).into())), count)
}

#[inline]
fn compare_strings(physical: Physical, left: &[u8], right: &[u8]) -> Ordering {
    // A decimal's first byte is signed. Looking at the head first also spares most calls to `memcmp`.
    let sign: u8 = if matches!(physical, Physical::Decimal(_)) { 0x80 } else { 0 };
    let heads = if let (Some(left), Some(right)) = (left.first_chunk(), right.first_chunk()) {
        let word = |bytes: &[u8; 8]| u64::from_be_bytes(*bytes) ^ (u64::from(sign) << 56);
        word(left).cmp(&word(right))
    } else {
        let first = |bytes: &[u8]| bytes.first().map(|byte| byte ^ sign);
        first(left).cmp(&first(right))
    };
    heads.then_with(|| left.cmp(right))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn indexed(value: &[u8], is_text: bool) -> Option<Extremes> {
        Bounds::of_strings(Physical::Bytes, [value].into_iter()).for_index(Physical::Bytes, is_text)
    }

    #[test]
    fn a_cut_string_lies_between_its_bounds_which_stay_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let letters = ['a', '\u{7f}', 'é', '\u{d7ff}', '雪', char::MAX];
        for _ in 0..2000 {
            let text =
                String::from_iter((0..random.usize(..90)).map(|_| letters[random.usize(..letters.len())]));
            for is_text in [false, true] {
                let (lower, upper) = indexed(text.as_bytes(), is_text).unwrap();
                assert!(&lower[..] <= text.as_bytes() && text.as_bytes() <= &upper[..], "{text}");
                assert!(lower.len().max(upper.len()) <= INDEXED_STRING_BYTES + 1, "{text}");
                assert!(!is_text || str::from_utf8(&lower).and(str::from_utf8(&upper)).is_ok(), "{text}");
            }
        }
    }

    #[test]
    fn a_value_with_no_short_bound_above_it_stays_whole() {
        assert_eq!(indexed(&[0xff; 100], true).unwrap().1, [0xff; 100]);
        assert_eq!(indexed(&[0xff; 1000], false), None);
    }

    #[test]
    fn pages_are_ordered_by_value_and_not_by_bytes() {
        let order = |pages: &[(f64, f64)]| {
            let pages = Vec::from_iter(
                pages.iter().map(|(lower, upper)| (lower.to_le_bytes().into(), upper.to_le_bytes().into())),
            );
            boundary_order(Physical::Double, &Vec::from_iter(&pages))
        };
        assert_eq!(order(&[(-3.0, -1.0), (-2.0, 5.0), (-2.0, 300.0)]), BoundaryOrder::ASCENDING);
        assert_eq!(order(&[(1.0, 2.0), (-1.0, 2.0)]), BoundaryOrder::DESCENDING);
        assert_eq!(order(&[(1.0, 9.0), (2.0, 3.0)]), BoundaryOrder::UNORDERED);
    }
}
