//! How far one batch of the probe side has been matched.

use arrow::array::{Array, ArrayRef};
use icekeel_error::Result;
use icekeel_model::Weight;

use super::pairs::Pairs;
use super::table::{NO_ROW, Table};
use crate::batch::Batch;

/// How many pairs are made at a time. The last of them may pass `bytes`.
#[derive(Clone, Copy)]
pub struct Room {
    pub pairs: usize,
    /// `None` if so many of the longest pairs would fit.
    pub bytes: Option<usize>,
    /// What the nulls of the other side add to a lone row.
    pub null_bytes: usize,
}

pub struct Probe {
    pub batch: Batch,
    pub keys: Vec<ArrayRef>,
    pub is_matched: Vec<bool>,
    room: Room,
    /// For each row, the next of the table's that may match it.
    candidates: Vec<u32>,
    /// The rows before it have had their turn in this round.
    cursor: usize,
    /// How many candidates a row gets in its turn.
    quota: usize,
    /// The rows before it have been given if they are lone.
    given: usize,
}

impl Probe {
    /// Where one match is enough, each row tries one candidate at first, and twice as many in each later round.
    pub fn new(
        batch: Batch,
        keys: Vec<ArrayRef>,
        table: &Table,
        room: Room,
        needs_one: bool,
    ) -> Result<Self> {
        Ok(Self {
            candidates: table.first_candidates(&keys)?,
            is_matched: vec![false; batch.rows.len()],
            quota: if needs_one { 1 } else { usize::MAX },
            batch,
            keys,
            room,
            cursor: 0,
            given: 0,
        })
    }

    /// In the order of the probe rows. A row that may turn out lone takes room as a pair does.
    pub fn next_candidates(&mut self, table: &Table) -> Pairs {
        let Room { pairs: most, bytes: most_bytes, null_bytes } = self.room;
        let (mut pairs, mut bytes) = (Pairs::default(), 0);
        let last = self.candidates.len().min(self.cursor + most);
        for rows in [&mut pairs.probe, &mut pairs.build] {
            rows.reserve(last - self.cursor);
        }
        let weight = |columns: &[ArrayRef], row: usize| Weight::of(columns, row..row + 1).bytes;
        let has_room =
            |pairs: &Pairs, bytes| pairs.len() < most && most_bytes.is_none_or(|most| bytes < most);
        while self.cursor < last && has_room(&pairs, bytes) {
            let (row, mut left) = (self.cursor, self.quota);
            let own_bytes = most_bytes.map_or(0, |_| weight(self.batch.rows.columns(), row));
            let candidate = &mut self.candidates[row];
            while *candidate != NO_ROW && left > 0 && has_room(&pairs, bytes) {
                bytes += most_bytes.map_or(0, |_| own_bytes + weight(&table.columns, *candidate as usize));
                pairs.push(row as u32, *candidate);
                (*candidate, left) = (table.candidate_after(*candidate), left - 1);
            }
            if *candidate == NO_ROW || left == 0 {
                self.cursor += 1;
                bytes += own_bytes + null_bytes;
            }
        }
        pairs
    }

    pub fn note_first_matches(&mut self, matches: &Pairs) {
        for &row in &matches.probe {
            (self.is_matched[row as usize], self.candidates[row as usize]) = (true, NO_ROW);
        }
    }

    /// Puts the lone rows in their places among `matches`. Those after the last match come too if `is_settled`,
    /// which says that every candidate so far has been tested.
    pub fn with_lone_rows(&mut self, matches: Pairs, is_settled: bool) -> Pairs {
        let mut all = Pairs::default();
        for (row, build) in matches.probe.into_iter().zip(matches.build) {
            self.add_lone_rows(row as usize, &mut all);
            self.is_matched[row as usize] = true;
            all.push(row, build);
        }
        if is_settled {
            self.add_lone_rows(self.cursor, &mut all);
        }
        all
    }

    #[inline]
    fn add_lone_rows(&mut self, end: usize, pairs: &mut Pairs) {
        for row in (self.given..end).filter(|&row| !self.is_matched[row]) {
            pairs.push(row as u32, NO_ROW);
        }
        self.given = end;
    }

    /// Starts the next round if this one is over. False if no row has a candidate left.
    pub fn goes_on(&mut self) -> bool {
        if self.cursor == self.candidates.len()
            && let Some(row) = self.candidates.iter().position(|&candidate| candidate != NO_ROW)
        {
            (self.cursor, self.quota) = (row, self.quota.saturating_mul(2));
        }
        self.cursor < self.candidates.len()
    }
}
