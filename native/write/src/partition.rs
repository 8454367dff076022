//! Finds each row's partition while asking the host about few rows.
//!
//! Partition values come from the host alone. Here rows are only put into groups that cannot straddle two
//! partitions, and the host is asked about the first row of each group.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use hashbrown::HashMap;
use icekeel_error::{Error, Result};
use icekeel_model::{Field, Type};
use icekeel_parquet_write::Values;

use crate::task::{Grouping, Host, WriteTask};
use crate::uuid;

/// Past this the known groups are forgotten.
const MEMO_BYTES: usize = 2 << 20;
const MEMO_ENTRY_BYTES: usize = 64;

/// The first byte of a source's part of a key.
const NULL: u8 = 0;
const VALUE: u8 = 1;
const GROUP: u8 = 2;

struct SourceColumn {
    /// Through structs.
    path: Vec<usize>,
    ty: Type,
    grouping: Grouping,
}

pub struct Partitioner {
    sources: Vec<SourceColumn>,
    is_clustered: bool,
    memo: Memo,
    last: Option<u32>,
}

/// The partitions of the groups that have been seen.
#[derive(Default)]
struct Memo {
    keys: HashMap<Box<[u8]>, u32>,
    /// A lone source of up to 8 bytes, as most tables have, needs no key to be put together.
    numbers: HashMap<(u8, i64), u32>,
    bytes: usize,
}

impl Partitioner {
    pub fn new(task: &WriteTask) -> Result<Self> {
        let sources = task.partition_sources.iter().map(|source| {
            let (path, ty) = find(&task.columns, source.field_id)
                .ok_or_else(|| Error::internal("a partition's source column is not among those written"))?;
            Ok(SourceColumn { path, ty: ty.clone(), grouping: source.grouping })
        });
        let sources = sources.collect::<Result<_>>()?;
        Ok(Self { sources, is_clustered: task.is_clustered, memo: Memo::default(), last: None })
    }

    pub fn partitions(&mut self, columns: &[ArrayRef], rows: usize, host: &mut dyn Host) -> Result<Vec<u32>> {
        if self.sources.is_empty() {
            return Ok(vec![self.partition_of(&[], 0, host)?; rows]);
        }
        let arrays: Vec<_> = self.sources.iter().map(|source| source.values_in(columns)).collect();
        match &arrays[..] {
            [(Some(Values::Numbers(bytes, 4)), nulls)] => {
                let numbers =
                    bytes.as_chunks().0[..rows].iter().map(|&number| i32::from_le_bytes(number).into());
                return self.partitions_of_numbers(numbers, nulls.as_ref(), host);
            }
            [(Some(Values::Numbers(bytes, 8)), nulls)] => {
                let numbers = bytes.as_chunks().0[..rows].iter().copied().map(i64::from_le_bytes);
                return self.partitions_of_numbers(numbers, nulls.as_ref(), host);
            }
            _ => {}
        }
        let (mut key, mut partitions) = (Vec::new(), Vec::with_capacity(rows));
        for row in 0..rows {
            key.clear();
            for (source, (values, nulls)) in self.sources.iter().zip(&arrays) {
                match values {
                    Some(values) if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) => {
                        source.put_key(values, row, &mut key)
                    }
                    _ => key.push(NULL),
                }
            }
            partitions.push(self.partition_of(&key, row, host)?);
        }
        Ok(partitions)
    }

    fn partitions_of_numbers(
        &mut self,
        numbers: impl ExactSizeIterator<Item = i64>,
        nulls: Option<&NullBuffer>,
        host: &mut dyn Host,
    ) -> Result<Vec<u32>> {
        let mut partitions = Vec::with_capacity(numbers.len());
        for (row, number) in numbers.enumerate() {
            let is_null = nulls.is_some_and(|nulls| nulls.is_null(row));
            let (tag, group) = if is_null { (NULL, 0) } else { self.sources[0].group_of(number.into()) };
            let key = (tag, group as i64);
            partitions.push(match self.memo.numbers.get(&key) {
                Some(&partition) => partition,
                None => {
                    let partition = self.ask(row, size_of_val(&key), host)?;
                    self.memo.numbers.insert(key, partition);
                    partition
                }
            });
        }
        Ok(partitions)
    }

    fn partition_of(&mut self, key: &[u8], row: usize, host: &mut dyn Host) -> Result<u32> {
        if let Some(&partition) = self.memo.keys.get(key) {
            return Ok(partition);
        }
        let partition = self.ask(row, key.len(), host)?;
        self.memo.keys.insert(key.into(), partition);
        Ok(partition)
    }

    /// Also makes room in the memo for the row's key.
    fn ask(&mut self, row: usize, key_bytes: usize, host: &mut dyn Host) -> Result<u32> {
        let partition = host.partition_of(row)?;
        // The host of a clustered write sees every change of partition, and refuses one that comes back.
        let has_moved_on = self.last.replace(partition) != Some(partition) && self.is_clustered;
        if has_moved_on || self.memo.bytes > MEMO_BYTES {
            self.memo = Memo::default();
        }
        self.memo.bytes += key_bytes + MEMO_ENTRY_BYTES;
        Ok(partition)
    }
}

/// The rows by partition, each partition's in their order. A radix sort, which takes one pass for up to 256.
pub fn order_by_partition(partitions: &[u32]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..partitions.len() as u32).collect();
    let bits = u32::BITS - partitions.iter().fold(0, |bits, partition| bits | partition).leading_zeros();
    for shift in (0..bits).step_by(8) {
        let digit = |row: u32| usize::from((partitions[row as usize] >> shift) as u8);
        let mut ends = [0; 256];
        order.iter().for_each(|&row| ends[digit(row)] += 1);
        (1..ends.len()).for_each(|digit| ends[digit] += ends[digit - 1]);
        let mut sorted = vec![0; order.len()];
        for &row in order.iter().rev() {
            ends[digit(row)] -= 1;
            sorted[ends[digit(row)]] = row;
        }
        order = sorted;
    }
    order
}

fn find(fields: &[Field], id: i32) -> Option<(Vec<usize>, &Type)> {
    fields.iter().enumerate().find_map(|(index, field)| match &field.ty {
        ty if field.id == id => Some((vec![index], ty)),
        Type::Struct(children) => find(children, id).map(|(path, ty)| ([vec![index], path].concat(), ty)),
        _ => None,
    })
}

impl SourceColumn {
    /// A column of the unknown type has no values.
    fn values_in(&self, columns: &[ArrayRef]) -> (Option<Values>, Option<NullBuffer>) {
        let mut array = &columns[self.path[0]];
        let mut nulls = array.nulls().cloned();
        for &child in &self.path[1..] {
            array = array.as_struct().column(child);
            nulls = NullBuffer::union(nulls.as_ref(), array.nulls());
        }
        ((self.ty != Type::Unknown).then(|| Values::of(array)), nulls)
    }

    fn put_key(&self, values: &Values, row: usize, key: &mut Vec<u8>) {
        match values {
            Values::Booleans(values) => key.extend([VALUE, u8::from(values.value(row))]),
            Values::Numbers(bytes, 4) => {
                self.put_number(i32::from_le_bytes(bytes.as_chunks().0[row]).into(), key)
            }
            Values::Numbers(bytes, 8) => {
                self.put_number(i64::from_le_bytes(bytes.as_chunks().0[row]).into(), key)
            }
            Values::Numbers(bytes, _) => self.put_number(i128::from_le_bytes(bytes.as_chunks().0[row]), key),
            Values::Strings(values) => self.put_bytes(values.value(row), key),
            Values::Plain(..) => unreachable!("an array's values are never plain"),
        }
    }

    /// The group fits in the source's own width, or in 8 bytes.
    #[inline]
    fn group_of(&self, number: i128) -> (u8, i128) {
        match self.grouping {
            Grouping::Truncate(width) => (GROUP, number.div_euclid(width.into())),
            Grouping::Bucket(count) if matches!(self.ty, Type::Decimal { .. }) => {
                (GROUP, bucket(shortest_bytes(&number.to_be_bytes()), count).into())
            }
            Grouping::Bucket(count) => (GROUP, bucket(&(number as i64).to_le_bytes(), count).into()),
            // Before 1970, iceberg-java puts the last microsecond of a span's first second one span earlier.
            Grouping::Span(micros) if number >= 0 || (number as i64).rem_euclid(micros) != 999_999 => {
                (GROUP, (number as i64).div_euclid(micros).into())
            }
            _ => (VALUE, number),
        }
    }

    fn put_number(&self, number: i128, key: &mut Vec<u8>) {
        let (tag, group) = self.group_of(number);
        key.push(tag);
        match self.ty {
            Type::Decimal { .. } => key.extend_from_slice(&group.to_le_bytes()),
            _ => key.extend_from_slice(&(group as i64).to_le_bytes()),
        }
    }

    fn put_bytes(&self, value: &[u8], key: &mut Vec<u8>) {
        let mut put = |tag, bytes: &[u8]| {
            key.push(tag);
            key.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
            key.extend_from_slice(bytes);
        };
        // The host repairs a string that is not UTF-8 before it transforms it, so that is a group of its own.
        match (self.grouping, &self.ty) {
            (Grouping::Truncate(width), Type::Binary) => {
                put(GROUP, &value[..value.len().min(width as usize)])
            }
            (Grouping::Truncate(width), _) => match str::from_utf8(value) {
                Ok(text) => {
                    let end = text.char_indices().nth(width as usize).map_or(text.len(), |(index, _)| index);
                    put(GROUP, &value[..end])
                }
                Err(_) => put(VALUE, value),
            },
            (Grouping::Bucket(count), Type::Uuid) => match uuid::parse(value) {
                Ok(uuid) => put(GROUP, &bucket(&uuid, count).to_le_bytes()),
                Err(_) => put(VALUE, value),
            },
            (Grouping::Bucket(count), ty) if *ty == Type::Binary || str::from_utf8(value).is_ok() => {
                put(GROUP, &bucket(value, count).to_le_bytes())
            }
            _ => put(VALUE, value),
        }
    }
}

/// A big-endian number without the bytes that only repeat its sign, as Java's `BigInteger` gives it.
pub fn shortest_bytes(bytes: &[u8; 16]) -> &[u8] {
    let number = i128::from_be_bytes(*bytes);
    &bytes[(number.leading_ones().max(number.leading_zeros()) as usize - 1) / 8..]
}

/// Iceberg's bucket of a value's bytes.
pub fn bucket(bytes: &[u8], count: u32) -> u32 {
    (mur3::murmurhash3_x86_32(bytes, 0) & i32::MAX as u32) % count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_keep_their_order_within_a_partition() {
        let mut random = fastrand::Rng::with_seed(1);
        for most in [0, 1, 255, 256, 70_000, u32::MAX] {
            let known: Vec<u32> = (0..40).map(|_| random.u32(..=most)).chain([most]).collect();
            let partitions: Vec<u32> = (0..1000).map(|_| known[random.usize(..known.len())]).collect();
            let mut expected: Vec<u32> = (0..1000).collect();
            expected.sort_by_key(|&row| partitions[row as usize]);
            assert_eq!(order_by_partition(&partitions), expected);
        }
    }
}
