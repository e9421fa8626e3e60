//! Counts what a job allocates. The counts are the whole process's, so such a test runs alone.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const IS_ALONE: &str = "FLUME_TEST_IS_ALONE";

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        PEAK.fetch_max(HELD.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

pub struct Usage {
    /// The most bytes that were held at once, beyond those held before.
    pub peak: usize,
    pub allocations: usize,
    /// The size of all allocations together.
    pub allocated: usize,
}

pub fn measure<R>(work: impl FnOnce() -> R) -> (R, Usage) {
    assert!(std::env::var_os(IS_ALONE).is_some(), "other tests would be counted too");
    let (held, allocations) = (HELD.load(Relaxed), ALLOCATIONS.load(Relaxed));
    let allocated = ALLOCATED.load(Relaxed);
    PEAK.store(held, Relaxed);
    let result = work();
    let allocations = ALLOCATIONS.load(Relaxed) - allocations;
    let allocated = ALLOCATED.load(Relaxed) - allocated;
    (result, Usage { peak: PEAK.load(Relaxed) - held, allocations, allocated })
}

/// Runs the body of the calling test in a process of its own.
pub fn alone(test: impl FnOnce()) {
    if std::env::var_os(IS_ALONE).is_some() {
        return test();
    }
    let thread = std::thread::current();
    let name = thread.name().expect("a test's thread has the test's name");
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--exact", name]).env(IS_ALONE, "1").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}
