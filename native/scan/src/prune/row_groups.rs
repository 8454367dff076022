//! Rules out row groups by their statistics, dictionaries and bloom filters.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryViewArray};
use icekeel_error::{Error, ErrorKind, Result};
use icekeel_model::{Field, Literal, Type};
use icekeel_parquet_read::{
    ChunkStream, FileContext, MAX_INDEX_BYTES, Pages, RowGroup, Selection, index_range,
};
use parquet::basic::{Encoding, Type as Physical};
use parquet::bloom_filter::Sbbf;
use parquet::column::page::Page;
use parquet::file::metadata::ColumnChunkMetaData;

use super::statistics;
use super::summary::Summary;
use crate::schema::{Cast, StoredLeaf};
use crate::task::{Comparison, Predicate, RowFilter};

/// A filter may make long strings of a dictionary's values, for which nothing is reserved.
const TESTED_AT_ONCE: usize = 256;

pub struct Pruner<'a> {
    pub file: &'a FileContext,
    pub leaves: &'a HashMap<i32, StoredLeaf>,
}

/// So that a long filter costs one read of each dictionary or bloom filter.
struct Lookups<'a> {
    group: &'a RowGroup,
    predicate: &'a Predicate,
    /// By field id, those of the predicate's values that the row group may hold.
    present: HashMap<i32, HashSet<Vec<u8>>>,
}

impl Pruner<'_> {
    pub fn might_match(&self, group: &RowGroup, predicate: &Predicate) -> Result<bool> {
        let summary_of = |field_id: i32| {
            let summary =
                |leaf: &StoredLeaf| statistics::of_chunk(self.file.footer.chunk(group, leaf.column), leaf);
            self.leaf(field_id).map(summary).unwrap_or_default()
        };
        // Statistics are in hand; the rest costs a read.
        Ok(predicate.might_match(&summary_of)
            && self.evaluate(
                &mut Lookups { group, predicate, present: HashMap::new() },
                predicate,
                &summary_of,
            )?)
    }

    pub(super) fn leaf(&self, field_id: i32) -> Option<&StoredLeaf> {
        self.leaves.get(&field_id).filter(|leaf| leaf.cast != Cast::Null)
    }

    /// Tries the filter on the dictionary of each string column that it has a test of alone.
    pub fn dictionaries_allow(
        &self,
        group: &RowGroup,
        columns: &[Field],
        filter: &dyn RowFilter,
    ) -> Result<bool> {
        for (column, field) in columns.iter().enumerate().filter(|&(column, _)| filter.tests_alone(column)) {
            let Some(leaf) = self.leaf(field.id).filter(|leaf| leaf.ty == Type::String) else { continue };
            let chunk = self.file.footer.chunk(group, leaf.column);
            if chunk.column_type() == Physical::BYTE_ARRAY
                && let Some(page) = self.whole_dictionary(chunk)?
            {
                let values = dictionary_values(&page, Physical::BYTE_ARRAY)?;
                let might_match = |values: &[&[u8]]| {
                    let values = values.iter().copied().map(Some).chain([None]).collect::<BinaryViewArray>();
                    filter.might_match_any(column, &(Arc::new(values) as ArrayRef))
                };
                if !values.chunks(TESTED_AT_ONCE).chain([&[][..]]).any(might_match) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn evaluate(
        &self,
        lookups: &mut Lookups,
        predicate: &Predicate,
        summary_of: &impl Fn(i32) -> Summary,
    ) -> Result<bool> {
        let mut any_is = |operands: &[Predicate], outcome: bool| {
            let mut outcomes = operands.iter().map(|operand| self.evaluate(lookups, operand, summary_of));
            outcomes
                .find(|found| !matches!(found, Ok(found) if *found != outcome))
                .transpose()
                .map(|found| found.is_some())
        };
        match predicate {
            Predicate::Unknown => Ok(true),
            Predicate::And(operands) => Ok(!any_is(operands, false)?),
            Predicate::Or(operands) => any_is(operands, true),
            _ if !predicate.might_match(summary_of) => Ok(false),
            Predicate::Leaf { field_id, op, literals } => match self.leaf(*field_id) {
                Some(leaf) if *op == Comparison::In && leaf.cast == Cast::Exact => {
                    let chunk = self.file.footer.chunk(lookups.group, leaf.column);
                    let plain = |value: &Literal| plain_bytes(value, chunk.column_type());
                    let Some(wanted) = literals.iter().map(plain).collect::<Option<Vec<_>>>() else {
                        return Ok(true);
                    };
                    let present = match lookups.present.entry(*field_id) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(unknown) => {
                            let all = listed(lookups.predicate, *field_id).into_iter().filter_map(plain);
                            let present = self.present(chunk, all.collect());
                            unknown.insert(
                                present.map_err(|error| error.in_column(&chunk.column_path().string()))?,
                            )
                        }
                    };
                    Ok(wanted.iter().any(|value| present.contains(value)))
                }
                _ => Ok(true),
            },
        }
    }

    /// Those of `wanted` that the chunk may hold.
    fn present(&self, chunk: &ColumnChunkMetaData, mut wanted: HashSet<Vec<u8>>) -> Result<HashSet<Vec<u8>>> {
        if let Some(dictionary) = self.whole_dictionary(chunk)? {
            let values = dictionary_values(&dictionary, chunk.column_type())?;
            return Ok(values.into_iter().filter_map(|value| wanted.take(value)).collect());
        }
        let source = &self.file.source;
        let range = index_range(source, chunk.bloom_filter_offset(), chunk.bloom_filter_length());
        // A filter that cannot be understood rules nothing out.
        let filter = range
            .map(|range| source.read(range))
            .transpose()?
            .and_then(|bytes| Sbbf::from_bytes(&bytes).ok());
        if let Some(filter) = filter.filter(|filter| filter.num_blocks() > 0) {
            wanted.retain(|value| filter.check(value.as_slice()));
        }
        Ok(wanted)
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
            ChunkStream::start(&self.file.source, &[Selection::of(range)], self.file.limits.prefetch_bytes)?
                .remove(0);
        match Pages::new(stream, &self.file.footer, chunk, None)?.next_page() {
            // The data pages' offset may be all that is wrong. Reading the chunk shows any real damage.
            Err(error) if matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::Unreadable) => Ok(None),
            page => Ok(page?.filter(Page::is_dictionary_page)),
        }
    }
}

/// Every value that the predicate tests a field for.
fn listed(predicate: &Predicate, field: i32) -> Vec<&Literal> {
    match predicate {
        Predicate::And(operands) | Predicate::Or(operands) => {
            operands.iter().flat_map(|operand| listed(operand, field)).collect()
        }
        Predicate::Leaf { field_id, op: Comparison::In, literals } if *field_id == field => {
            literals.iter().collect()
        }
        _ => Vec::new(),
    }
}

fn dictionary_values(page: &Page, physical: Physical) -> Result<Vec<&[u8]>> {
    let mut rest = &page.buffer()[..];
    let mut next = || {
        let length = match physical {
            Physical::INT32 => 4,
            Physical::INT64 => 8,
            _ => u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?),
        };
        rest.split_off(..length as usize)
    };
    let values: Option<_> = (0..page.num_values()).map(|_| next()).collect();
    values.ok_or_else(|| Error::unreadable("a dictionary ends before its last value"))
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
