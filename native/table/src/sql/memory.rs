//! How much memory and how many threads queries take, and how their operators share that memory.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};
use icekeel_hadoop_conf::Settings;
use rustix::process::{Resource, getrlimit};

/// Sorts and aggregates spill to the temporary directory past it.
const PROPERTY: &str = "sql.memory-limit-mb";
const MOST_DEFAULT_BYTES: u64 = 4 << 30;
/// A scan fetches ahead and hands on batches outside the limit, so each thread needs room of its own.
const BYTES_PER_THREAD: usize = 128 << 20;
const MOST_THREADS: usize = 16;

#[derive(Clone, Copy)]
pub struct Budget {
    bytes: usize,
    pub threads: usize,
}

impl Budget {
    pub fn of(settings: &Settings) -> icekeel_error::Result<Self> {
        let megabytes: u32 = settings.number(PROPERTY, (Self::by_default().bytes >> 20) as u32)?;
        Ok(Self::with((megabytes as usize) << 20))
    }

    /// A quarter of what the process can have: of the machine, its container or its address space.
    pub fn by_default() -> Self {
        let machine = rustix::system::sysinfo();
        let container = ["memory.max", "memory/memory.limit_in_bytes"]
            .map(|file| std::fs::read_to_string(format!("/sys/fs/cgroup/{file}")).ok()?.trim().parse().ok());
        // Stacks and the allocator's reserve take much of an address space.
        let addresses = getrlimit(Resource::As).current.map(|bytes| bytes / 2);
        let limits =
            container.into_iter().chain([addresses, Some(machine.totalram * u64::from(machine.mem_unit))]);
        Self::with(limits.flatten().map(|bytes| bytes / 4).fold(MOST_DEFAULT_BYTES, u64::min) as usize)
    }

    fn with(bytes: usize) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { bytes, threads: (bytes / BYTES_PER_THREAD).clamp(1, cores.min(MOST_THREADS)) }
    }

    pub fn pool(self) -> Arc<dyn MemoryPool> {
        Arc::new(Shares { budget: self, spillers: 0.into(), held: 0.into() })
    }
}

/// In DataFusion's own pools, a sort fails when others hold the memory that it needs in order to spill. Here
/// each operator that can spill has a share that nothing else takes, and each merge of sorted runs has another.
struct Shares {
    budget: Budget,
    spillers: AtomicUsize,
    /// By the operators that can do neither, such as a join.
    held: AtomicUsize,
}

impl Shares {
    fn share_of(&self, consumer: &MemoryConsumer) -> Option<usize> {
        if consumer.can_spill() {
            // Sorting what it holds takes as much again.
            Some(self.budget.bytes / 2 / self.spillers.load(Relaxed).max(1))
        } else if consumer.name().starts_with("SortPreservingMerge") {
            // It holds a few batches of each thread, but counts all the buffers that their strings point into.
            Some(usize::MAX)
        } else {
            consumer.name().contains("Merge[").then_some(self.budget.bytes / self.budget.threads)
        }
    }
}

impl fmt::Debug for Shares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Shares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PROPERTY}={}", self.budget.bytes >> 20)
    }
}

impl MemoryPool for Shares {
    fn name(&self) -> &str {
        "shares"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.spillers.fetch_add(consumer.can_spill().into(), Relaxed);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.spillers.fetch_sub(consumer.can_spill().into(), Relaxed);
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        if self.share_of(reservation.consumer()).is_none() {
            self.held.fetch_add(bytes, Relaxed);
        }
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        if self.share_of(reservation.consumer()).is_none() {
            self.held.fetch_sub(bytes, Relaxed);
        }
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        let consumer = reservation.consumer();
        let has_room = match self.share_of(consumer) {
            // With nothing to spill, it must take the batch that is in memory already.
            Some(share) => reservation.size() + bytes <= share || reservation.size() == 0,
            None => {
                let more = |held: usize| Some(held + bytes).filter(|&total| total <= self.budget.bytes);
                self.held.fetch_update(Relaxed, Relaxed, more).is_ok()
            }
        };
        let refusal = || {
            DataFusionError::ResourcesExhausted(format!("{} needs more than {self} allows", consumer.name()))
        };
        has_room.then_some(()).ok_or_else(refusal)
    }

    fn reserved(&self) -> usize {
        self.held.load(Relaxed)
    }
}
