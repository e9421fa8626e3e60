//! The memory budget, and blocks of bytes that stay within it or go to disk.
//!
//! Half of the budget is a common pool for finished blocks and other long-lived buffers; a block
//! that does not fit is written to a spill file at once, so nobody ever waits for memory. The other
//! half is working space, divided evenly among the threads, and within a thread between a stage's
//! reader and its collectors.

mod block;
mod packer;
mod pool;
mod spill;
mod spool;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

pub use block::{Block, OpenBlock};
use pool::Pool;
pub use pool::Reservation;
pub use spool::{PendingBlock, Spool};

use crate::Result;
use crate::choices::Choice;
use crate::hints::keep_freed_buffers;
use crate::options::RunOptions;

/// Below this, no amount of spilling would let a thread work.
const MIN_SHARE: usize = 64 << 10;
/// Keeps the number of keys in a table well within 32 bits.
const MAX_SHARE: usize = 1 << 30;
/// The allocator may keep twice this for each thread.
const MAX_KEPT_BUFFER: usize = 16 << 20;
const MIN_BLOCK: usize = 512;
const MAX_BLOCK: usize = 32 << 10;
/// The most that a block on disk grows to, before compression.
const MAX_SPILLED_BLOCK: usize = 256 << 10;
/// Fewer partitions are better than blocks smaller than this.
const WORTHWHILE_BLOCK: usize = 4 << 10;
/// A shuffle may be larger than its source, and a reducer needs a table beside its records.
const MEMORY_PER_INPUT_BYTE: u64 = 4;
/// What a source that cannot tell its size is taken to hold. Too many partitions cost little.
const UNKNOWN_INPUT: u64 = 16 << 30;

/// The memory budget and the spill folder of one run in one process.
pub struct Storage {
    pool: Arc<Pool>,
    temp_dir: PathBuf,
    threads: usize,
    share: usize,
    partitions: AtomicU32,
    /// Set once anything has relied on the count of partitions.
    partitions_are_fixed: AtomicBool,
    spills_everything: bool,
    bytes_only: AtomicBool,
}

impl Storage {
    pub fn new(options: &RunOptions) -> Result<Self> {
        let half = usize::try_from(options.memory / 2).unwrap_or(usize::MAX);
        let threads = options.threads.max(1);
        let share = (half / threads / 2).clamp(MIN_SHARE, MAX_SHARE);
        keep_freed_buffers((share / 8).min(MAX_KEPT_BUFFER));
        let buffers = share / 2;
        let partitions = (buffers / WORTHWHILE_BLOCK).clamp(8, (8 * threads).max(256));
        let spills = options.forced(Choice::Spill);
        let pool = if spills == Some(false) { usize::MAX / 2 } else { half };
        Ok(Self {
            pool: Arc::new(Pool::new(
                pool,
                (buffers / partitions).clamp(MIN_BLOCK, MAX_BLOCK),
                threads,
            )),
            temp_dir: options.temp_dir.clone(),
            threads,
            share,
            partitions: AtomicU32::new(partitions as u32),
            partitions_are_fixed: AtomicBool::new(false),
            spills_everything: spills == Some(true),
            bytes_only: AtomicBool::new(false),
        })
    }

    /// Takes `bytes` from the common pool until the result is dropped, if there is room.
    pub fn reserve(&self, bytes: usize) -> Option<Reservation> {
        self.pool.reserve(bytes)
    }

    /// Whether the pool holds more than it may, since spilled blocks must be listed somewhere.
    pub fn is_overdrawn(&self) -> bool {
        self.pool.is_overdrawn()
    }

    /// The working space of one thread's reader, and also that of its collectors together.
    pub fn share(&self) -> usize {
        self.share
    }

    /// The size that blocks aim for.
    pub fn block_size(&self) -> usize {
        self.pool.page_size()
    }

    /// The size that blocks on disk may grow to. Each is read into memory whole.
    pub fn spilled_block_size(&self) -> usize {
        (self.share / 32).clamp(2 * self.block_size(), MAX_SPILLED_BLOCK)
    }

    /// How many partitions each keyed dataset has. From the first call on, it does not grow.
    pub fn partitions(&self) -> u32 {
        self.partitions_are_fixed.store(true, Ordering::Relaxed);
        self.partitions.load(Ordering::Relaxed)
    }

    /// Raises the partition count so that a partition of sources of these sizes fits in a thread's
    /// share, as far as writers have room for their buffers. It is called while no stage runs.
    pub fn expect_input(&self, sizes: impl Iterator<Item = Option<u64>>) {
        let bytes = sizes.map(|size| size.unwrap_or(UNKNOWN_INPUT)).fold(0, u64::saturating_add);
        let wanted = bytes.saturating_mul(MEMORY_PER_INPUT_BYTE) / self.share as u64;
        let most = self.share / 2 / WORTHWHILE_BLOCK;
        if !self.partitions_are_fixed.load(Ordering::Relaxed) {
            self.partitions.fetch_max(wanted.min(most as u64) as u32, Ordering::Relaxed);
        }
    }

    /// Fixes the partition count before any stage runs. Processes that share blocks must agree.
    pub fn set_partitions(&self, count: u32) {
        self.partitions.store(count.max(1), Ordering::Relaxed);
        self.partitions_are_fixed.store(true, Ordering::Relaxed);
    }

    /// Whether datasets will leave this process, and so cannot hold live values.
    pub fn needs_bytes(&self) -> bool {
        self.bytes_only.load(Ordering::Relaxed)
    }

    pub fn require_bytes(&self) {
        self.bytes_only.store(true, Ordering::Relaxed);
    }

    pub fn threads(&self) -> usize {
        self.threads
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn partitions_for(memory: u64, input: Option<u64>) -> u32 {
        let storage = Storage::new(&RunOptions { memory, threads: 2, ..Default::default() });
        let storage = storage.unwrap();
        storage.expect_input([input].into_iter());
        let count = storage.partitions();
        storage.expect_input([Some(u64::MAX)].into_iter());
        assert_eq!(storage.partitions(), count, "the count changed after it was used");
        count
    }

    #[test]
    fn partitions_follow_the_input_as_far_as_the_budget_allows() {
        assert_eq!(partitions_for(128 << 20, Some(1000)), 256);
        assert_eq!(partitions_for(128 << 20, Some(4 << 30)), 1024);
        assert_eq!(partitions_for(128 << 20, Some(1 << 40)), 2048);
        assert_eq!(partitions_for(128 << 20, None), 2048);
        assert_eq!(partitions_for(8 << 30, None), 256);
    }
}
