//! How many items a worker draws at once.
//!
//! Batches of quick items are large, so that taking turns costs little. What an item holds on the
//! heap cannot be seen, but filling memory takes time. So a draw also ends once it has gone on for
//! long enough to fill the worker's share of the budget.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use flume_core::options::RunOptions;

/// A batch doubles while it takes less than this, so slow items are drawn one at a time.
const BATCH_TIME: Duration = Duration::from_micros(500);
const MAX_BATCH: usize = 8192;

/// The batches of all workers together get one such part of the budget.
const BUDGET_PARTS: u64 = 4;
/// A core fills memory no faster than this.
const BYTES_PER_NANOSECOND: u64 = 32;

/// Items that each take less than this are drawn several at a time, as the clock takes time too.
const QUICK_ITEM: Duration = Duration::from_micros(1);
const MAX_STRIDE: usize = 16;

/// One worker's sizing of its batches.
pub(super) struct Pace {
    size: usize,
    largest: usize,
    longest_draw: Duration,
    started: Option<Instant>,
    threads: usize,
    multiple: usize,
}

impl Pace {
    /// Every batch but the last has a `multiple` of items.
    pub fn new<T>(options: &RunOptions, multiple: usize) -> Self {
        let share = options.memory / BUDGET_PARTS / options.threads as u64;
        Self {
            size: 1,
            largest: (share / size_of::<T>().max(1) as u64).clamp(1, MAX_BATCH as u64) as usize,
            longest_draw: Duration::from_nanos(share / BYTES_PER_NANOSECOND),
            started: None,
            threads: options.threads,
            multiple,
        }
    }

    pub(super) fn end_batch(&mut self) {
        match self.started.take().map(|started| started.elapsed()) {
            Some(time) if time < BATCH_TIME => self.size = self.largest.min(self.size * 2),
            Some(time) if time > BATCH_TIME * 4 => self.size = self.size.div_ceil(4),
            _ => {}
        }
    }

    /// Fills the empty `batch`. Workers share the `stride`, so only one is surprised by large items.
    pub(super) fn draw<I: Iterator>(
        &mut self,
        items: &mut I,
        batch: &mut VecDeque<I::Item>,
        stride: &mut usize,
    ) {
        let started = *self.started.insert(Instant::now());
        // Batches shrink towards a known end, so that no thread is left with all the last items.
        let remaining = items.size_hint().1;
        let size = remaining.map_or(self.size, |n| (n / self.threads / 4).clamp(1, self.size));
        let whole = |count: usize| count.div_ceil(self.multiple).saturating_mul(self.multiple);
        // An item with nothing to drop has nothing on the heap.
        if !std::mem::needs_drop::<I::Item>() {
            return batch.extend(items.take(whole(size)));
        }
        let mut looked = started;
        while batch.len() < size && (batch.is_empty() || looked - started < self.longest_draw) {
            let (before, count) = (batch.len(), whole((size - batch.len()).min(*stride)));
            batch.extend(items.take(count));
            if batch.len() - before < count {
                return;
            }
            let earlier = std::mem::replace(&mut looked, Instant::now());
            let are_quick = looked - earlier < QUICK_ITEM * count.min(MAX_STRIDE) as u32;
            *stride = if are_quick { MAX_STRIDE.min(*stride * 2) } else { 1 };
        }
    }
}
