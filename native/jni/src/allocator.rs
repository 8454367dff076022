//! mimalloc, with a count of the bytes in use.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use mimalloc::MiMalloc;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

static IN_USE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

struct Counting;

pub fn bytes_in_use() -> isize {
    IN_USE.load(Relaxed)
}

/// The most that was in use since the last call.
pub fn take_peak() -> isize {
    PEAK.swap(bytes_in_use(), Relaxed)
}

fn counted(pointer: *mut u8, change: isize) -> *mut u8 {
    if !pointer.is_null() {
        let in_use = IN_USE.fetch_add(change, Relaxed) + change;
        if in_use > PEAK.load(Relaxed) {
            PEAK.fetch_max(in_use, Relaxed);
        }
    }
    pointer
}

// SAFETY: each method hands its arguments to mimalloc unchanged and returns what mimalloc does.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps `GlobalAlloc`'s contract.
        counted(unsafe { MiMalloc.alloc(layout) }, layout.size() as isize)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps `GlobalAlloc`'s contract.
        counted(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size() as isize)
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps `GlobalAlloc`'s contract.
        counted(unsafe { MiMalloc.realloc(pointer, layout, size) }, size as isize - layout.size() as isize)
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: the caller keeps `GlobalAlloc`'s contract.
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }
}
