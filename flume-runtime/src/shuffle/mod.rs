//! Records between stages: encoded, partitioned, combined, sorted and spilled.

pub(crate) mod codec;
mod dataset;
mod frame;
mod storage;
mod tasks;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use dataset::Dataset;
pub(crate) use dataset::{BLOCK_FORMAT, Slot};
pub(crate) use storage::{Block, Reservation, Spool, Storage};

pub(crate) mod generated {
    pub use super::Dataset;
    pub use super::codec::{Codec, Portable};
    pub use super::wire::{Decode, Encode, GroupKey, Wire};
}

/// No user code runs under these locks, so a panic elsewhere leaves what they guard whole.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
