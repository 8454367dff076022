//! An executor's memory: a floor for each task slot, and above those a common part that may refuse.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::account::TaskMemory;

pub static EXECUTOR: Pool = Pool::new();

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub cap: usize,
    /// How many tasks can run at once.
    pub slots: usize,
    pub refusals: Option<Refusals>,
}

/// For tests: refuses one request in so many, whatever room there is.
#[derive(Clone, Copy, Debug)]
pub struct Refusals {
    pub one_in: u32,
    pub seed: u64,
}

impl Budget {
    pub const fn new(cap: usize, slots: usize) -> Self {
        Self { cap, slots, refusals: None }
    }

    pub(crate) fn share(self) -> usize {
        self.cap / self.slots
    }

    pub(crate) fn floor(self) -> usize {
        self.share() / 2
    }

    pub(crate) fn common(self) -> usize {
        self.cap / 2
    }
}

#[derive(Default)]
pub struct Pool {
    /// What is taken of the common part.
    pub(crate) lent: AtomicUsize,
    pub(crate) reserved: AtomicUsize,
    /// By task attempt.
    slots: Mutex<BTreeMap<i64, Weak<Slot>>>,
}

/// A task attempt's hold on its floor. What is still reserved when it ends moves to the common part.
pub struct Slot {
    pub memory: TaskMemory,
}

impl Pool {
    pub const fn new() -> Self {
        Self { lent: AtomicUsize::new(0), reserved: AtomicUsize::new(0), slots: Mutex::new(BTreeMap::new()) }
    }

    /// All the pipelines of one attempt get the same slot. An attempt beyond the budget's slots has no floor.
    pub fn slot(&'static self, attempt: i64, budget: Budget) -> Arc<Slot> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.retain(|_, slot| slot.strong_count() > 0);
        slots.get(&attempt).and_then(Weak::upgrade).unwrap_or_else(|| {
            let floors = slots.values().filter_map(Weak::upgrade).filter(|slot| slot.memory.has_floor());
            let floor = if floors.count() < budget.slots { budget.floor() } else { 0 };
            let slot = Arc::new(Slot { memory: TaskMemory::new(self, budget, floor) });
            slots.insert(attempt, Arc::downgrade(&slot));
            slot
        })
    }

    /// For what an executor's tasks share. It has no floor.
    pub fn shared_slot(&'static self, budget: Budget) -> Arc<Slot> {
        Arc::new(Slot { memory: TaskMemory::new(self, budget, 0) })
    }

    pub fn reserved_bytes(&self) -> usize {
        self.reserved.load(Relaxed)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.memory.give_up_floor();
    }
}
