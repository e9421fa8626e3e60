//! Merges the accumulators that combiners shuffled, and finishes them.

use std::collections::VecDeque;
use std::mem::needs_drop;

use super::HEAP_PER_ENCODED_BYTE;
use crate::keyed::{
    ABSENT, KeyKind, KeyNamer, KeyTable, Subpartition, Subpartitions, decode_key, retain_records,
};
use crate::lanes::{attempt, or_fail};
use crate::tasks;
use flume_core::agg::Aggregator;
use flume_core::codec::frame;
use flume_core::codec::wire::{Decode, GroupKey, Wire};
use flume_core::hints::Prefetcher;
use flume_core::stage::{Allowance, Blame, BlameRecord, Reader, Worker};
use flume_core::storage::Block;
use flume_core::types::Witness;
use flume_core::{Error, ErrorKind, Result};

/// Reads the stage's input as one finished summary for each key.
pub struct Combined<'a, K, KS, V, A, AS, G> {
    operator: u32,
    aggregator: &'a G,
    subpartitions: Subpartitions,
    table: KeyTable,
    accumulators: VecDeque<A>,
    ids: Vec<u32>,
    scratch: Vec<u8>,
    next_key: usize,
    allowance: Allowance,
    _value: Witness<V>,
    _types: (Wire<K, KS>, Wire<A, AS>),
}

impl<'a, K, KS, V, A, AS, G> Combined<'a, K, KS, V, A, AS, G>
where
    K: Decode<KS> + GroupKey,
    A: Decode<AS>,
    G: Aggregator<V, Accumulator = A>,
{
    /// A reader for one thread.
    #[must_use]
    pub fn new(
        w: &Worker<'_>,
        operator: u32,
        key: Wire<K, KS>,
        value: Witness<V>,
        accumulator: Wire<A, AS>,
        aggregator: &'a G,
    ) -> Self {
        let kind = KeyKind::of::<K, KS>();
        Self {
            operator,
            aggregator,
            subpartitions: Subpartitions::new(w, operator, kind),
            table: KeyTable::new(kind),
            accumulators: VecDeque::new(),
            ids: Vec::new(),
            scratch: Vec::new(),
            next_key: 0,
            allowance: Allowance::default(),
            _value: value,
            _types: (key, accumulator),
        }
    }

    /// The next key and its summary.
    #[inline]
    pub fn next(&mut self, w: &Worker<'_>) -> Option<(K, G::Output)> {
        let accumulator = self.accumulators.pop_front()?;
        let blame = Blame(self.operator);
        let key = decode_key(frame::next(self.table.keys(), &mut self.next_key));
        let output = self.aggregator.try_finish(accumulator);
        blame.clear();
        let output = output.map_err(|cause| {
            self.place().into_iter().fold(Error::new(ErrorKind::Data, cause), Error::within)
        });
        Some((or_fail(w, self.operator, key)?, or_fail(w, self.operator, output)?))
    }

    fn try_fill(&mut self, w: &Worker<'_>) -> Result<bool> {
        self.next_key = 0;
        self.allowance.release(w);
        while let Some(mut subpartition) = self.subpartitions.next(w) {
            let limit =
                if subpartition.single_key { usize::MAX } else { subpartition.memory_limit(w) };
            subpartition.sides = vec![subpartition.sides.drain(..).flatten().collect()];
            let merged = self.merge(w, &subpartition.sides[0], limit)?;
            if merged == subpartition.sides[0].len() {
                return Ok(true);
            }
            // An accumulator with a heap might outgrow the limit if more were merged into it.
            if merged > 0 && !needs_drop::<A>() {
                subpartition.sides[0].drain(..merged);
                self.merge_known_keys(w, subpartition)?;
                return Ok(!w.stopped());
            }
            self.accumulators.clear();
            self.subpartitions.split(w, subpartition)?;
        }
        Ok(false)
    }

    /// Starts afresh with as many of `blocks` as `limit` allows, and gives their number.
    fn merge(&mut self, w: &Worker<'_>, blocks: &[Block], limit: usize) -> Result<usize> {
        self.accumulators.clear();
        self.table.reset(self.table.len().min(tasks::frames(blocks) / 2));
        let mut heap = 0;
        for (merged, block) in blocks.iter().enumerate() {
            if needs_drop::<A>() {
                heap += block.size() * HEAP_PER_ENCODED_BYTE;
            }
            if self.table.memory(block.frames() / 2, size_of::<A>()) + heap > limit {
                return Ok(merged);
            }
            let (block, mut at) = (block.read(&mut self.scratch)?, 0);
            self.ids.clear();
            self.table.insert_records(
                block,
                &mut self.ids,
                Prefetcher::of(self.accumulators.as_slices().0),
            );
            for &id in &self.ids {
                let start = at;
                let blame = BlameRecord(move || KeyNamer::of::<K, KS>().nth(&block[start..], 0));
                at = frame::bounds(block, at).1;
                let other = A::from_bytes(frame::next(block, &mut at))?;
                match self.accumulators.get_mut(id as usize) {
                    Some(accumulator) => {
                        self.aggregator.merge(accumulator, other);
                        if let Some(footprint) = self.aggregator.footprint(accumulator)
                            && limit == usize::MAX
                        {
                            footprint.charge(w, &mut self.allowance)?;
                        }
                    }
                    None => self.accumulators.push_back(other),
                }
                blame.clear();
            }
        }
        Ok(blocks.len())
    }

    /// Completes the keys that the full table has, and leaves the others for later subpartitions.
    fn merge_known_keys(&mut self, w: &Worker<'_>, rest: Subpartition) -> Result<()> {
        self.subpartitions.split_rest(w, rest, &mut |records| {
            self.ids.clear();
            let prefetcher = Prefetcher::of(self.accumulators.as_slices().0);
            self.table.find_records(records, &mut self.ids, prefetcher);
            let (mut ids, mut outcome) = (self.ids.iter(), Ok(()));
            retain_records(records, |records, at| {
                let Some(&id) = ids.next().filter(|id| **id != ABSENT) else { return true };
                let blame = BlameRecord(move || KeyNamer::of::<K, KS>().nth(&records[at..], 0));
                match A::from_bytes(frame::next(records, &mut frame::bounds(records, at).1)) {
                    Ok(other) => self.aggregator.merge(&mut self.accumulators[id as usize], other),
                    Err(error) => outcome = Err(error),
                }
                blame.clear();
                false
            });
            outcome
        })
    }
}

impl<K, KS, V, A, AS, G> Reader for Combined<'_, K, KS, V, A, AS, G>
where
    K: Decode<KS> + GroupKey,
    A: Decode<AS>,
    G: Aggregator<V, Accumulator = A>,
{
    fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.subpartitions.next_task(w)
    }

    /// Merges the accumulators of the task's next keys.
    fn fill(&mut self, w: &Worker<'_>) -> bool {
        attempt(w, self.operator, || self.try_fill(w)) == Some(true)
    }

    fn place(&self) -> Option<String> {
        KeyNamer::of::<K, KS>().last(self.table.keys().get(..self.next_key)?)
    }
}
