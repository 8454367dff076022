//! Drops the sorted rows that rank too low in their group, as Spark's `WindowGroupLimit` does.

use arrow::array::ArrayRef;
use icekeel_error::Result;
use icekeel_shuffle::KeyOrder;

use crate::keys::{Key, Keys};

#[derive(Clone, Copy)]
pub enum Numbering {
    RowNumber,
    Rank,
    DenseRank,
}

#[derive(Clone, Copy)]
pub struct GroupLimit {
    /// So many of the sort's first keys make a group.
    pub group_keys: usize,
    pub numbering: Numbering,
    /// At least one.
    pub ranks: u64,
}

/// Where some sorted rows have ended.
#[derive(Default)]
pub struct Standing {
    /// Of the last row: its group's keys and all its keys, encoded.
    last: (Vec<u8>, Vec<u8>),
    row_number: u64,
    rank: u64,
}

pub struct Ranker {
    limit: GroupLimit,
    group_order: KeyOrder,
    order: KeyOrder,
}

impl Ranker {
    pub fn new(limit: GroupLimit, keys: &[Key]) -> Result<Self> {
        Ok(Self { limit, group_order: Keys::order(&keys[..limit.group_keys])?, order: Keys::order(keys)? })
    }

    /// Keeps those of `rows` that are within the limit. They are in order, and come after `standing`.
    pub fn narrow(&self, rows: &mut Vec<u32>, keys: &[ArrayRef], standing: &mut Standing) -> Result<()> {
        let GroupLimit { group_keys, numbering, ranks } = self.limit;
        let groups = (group_keys > 0).then(|| self.group_order.encode(&keys[..group_keys])).transpose()?;
        let keys = self.order.encode(keys)?;
        let mut last = (&standing.last.0[..], &standing.last.1[..]);
        rows.retain(|&row| {
            let group = groups.as_ref().map_or(&[][..], |all| all.row(row as usize).data());
            let key = keys.row(row as usize).data();
            if group != last.0 {
                (standing.row_number, standing.rank) = (0, 0);
            }
            standing.row_number += 1;
            standing.rank = match numbering {
                Numbering::Rank | Numbering::DenseRank if key == last.1 => standing.rank,
                Numbering::RowNumber | Numbering::Rank => standing.row_number,
                Numbering::DenseRank => standing.rank + 1,
            };
            last = (group, key);
            standing.rank <= ranks
        });
        standing.last = (last.0.to_vec(), last.1.to_vec());
        Ok(())
    }
}
