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

pub use block::Block;
use pool::Pool;
pub use pool::Reservation;
pub use spool::{Entry, Spool};

use crate::Result;
use crate::options::RunOptions;

/// Below this, no amount of spilling would let a thread work.
const MIN_SHARE: usize = 64 << 10;
/// Keeps the number of keys in a table well within 32 bits.
const MAX_SHARE: usize = 1 << 30;
const MIN_BLOCK: usize = 512;
const MAX_BLOCK: usize = 32 << 10;
/// The most that a block on disk grows to, before compression.
const MAX_SPILLED_BLOCK: usize = 256 << 10;
/// Fewer partitions are better than blocks smaller than this.
const WORTHWHILE_BLOCK: usize = 4 << 10;

/// The memory budget and the spill folder of one run in one process.
pub struct Storage {
    pool: Arc<Pool>,
    temp_dir: PathBuf,
    threads: usize,
    share: usize,
    partitions: AtomicU32,
    bytes_only: AtomicBool,
}

impl Storage {
    pub fn new(options: &RunOptions) -> Result<Self> {
        let half = usize::try_from(options.memory / 2).unwrap_or(usize::MAX);
        let threads = options.threads.max(1);
        let share = (half / threads / 2).clamp(MIN_SHARE, MAX_SHARE);
        let buffers = share / 2;
        let partitions = (buffers / WORTHWHILE_BLOCK).clamp(8, (8 * threads).max(256));
        Ok(Self {
            pool: Arc::new(Pool::new(half, (buffers / partitions).clamp(MIN_BLOCK, MAX_BLOCK))),
            temp_dir: options.temp_dir.clone(),
            threads,
            share,
            partitions: AtomicU32::new(partitions as u32),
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

    /// How many partitions each keyed dataset has.
    pub fn partitions(&self) -> u32 {
        self.partitions.load(Ordering::Relaxed)
    }

    /// Fixes the partition count before any stage runs. Processes that share blocks must agree.
    pub fn set_partitions(&self, count: u32) {
        self.partitions.store(count.max(1), Ordering::Relaxed);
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
