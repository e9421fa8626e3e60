//! A batch whose rows know their accumulators, and are yet to be added to them.

use std::collections::VecDeque;

use flume_core::agg::Aggregator;
use flume_core::hints::{AHEAD, Prefetcher};
use flume_core::stage::BlameRecord;

use crate::keyed::KeyNamer;

/// One of more bytes than this often lies in two cache lines.
const WIDE_ACCUMULATOR: usize = 32;

pub(super) struct NumberedBatch<V> {
    /// The frames of all its keys, and the place of each one's accumulator.
    pub(super) keys: Vec<u8>,
    pub(super) ids: Vec<u32>,
    /// Those of its last rows.
    values: VecDeque<V>,
    namer: KeyNamer,
}

impl<V> NumberedBatch<V> {
    pub(super) fn new(namer: KeyNamer) -> Self {
        Self { keys: Vec::new(), ids: Vec::new(), values: VecDeque::new(), namer }
    }

    /// Takes the rows of the next batch, which are yet to be numbered, and leaves empty buffers.
    pub(super) fn refill(&mut self, keys: &mut Vec<u8>, values: &mut Vec<V>) {
        self.keys.clear();
        std::mem::swap(&mut self.keys, keys);
        let empty = std::mem::take(&mut self.values).into();
        self.values = std::mem::replace(values, empty).into();
    }

    /// Numbering has asked only for the first cache line of each accumulator.
    pub(super) fn prefetch<A>(&self, accumulators: &[A]) {
        if size_of::<A>() > WIDE_ACCUMULATOR {
            for &id in self.ids.iter().take(AHEAD) {
                Prefetcher::of(accumulators).prefetch_whole::<A>(id as usize);
            }
        }
    }

    /// Adds its next value, if it has one.
    #[inline]
    pub(super) fn add_one<G: Aggregator<V>>(&mut self, aggregator: &G, to: &mut [G::Accumulator]) {
        let row = self.ids.len() - self.values.len();
        let Some(value) = self.values.pop_front() else { return };
        let (namer, keys) = (&self.namer, &self.keys);
        let blame = BlameRecord(move || namer.nth(keys, row));
        aggregator.add(&mut to[self.ids[row] as usize], value);
        blame.clear();
    }

    #[inline]
    pub(super) fn add_rest<G: Aggregator<V>>(&mut self, aggregator: &G, to: &mut [G::Accumulator]) {
        let mut values = Vec::from(std::mem::take(&mut self.values));
        let (first, prefetcher) = (self.ids.len() - values.len(), Prefetcher::of(to));
        let (namer, keys, mut later) =
            (&self.namer, &self.keys, self.ids.get(first + AHEAD..).unwrap_or_default().iter());
        for (row, (&id, value)) in self.ids[first..].iter().zip(values.drain(..)).enumerate() {
            if let Some(&later) = later.next() {
                prefetcher.prefetch_whole::<G::Accumulator>(later as usize);
            }
            let blame = BlameRecord(move || namer.nth(keys, first + row));
            aggregator.add(&mut to[id as usize], value);
            blame.clear();
        }
        self.values = values.into();
    }
}
