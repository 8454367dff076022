//! Drops the sorted rows that rank too low in their group, as Spark's `WindowGroupLimit` does.

use arrow::array::{ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;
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
    pub ranks: u64,
}

pub struct Ranker {
    limit: GroupLimit,
    group_order: KeyOrder,
    order: KeyOrder,
    /// Of the last row of the last batch: its group's keys and all its keys, encoded.
    last: (Vec<u8>, Vec<u8>),
    row_number: u64,
    rank: u64,
}

impl Ranker {
    pub fn new(limit: GroupLimit, keys: &[Key]) -> Result<Self> {
        Ok(Self {
            limit,
            group_order: Keys::order(&keys[..limit.group_keys])?,
            order: Keys::order(keys)?,
            last: Default::default(),
            row_number: 0,
            rank: 0,
        })
    }

    /// Which of the next rows are within the limit.
    pub fn keeps(&mut self, keys: &[ArrayRef]) -> Result<BooleanArray> {
        let GroupLimit { group_keys, numbering, ranks } = self.limit;
        let groups = (group_keys > 0).then(|| self.group_order.encode(&keys[..group_keys])).transpose()?;
        let keys = self.order.encode(keys)?;
        let mut last = (&self.last.0[..], &self.last.1[..]);
        let keeps = BooleanBuffer::collect_bool(keys.num_rows(), |row| {
            let (group, key) =
                (groups.as_ref().map_or(&[][..], |all| all.row(row).data()), keys.row(row).data());
            if group != last.0 {
                (self.row_number, self.rank) = (0, 0);
            }
            self.row_number += 1;
            self.rank = match numbering {
                Numbering::Rank | Numbering::DenseRank if key == last.1 => self.rank,
                Numbering::RowNumber | Numbering::Rank => self.row_number,
                Numbering::DenseRank => self.rank + 1,
            };
            last = (group, key);
            self.rank <= ranks
        });
        self.last = (last.0.to_vec(), last.1.to_vec());
        Ok(keeps.into())
    }
}
