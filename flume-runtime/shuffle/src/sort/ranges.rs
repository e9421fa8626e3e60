//! Partitions records into ranges, and reads the ranges back in order.

use flume_core::Result;
use flume_core::choices::Choice;
use flume_core::codec::frame;
use flume_core::codec::wire::{Lend, Wire};
use flume_core::hints::Prefetcher;
use flume_core::stage::{Collector, Reader, Worker};
use flume_core::storage::{Block, Spool};

use super::in_memory::{self, SortEntry, offset, row_at};
use super::order::RowOrder;
use super::range_partitioner::{PutRecord, RangePartitioner};
use super::sample::{Sample, Splitters};
use crate::lanes::{Lanes, Outlet, attempt, or_fail};
use crate::tasks::{self, Parts};

/// Guesses what a tied row takes once it is decoded, from the size of its encoding.
const HEAP_PER_TIED_BYTE: usize = 3;
/// How many ranges one that is too large is divided into, at most.
const MAX_WAYS: usize = 64;
const SAMPLED_BLOCKS: usize = 2 * MAX_WAYS;
const SAMPLES: usize = 32 * MAX_WAYS;
/// How many rows before its use a row starts to be loaded into the cache.
const ROWS_AHEAD: usize = 8;

/// Sends each stashed record to the partition of its range.
pub struct Ranges<'a> {
    outlet: Outlet,
    partitioner: RangePartitioner<'a>,
    lanes: Lanes,
}

impl<'a> Ranges<'a> {
    /// Writes to the stage's output number `index`.
    #[must_use]
    pub fn new(
        w: &Worker<'_>,
        index: usize,
        operator: u32,
        splitters: &'a Splitters,
        order: &'a RowOrder<'a>,
    ) -> Self {
        let splitters = or_fail(w, operator, splitters.records()).unwrap_or_default();
        Self {
            outlet: Outlet { index, operator, aligned: false },
            partitioner: RangePartitioner::new(splitters, order, Outlet::share(w) / 8),
            lanes: Outlet::partition_lanes(w),
        }
    }

    /// Adds a block of records.
    pub fn add(&mut self, w: &Worker<'_>, records: &[u8]) {
        let put = &mut to_range(w, self.outlet, &mut self.lanes);
        attempt(w, self.outlet.operator, || self.partitioner.partition(records, put));
    }
}

/// Rows that are equal to a splitter join the range before it.
fn to_range(w: &Worker<'_>, outlet: Outlet, lanes: &mut Lanes) -> impl PutRecord {
    let mut emit = outlet.to_partitions(w);
    move |place: usize, bytes: &[u8], length| lanes.append(place / 2, (bytes, length, 2), &mut emit)
}

impl Collector for Ranges<'_> {
    fn finish(&mut self, w: &Worker<'_>) {
        attempt(w, self.outlet.operator, || {
            self.partitioner.flush(&mut to_range(w, self.outlet, &mut self.lanes))?;
            self.lanes.flush(&mut self.outlet.to_partitions(w))
        });
    }
}

/// Records that come together in the order.
struct SortRange {
    blocks: Vec<Block>,
    /// What sorting them may take, or `None` if they are all equal and need no sorting.
    memory: Option<usize>,
}

/// Reads the ranges of a sort. Its tasks, and the rows of each, are in order.
pub struct Sorted<'a> {
    operator: u32,
    order: &'a RowOrder<'a>,
    parts: Parts,
    /// What a range that was too large has been divided into, the least last.
    waiting: Vec<SortRange>,
    records: Vec<u8>,
    entries: Vec<SortEntry>,
    next: usize,
}

impl<'a> Sorted<'a> {
    /// A reader for one thread.
    #[must_use]
    pub fn new(w: &Worker<'_>, operator: u32, order: &'a RowOrder<'a>) -> Self {
        let (waiting, records, entries) = Default::default();
        Self { operator, order, parts: Parts::new(w), waiting, records, entries, next: 0 }
    }

    /// The range's next row, which may borrow from it.
    #[inline]
    pub fn next<'r, T: Lend<'r, S>, S>(&'r mut self, w: &Worker<'_>, _: Wire<T, S>) -> Option<T> {
        let at = offset(*self.entries.get(self.next)?);
        self.next += 1;
        if let Some(&later) = self.entries.get(self.next + ROWS_AHEAD) {
            Prefetcher::of(&self.records).prefetch(offset(later));
            Prefetcher::of(&self.records).prefetch(offset(later) + 64);
        }
        or_fail(w, self.operator, T::lent_from(row_at(&self.records, at)))
    }

    fn try_fill(&mut self, w: &Worker<'_>) -> Result<bool> {
        self.next = 0;
        while let Some(mut range) = self.next_range(w) {
            let Some(memory) = range.memory else {
                let Some(block) = range.blocks.pop() else { continue };
                self.waiting.push(range);
                return self.load(&[block], usize::MAX);
            };
            if self.load(&range.blocks, memory)? {
                drop(range);
                return in_memory::sort(&self.records, &mut self.entries, self.order)
                    .map(|()| true);
            }
            w.decide(self.operator, "sorted ranges that were larger than memory");
            (self.records, self.entries) = Default::default();
            self.divide(w, range.blocks)?;
        }
        Ok(false)
    }

    fn next_range(&mut self, w: &Worker<'_>) -> Option<SortRange> {
        let range = self.waiting.pop().or_else(|| {
            let memory = match w.context().options.forced(Choice::SplitPartition) {
                Some(splits) => {
                    if splits {
                        0
                    } else {
                        usize::MAX
                    }
                }
                None => w.context().storage.share(),
            };
            Some(SortRange { blocks: self.parts.next(w)?.into_blocks(), memory: Some(memory) })
        });
        range.filter(|_| !w.stopped())
    }

    /// Copies and lists the records, and says whether sorting them would keep within `memory`.
    fn load(&mut self, blocks: &[Block], memory: usize) -> Result<bool> {
        let (size, count) = (tasks::size(blocks), tasks::frames(blocks) / 2);
        let fits = |tied: usize| {
            count < 2 || size + count * size_of::<SortEntry>() + tied * HEAP_PER_TIED_BYTE <= memory
        };
        if !fits(0) {
            return Ok(false);
        }
        make_room(&mut self.records, size, memory);
        make_room(&mut self.entries, count, memory / size_of::<SortEntry>());
        blocks.iter().try_for_each(|block| block.append_to(&mut self.records))?;
        Ok(fits(in_memory::list(&self.records, &mut self.entries)))
    }

    /// Leaves smaller ranges in the place of one. The rows equal to each splitter get a range to
    /// themselves, so that even a range of equal rows is done with.
    fn divide(&mut self, w: &Worker<'_>, blocks: Vec<Block>) -> Result<()> {
        let (storage, frames) = (&w.context().storage, tasks::frames(&blocks));
        let (share, mut scratch) = (storage.share(), Vec::new());
        let mut sample = Sample::new(SAMPLES, share / 4);
        for block in blocks.iter().step_by(blocks.len().div_ceil(SAMPLED_BLOCKS)) {
            let (records, mut at) = (block.read(&mut scratch)?, 0);
            while at < records.len() {
                let start = at;
                at = frame::after_pair(records, start);
                sample.offer(&records[start..at]);
            }
        }
        let ways = (4 * tasks::size(&blocks) / share).clamp(4, MAX_WAYS);
        let ways = ways.min(sample.len() / 2).max(2);
        let splitters = sample.cut(ways, self.order)?;

        let mut partitioner = RangePartitioner::new(splitters.records()?, self.order, share / 8);
        let (spool, mut places) = (Spool::default(), vec![Vec::new(); partitioner.places()]);
        let mut lanes = Lanes::new(w, places.len(), share / 2);
        let mut emit = |place: usize, block: &[u8], frames| {
            spool.append(w, &mut places[place], (block, frames), storage.spilled_block_size())
        };
        let mut put =
            |place, bytes: &[u8], length| lanes.append(place, (bytes, length, 2), &mut emit);
        for block in blocks.into_iter().take_while(|_| !w.stopped()) {
            partitioner.partition(block.read(&mut scratch)?, &mut put)?;
        }
        partitioner.flush(&mut put)?;
        lanes.flush(&mut emit)?;

        for (place, blocks) in places.into_iter().enumerate().rev() {
            // A comparison that never says "equal" may leave every row in one place.
            let memory = if tasks::frames(&blocks) == frames { usize::MAX } else { share };
            self.waiting.push(SortRange { blocks, memory: (place % 2 == 0).then_some(memory) });
        }
        Ok(())
    }
}

/// Empties `items`, with room for `count`. A buffer that grew a little for each larger range would
/// leave the allocator holding all the earlier ones.
fn make_room<T>(items: &mut Vec<T>, count: usize, most: usize) {
    if items.capacity() < count {
        *items = Vec::new();
        items.reserve_exact((2 * count).min(most).max(count));
    }
    items.clear();
}

impl Reader for Sorted<'_> {
    fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.waiting.clear();
        self.parts.next_task(w)
    }

    /// Sorts the task's next range.
    fn fill(&mut self, w: &Worker<'_>) -> bool {
        attempt(w, self.operator, || self.try_fill(w)) == Some(true)
    }
}
