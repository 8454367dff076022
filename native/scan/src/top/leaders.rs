//! The best rows that an executor's tasks of one scan have seen.
//!
//! A row is known by its file and position, so one that is seen again, as by a second attempt, counts once. Two files
//! with one hash only make the threshold looser.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use icekeel_model::Literal;

use super::Rank;

/// Tasks that follow one another share leaders too, so those of the last scans stay. They take under 4 MiB.
const KEPT_ROWS: usize = 20_000;
const KEPT_SCANS: usize = 16;

static RECENT: Mutex<VecDeque<Arc<Leaders>>> = Mutex::new(VecDeque::new());

#[derive(Clone, Copy)]
pub struct Contender {
    pub rank: Rank,
    pub position: u64,
    /// In its batch.
    pub row: usize,
}

/// A rank, the hash of a file and a position.
type Place = (Rank, u64, u64);

pub struct Leaders {
    scan_id: String,
    count: usize,
    /// Each with its first key, if that is of use.
    rows: Mutex<BTreeMap<Place, Option<Literal>>>,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Leaders {
    pub fn of_scan(scan_id: &str, count: usize) -> Arc<Self> {
        let mut recent = locked(&RECENT);
        if let Some(known) = recent.iter().find(|known| known.scan_id == scan_id && known.count == count) {
            return Arc::clone(known);
        }
        let leaders = Arc::new(Self { scan_id: scan_id.to_owned(), count, rows: Mutex::default() });
        recent.push_back(Arc::clone(&leaders));
        while recent.len() > KEPT_SCANS || recent.iter().map(|known| known.count).sum::<usize>() > KEPT_ROWS {
            recent.pop_front();
        }
        leaders
    }

    fn last<T>(&self, take: impl FnOnce(Rank, &Option<Literal>) -> T) -> Option<T> {
        let rows = locked(&self.rows);
        rows.last_key_value().filter(|_| rows.len() == self.count).map(|(place, value)| take(place.0, value))
    }

    /// No row with a higher rank is among the first.
    pub fn threshold(&self) -> Rank {
        self.last(|rank, _| rank).unwrap_or([u128::MAX; 2])
    }

    /// The first key of a row whose rank is the threshold.
    pub fn last_value(&self) -> Option<Literal> {
        self.last(|_, value| value.clone())?
    }

    pub fn enter(
        &self,
        file: &str,
        mut contenders: Vec<Contender>,
        value_of: impl Fn(usize) -> Option<Literal>,
    ) {
        if contenders.len() > self.count {
            contenders.select_nth_unstable_by_key(self.count, |contender| contender.rank);
            contenders.truncate(self.count);
        }
        let mut hasher = DefaultHasher::new();
        file.hash(&mut hasher);
        let (file, mut rows) = (hasher.finish(), locked(&self.rows));
        for Contender { rank, position, row } in contenders {
            rows.insert((rank, file, position), value_of(row));
            if rows.len() > self.count {
                rows.pop_last();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_a_second_attempt_sees_again_counts_once() {
        let enter = |file, rank, position| {
            let leaders = Leaders::of_scan("attempts", 2);
            leaders.enter(file, vec![Contender { rank: [rank, 0], position, row: 0 }], |_| None);
            leaders.threshold()[0]
        };
        assert_eq!([enter("a", 1, 0), enter("a", 1, 0)], [u128::MAX; 2]);
        assert_eq!([enter("a", 9, 1), enter("b", 1, 0)], [9, 1]);
    }
}
