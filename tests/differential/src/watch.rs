//! Watches what a program does while it runs, and stops it part of the way.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flume_runtime::CancelHandle;

static CALLS: AtomicU64 = AtomicU64::new(0);
static STEPS: AtomicU64 = AtomicU64::new(0);
static LAST_STEP: AtomicU64 = AtomicU64::new(u64::MAX);
static CANCEL: Mutex<Option<CancelHandle>> = Mutex::new(None);
static TRACED: Mutex<Vec<u64>> = Mutex::new(Vec::new());
static REPEATABLE: Mutex<Vec<u64>> = Mutex::new(Vec::new());

/// What a program did, apart from giving a result and writing files.
#[derive(Debug)]
pub(crate) struct Activity {
    pub(crate) calls: u64,
    pub(crate) steps: u64,
    pub(crate) traced: Vec<u64>,
    pub(crate) repeatable: Vec<u64>,
}

impl Activity {
    /// All that has happened since the last call.
    pub(crate) fn take() -> Self {
        let take = |list: &Mutex<Vec<u64>>| std::mem::take(&mut *list.lock().unwrap());
        LAST_STEP.store(u64::MAX, Relaxed);
        let mut repeatable = take(&REPEATABLE);
        repeatable.sort_unstable();
        let (calls, steps) = (CALLS.swap(0, Relaxed), STEPS.swap(0, Relaxed));
        Self { calls, steps, traced: take(&TRACED), repeatable }
    }
}

/// Counts a closure's call.
pub fn count_call() {
    CALLS.fetch_add(1, Relaxed);
}

/// Notes that a plain statement has run, and what it saw.
pub fn trace(value: u64) {
    TRACED.lock().unwrap().push(value);
}

/// Notes a value that the model cannot predict, but that must be the same in every run.
pub fn repeatable(value: u64) {
    REPEATABLE.lock().unwrap().push(value);
}

/// Nearly every closure and statement comes through here, so any stage can be the one that stops.
pub(crate) fn step() {
    if STEPS.fetch_add(1, Relaxed) == LAST_STEP.load(Relaxed) {
        CANCEL.lock().unwrap().iter().for_each(CancelHandle::cancel);
    }
}

/// A handle that cancels the next run after so many steps.
pub(crate) fn stop_after(steps: u64) -> CancelHandle {
    LAST_STEP.store(steps, Relaxed);
    CANCEL.lock().unwrap().insert(CancelHandle::new()).clone()
}
