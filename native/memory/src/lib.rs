//! The count of the library's allocated bytes, and the cap that all scans and writes of a process share.

use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use icekeel_error::{Error, ErrorKind, Result};

static IN_USE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

/// How long a task at the cap gives the others to spill or end.
const GRACE: Duration = Duration::from_secs(10);
const POLL_PERIOD: Duration = Duration::from_millis(10);

/// For the global allocator to call.
#[inline]
pub fn record(change: isize) {
    let in_use = IN_USE.fetch_add(change, Relaxed) + change;
    if change > 0 && in_use > PEAK.load(Relaxed) {
        PEAK.fetch_max(in_use, Relaxed);
    }
}

pub fn bytes_in_use() -> u64 {
    IN_USE.load(Relaxed).max(0) as u64
}

/// The most that was in use since the last call.
pub fn take_peak() -> u64 {
    PEAK.swap(IN_USE.load(Relaxed), Relaxed).max(0) as u64
}

#[derive(Clone, Copy, Debug)]
pub struct Cap(pub u64);

impl Cap {
    /// Whether what is left should be kept for tasks that have yet to start.
    pub fn is_near(self) -> bool {
        bytes_in_use() >= self.0 / 4 * 3
    }

    pub fn check(self) -> Result<()> {
        match bytes_in_use() {
            in_use if in_use > self.0 => Err(Error::new(
                ErrorKind::Memory,
                format!(
                    "this executor's scans and writes need {} MiB of native memory and may have {} MiB: raise \
                     spark.icekeel.memory.limit, and spark.executor.memoryOverhead with it",
                    in_use.div_ceil(1 << 20),
                    self.0 >> 20
                ),
            )),
            _ => Ok(()),
        }
    }

    /// Waits a while for the process to come under the cap. An error from `go_on` ends the wait.
    pub fn await_room(self, go_on: impl Fn() -> Result<()>) -> Result<()> {
        let mut deadline = None;
        while let Err(error) = self.check() {
            if Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + GRACE) {
                return Err(error);
            }
            go_on()?;
            std::thread::sleep(POLL_PERIOD);
        }
        Ok(())
    }
}
