//! Counts the allocations of odd sizes, each of which only one test makes.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub const NOTE_SIZE: usize = 1_237;
pub const KEY_SIZE: usize = NOTE_SIZE + 1;

struct Counting([AtomicU64; 2]);

#[global_allocator]
static ALLOCATOR: Counting = Counting([const { AtomicU64::new(0) }; 2]);

pub fn allocations_of(size: usize) -> u64 {
    ALLOCATOR.0[size - NOTE_SIZE].load(Relaxed)
}

// SAFETY: each call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if let Some(count) = self.0.get(layout.size().wrapping_sub(NOTE_SIZE)) {
            count.fetch_add(1, Relaxed);
        }
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}
