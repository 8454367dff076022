//! Rules out row groups by their statistics, dictionaries and bloom filters.
//!
//! Spark applies the filter again, so the one thing that matters here is never to rule out a row that
//! Spark would keep. In Spark NaN is the greatest number, and -0.0 equals 0.0.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use icekeel_error::{Error, Result};
use icekeel_model::{Literal, Type, decimal_from_be_bytes};
use parquet::basic::{Encoding, Type as Physical};
use parquet::bloom_filter::Sbbf;
use parquet::column::page::Page;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;

use crate::chunk::ChunkStream;
use crate::footer::RowGroup;
use crate::pages::Pages;
use crate::row_group::FileContext;
use crate::schema::{Cast, StoredLeaf};
use crate::task::{Op, Predicate};

/// A larger bloom filter or dictionary is not consulted.
const MAX_INDEX_BYTES: u64 = 16 << 20;

pub struct Pruner<'a> {
    pub file: &'a FileContext,
    pub leaves: &'a HashMap<i32, StoredLeaf>,
}

impl Pruner<'_> {
    pub fn might_match(&self, group: &RowGroup, predicate: &Predicate) -> Result<bool> {
        // Statistics are in hand; the other two cost a read.
        Ok(self.evaluate(group, predicate, false)? && self.evaluate(group, predicate, true)?)
    }

    fn evaluate(&self, group: &RowGroup, predicate: &Predicate, fetch: bool) -> Result<bool> {
        let any_is = |operands: &[Predicate], outcome: bool| {
            let mut outcomes = operands.iter().map(|operand| self.evaluate(group, operand, fetch));
            outcomes
                .find(|found| !matches!(found, Ok(found) if *found != outcome))
                .transpose()
                .map(|found| found.is_some())
        };
        match predicate {
            Predicate::Unknown => Ok(true),
            Predicate::And(operands) => Ok(!any_is(operands, false)?),
            Predicate::Or(operands) => any_is(operands, true),
            Predicate::Leaf { field_id, op, literals } => {
                let Some(leaf) = self.leaves.get(field_id).filter(|leaf| leaf.cast != Cast::Null) else {
                    return Ok(true);
                };
                let chunk = self.file.footer.chunk(group, leaf.column);
                if !statistics_allow(chunk, leaf, *op, literals) {
                    return Ok(false);
                }
                if fetch && *op == Op::In && leaf.cast == Cast::Exact {
                    let found = self.might_hold(chunk, literals);
                    return found.map_err(|error| error.in_column(&chunk.column_path().string()));
                }
                Ok(true)
            }
        }
    }

    fn might_hold(&self, chunk: &ColumnChunkMetaData, literals: &[Literal]) -> Result<bool> {
        let physical = chunk.column_type();
        let Some(wanted) =
            literals.iter().map(|value| plain_bytes(value, physical)).collect::<Option<HashSet<_>>>()
        else {
            return Ok(true);
        };
        if let Some(dictionary) = self.whole_dictionary(chunk)? {
            let mut rest = &dictionary.buffer()[..];
            for _ in 0..dictionary.num_values() {
                let length = match physical {
                    Physical::INT32 => Some(4),
                    Physical::INT64 => Some(8),
                    _ => rest
                        .split_off(..4)
                        .map(|length| u32::from_le_bytes([length[0], length[1], length[2], length[3]])),
                };
                let value = length.and_then(|length| rest.split_off(..length as usize));
                if wanted
                    .contains(value.ok_or_else(|| Error::corrupt("a dictionary ends before its last value"))?)
                {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        let place = chunk.bloom_filter_offset().zip(chunk.bloom_filter_length());
        match place.map(|(offset, length)| (offset as u64, length as u64)) {
            Some((offset, length @ ..=MAX_INDEX_BYTES)) => {
                let bytes = self.file.source.read(offset..offset.saturating_add(length))?;
                let filter = Sbbf::from_bytes(&bytes).map_err(Error::corrupt)?;
                Ok(wanted.iter().any(|value| filter.check(value.as_slice())))
            }
            _ => Ok(true),
        }
    }

    /// The chunk's dictionary, if the footer shows that no value is stored outside it.
    fn whole_dictionary(&self, chunk: &ColumnChunkMetaData) -> Result<Option<Page>> {
        let is_whole = chunk.page_encoding_stats_mask().is_some_and(|encodings| {
            encodings.is_only(Encoding::PLAIN_DICTIONARY) || encodings.is_only(Encoding::RLE_DICTIONARY)
        });
        let whole = self.file.footer.chunk_range(chunk);
        let range = whole.start..whole.end.min(chunk.data_page_offset() as u64);
        if !is_whole || range.is_empty() || range.end - range.start > MAX_INDEX_BYTES {
            return Ok(None);
        }
        let stream =
            ChunkStream::start(&self.file.source, &[range], self.file.limits.prefetch_bytes)?.remove(0);
        Ok(Pages::new(stream, chunk)?.next()?.filter(Page::is_dictionary_page))
    }
}

/// A number too large for an INT32 column is cut short here, which can only keep a row group.
fn plain_bytes(value: &Literal, physical: Physical) -> Option<Vec<u8>> {
    let number = match value {
        Literal::Binary(bytes) => return (physical == Physical::BYTE_ARRAY).then(|| bytes.clone()),
        Literal::Integer(number) => *number,
        Literal::Decimal(unscaled) => *unscaled as i64,
        _ => return None,
    };
    match physical {
        Physical::INT32 => Some((number as i32).to_le_bytes().into()),
        Physical::INT64 => Some(number.to_le_bytes().into()),
        _ => None,
    }
}

fn statistics_allow(chunk: &ColumnChunkMetaData, leaf: &StoredLeaf, op: Op, literals: &[Literal]) -> bool {
    let Some(statistics) = chunk.statistics() else { return true };
    let nulls = statistics.null_count_opt();
    if op == Op::IsNull {
        return nulls != Some(0);
    }
    if nulls == Some(chunk.num_values() as u64) {
        return false;
    }
    let Some((lower, upper)) = bounds(statistics, leaf) else { return true };
    // An order that cannot be told, as with NaN, keeps the row group.
    let is = |bound: &Literal, value: &Literal, orders: &[Ordering]| {
        compare(bound, value).is_none_or(|order| orders.contains(&order))
    };
    use Ordering::{Equal, Greater, Less};
    // Bounds leave NaN out, so any row group of floats may hold a value above its upper bound.
    let may_hold_nan = matches!(upper, Literal::Real(_));
    op == Op::NotNull
        || literals.iter().any(|value| match (op, value, &lower, &upper) {
            (Op::Lt, ..) => is(&lower, value, &[Less]),
            (Op::LtEq, ..) => is(&lower, value, &[Less, Equal]),
            (Op::Gt, ..) => may_hold_nan || is(&upper, value, &[Greater]),
            (Op::GtEq, ..) => may_hold_nan || is(&upper, value, &[Greater, Equal]),
            (Op::In, ..) => is(&lower, value, &[Less, Equal]) && is(&upper, value, &[Greater, Equal]),
            (Op::StartsWith, Literal::Binary(prefix), Literal::Binary(lower), Literal::Binary(upper)) => {
                lower[..lower.len().min(prefix.len())] <= prefix[..] && upper >= prefix
            }
            _ => true,
        })
}

fn bounds(statistics: &Statistics, leaf: &StoredLeaf) -> Option<(Literal, Literal)> {
    let is_decimal = matches!(leaf.ty, Type::Decimal { .. });
    let number = |value: i64| match leaf.cast {
        Cast::Exact if is_decimal => Some(Literal::Decimal(value.into())),
        Cast::Exact => Some(Literal::Integer(value)),
        Cast::MultiplyToMicros(factor) => value.checked_mul(factor).map(Literal::Integer),
        _ => None,
    };
    // The deprecated fields order bytes as if they were signed.
    let bytes = |value: Option<&[u8]>| match value? {
        _ if leaf.cast != Cast::Exact || statistics.is_min_max_deprecated() => None,
        value if is_decimal => decimal_from_be_bytes(value).map(Literal::Decimal),
        value => Some(Literal::Binary(value.to_vec())),
    };
    let real = |value: f64| Some(Literal::Real(value));
    let (lower, upper) = match statistics {
        Statistics::Int32(stats) => {
            (number((*stats.min_opt()?).into())?, number((*stats.max_opt()?).into())?)
        }
        Statistics::Int64(stats) => (number(*stats.min_opt()?)?, number(*stats.max_opt()?)?),
        Statistics::Float(stats) => (real((*stats.min_opt()?).into())?, real((*stats.max_opt()?).into())?),
        Statistics::Double(stats) => (real(*stats.min_opt()?)?, real(*stats.max_opt()?)?),
        Statistics::ByteArray(_) | Statistics::FixedLenByteArray(_) => {
            (bytes(statistics.min_bytes_opt())?, bytes(statistics.max_bytes_opt())?)
        }
        Statistics::Boolean(_) | Statistics::Int96(_) => return None,
    };
    // A writer that let NaN into one bound cannot be trusted with the other.
    compare(&lower, &upper)?.is_le().then_some((lower, upper))
}

fn compare(left: &Literal, right: &Literal) -> Option<Ordering> {
    match (left, right) {
        (Literal::Integer(left), Literal::Integer(right)) => Some(left.cmp(right)),
        (Literal::Decimal(left), Literal::Decimal(right)) => Some(left.cmp(right)),
        (Literal::Real(left), Literal::Real(right)) => left.partial_cmp(right),
        (Literal::Binary(left), Literal::Binary(right)) => Some(left.cmp(right)),
        _ => None,
    }
}
