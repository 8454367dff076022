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

use crate::input::Values;
use crate::task::{Grouping, Host, WriteTask};
use crate::uuid;

/// Past this the known groups are forgotten.
const MEMO_BYTES: usize = 2 << 20;
const MEMO_ENTRY_BYTES: usize = 64;

/// The first byte of a source's part of a key.
const NULL: u8 = 0;
const VALUE: u8 = 1;
const GROUP: u8 = 2;

struct Source {
    /// Through structs.
    path: Vec<usize>,
    ty: Type,
    grouping: Grouping,
}

pub struct Partitioner {
    sources: Vec<Source>,
    is_clustered: bool,
    memo: HashMap<Box<[u8]>, u32>,
    memo_bytes: usize,
    last: Option<u32>,
}

impl Partitioner {
    pub fn new(task: &WriteTask) -> Result<Self> {
        let sources = task.partition_sources.iter().map(|source| {
            let (path, ty) = find(&task.columns, source.field_id)
                .ok_or_else(|| Error::internal("a partition's source column is not among those written"))?;
            Ok(Source { path, ty: ty.clone(), grouping: source.grouping })
        });
        let sources = sources.collect::<Result<_>>()?;
        Ok(Self { sources, is_clustered: task.is_clustered, memo: HashMap::new(), memo_bytes: 0, last: None })
    }

    pub fn partitions(&mut self, columns: &[ArrayRef], rows: usize, host: &mut dyn Host) -> Result<Vec<u32>> {
        if self.sources.is_empty() {
            return Ok(vec![self.partition_of(&[], 0, host)?; rows]);
        }
        let arrays: Vec<_> = self.sources.iter().map(|source| source.values_in(columns)).collect();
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

    fn partition_of(&mut self, key: &[u8], row: usize, host: &mut dyn Host) -> Result<u32> {
        if let Some(&partition) = self.memo.get(key) {
            return Ok(partition);
        }
        let partition = host.partition_of(row)?;
        // The host of a clustered write sees every change of partition, and refuses one that comes back.
        let has_moved_on = self.last.replace(partition) != Some(partition) && self.is_clustered;
        if has_moved_on || self.memo_bytes > MEMO_BYTES {
            (self.memo, self.memo_bytes) = Default::default();
        }
        self.memo.insert(key.into(), partition);
        self.memo_bytes += key.len() + MEMO_ENTRY_BYTES;
        Ok(partition)
    }
}

fn find(fields: &[Field], id: i32) -> Option<(Vec<usize>, &Type)> {
    fields.iter().enumerate().find_map(|(index, field)| match &field.ty {
        ty if field.id == id => Some((vec![index], ty)),
        Type::Struct(children) => find(children, id).map(|(path, ty)| ([vec![index], path].concat(), ty)),
        _ => None,
    })
}

impl Source {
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

    fn put_number(&self, number: i128, key: &mut Vec<u8>) {
        let (tag, group) = match self.grouping {
            Grouping::Truncate(width) => (GROUP, number.div_euclid(width.into())),
            Grouping::Bucket(count) if matches!(self.ty, Type::Decimal { .. }) => {
                let sign_bits = if number < 0 { number.leading_ones() } else { number.leading_zeros() };
                (GROUP, bucket(&number.to_be_bytes()[(sign_bits as usize - 1) / 8..], count).into())
            }
            Grouping::Bucket(count) => (GROUP, bucket(&(number as i64).to_le_bytes(), count).into()),
            // Before 1970, iceberg-java puts the last microsecond of a span's first second in the span before.
            Grouping::Span(micros) if number >= 0 || (number as i64).rem_euclid(micros) != 999_999 => {
                (GROUP, (number as i64).div_euclid(micros).into())
            }
            _ => (VALUE, number),
        };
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

fn bucket(bytes: &[u8], count: u32) -> u32 {
    (mur3::murmurhash3_x86_32(bytes, 0) & i32::MAX as u32) % count
}
