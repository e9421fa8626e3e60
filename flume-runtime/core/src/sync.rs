//! Locking, and what keeps threads from sharing a lock.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

thread_local!(static LOCKS_TAKEN: Cell<u64> = const { Cell::new(0) });

/// Locks `mutex`. A panic under one of these locks has failed the run already.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    LOCKS_TAKEN.set(LOCKS_TAKEN.get() + 1);
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How many locks this thread has taken since it last asked.
pub(crate) fn take_lock_count() -> u64 {
    LOCKS_TAKEN.take()
}

/// A place among `count` that this thread always gets, and threads that started with it mostly do not.
pub(crate) fn own_place(count: usize) -> usize {
    static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static THREAD: usize = THREADS_SEEN.fetch_add(1, Ordering::Relaxed));
    THREAD.with(|thread| thread % count)
}

/// Each of `items`, going round from the one at `first`.
pub(crate) fn starting_at<T>(items: &[T], first: usize) -> impl Iterator<Item = &T> {
    items[first..].iter().chain(&items[..first])
}
