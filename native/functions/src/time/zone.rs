//! A time zone by the JVM's own rules, which the plan carries as a table. All times here are in microseconds.

use datafusion_common::{Result, internal_err};

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
/// After 400 years the calendar repeats, weekdays included, and so do a zone's yearly rules.
const CYCLE: i64 = 146_097 * DAY;
/// Nearer to the ends of its type, Spark's arithmetic can overflow on the way.
const LIMIT: u64 = 9_000_000_000_000_000_000;

/// Each method gives `None` for a time past the limit.
pub struct Zone {
    repeats_from: i64,
    /// The instants at which the offset changes.
    changes: Vec<i64>,
    /// The local time at which each change's gap or overlap ends.
    local_ends: Vec<i64>,
    /// Before each change, and last after all of them.
    offsets: Vec<i64>,
}

impl Zone {
    /// `table` holds seconds: the start of the first cycle, the first offset, and each change with its new offset.
    pub fn new(table: &[u8]) -> Result<Self> {
        let words = Vec::from_iter(table.as_chunks().0.iter().map(|&word| i64::from_le_bytes(word) * SECOND));
        let &[repeats_from, first, ref rest @ ..] = &words[..] else {
            return internal_err!("a time zone has no offset");
        };
        let (changes, later): (Vec<_>, Vec<_>) =
            rest.as_chunks().0.iter().map(|&[change, offset]| (change, offset)).unzip();
        let offsets = [&[first], &later[..]].concat();
        let ends = changes.iter().zip(offsets.windows(2)).map(|(change, both)| change + both[0].max(both[1]));
        Ok(Self { repeats_from, local_ends: ends.collect(), changes, offsets })
    }

    /// The time in the table that stands for this one.
    #[inline]
    fn folded(&self, time: i64) -> Option<i64> {
        (time.unsigned_abs() < LIMIT).then(|| time - (time - self.repeats_from).max(0) / CYCLE * CYCLE)
    }

    #[inline]
    pub fn local(&self, instant: i64) -> Option<i64> {
        let folded = self.folded(instant)?;
        Some(instant + self.offsets[self.changes.partition_point(|&change| change <= folded)])
    }

    /// The offset before the next change and, if `local` lies in that change's gap or overlap, the offset after it
    /// and how far into it `local` lies.
    #[inline]
    fn around(&self, local: i64) -> Option<(i64, Option<(i64, i64)>)> {
        let folded = self.folded(local)?;
        let next = self.local_ends.partition_point(|&end| end <= folded);
        let before = self.offsets[next];
        let unclear = self.changes.get(next).map(|change| {
            let after = self.offsets[next + 1];
            (after, folded - change - before.min(after))
        });
        Some((before, unclear.filter(|&(_, depth)| depth >= 0)))
    }

    /// As Java's `ZonedDateTime`: a time in a gap moves on by the gap's length, and one that comes twice takes the
    /// earlier offset unless the later is `preferred`.
    #[inline]
    pub fn instant(&self, local: i64, preferred: Option<i64>) -> Option<i64> {
        Some(match self.around(local)? {
            (before, Some((after, _))) if after < before && preferred == Some(after) => local - after,
            (before, _) => local - before,
        })
    }

    /// A day whose midnight lies in a gap starts when the gap ends.
    #[inline]
    pub fn start_of_day(&self, days: i32) -> Option<i64> {
        let midnight = i64::from(days).checked_mul(DAY)?;
        Some(match self.around(midnight)? {
            (before, Some((after, depth))) if after > before => midnight - depth - before,
            (before, _) => midnight - before,
        })
    }
}
