//! Gives each of a combiner's keys the place of its accumulator.

use super::dense::{DenseRange, OutOfRange};
use crate::keyed::{KeyKind, KeyTable};
use flume_core::codec::frame;
use flume_core::hints::{AHEAD, Prefetcher};

/// A smaller table is in the cache, and quick enough.
const FIRST_LOOK: usize = 1 << 14;
/// What a dense range may cost for each key seen so far, which is a few times what a table does.
const RANGE_BYTES_PER_KEY: usize = 256;
/// Leaves room in a `u32` for the table's numbers, which follow the range's.
const MAX_RANGE: usize = 1 << 30;

/// The places of a dense range come first, if there is one, and then those of the table.
pub(super) struct Numbering {
    table: KeyTable,
    range: DenseRange,
    out_of_range: OutOfRange,
    stray_ids: Vec<u32>,
    /// The size of the table at which to look for a dense range.
    next_look: usize,
}

impl Numbering {
    pub(super) fn new(kind: KeyKind) -> Self {
        Self {
            table: KeyTable::new(kind),
            range: DenseRange::default(),
            out_of_range: OutOfRange::default(),
            stray_ids: Vec::new(),
            next_look: FIRST_LOOK,
        }
    }

    /// How many accumulators it takes.
    #[inline]
    pub(super) fn places(&self) -> usize {
        self.range.len() + self.table.len()
    }

    pub(super) fn hashed_keys(&self) -> usize {
        self.table.len()
    }

    /// The memory that it would need after `more` new keys, with `each` bytes in every place.
    pub(super) fn memory(&self, more: usize, each: usize) -> usize {
        self.table.memory(more, each) + self.range.len() * each + self.range.len() / 8
    }

    /// Replaces `ids` with the place of each key frame.
    pub(super) fn number(&mut self, keys: &[u8], ids: &mut Vec<u32>, accumulators: Prefetcher) {
        ids.clear();
        let dense = self.range.len();
        if dense == 0 {
            return self.table.insert_keys(keys, ids, accumulators);
        }
        self.range.number(keys, ids, &mut self.out_of_range);
        ids.iter().take(AHEAD).for_each(|id| accumulators.prefetch(*id as usize));
        self.table.insert_keys(
            &self.out_of_range.keys,
            &mut self.stray_ids,
            accumulators.skip(dense),
        );
        for (row, id) in self.out_of_range.rows.drain(..).zip(self.stray_ids.drain(..)) {
            ids[row] = dense as u32 + id;
        }
        self.out_of_range.keys.clear();
    }

    /// Each time that the table has doubled, looks for a range that would serve its keys within
    /// `memory`, with `each` bytes in every place.
    pub(super) fn find_range(&mut self, memory: usize, each: usize) -> Option<DenseRange> {
        let count = self.table.len();
        if count < self.next_look || self.range.len() > 0 {
            return None;
        }
        self.next_look = 2 * count;
        let max_len = memory.min(count * RANGE_BYTES_PER_KEY) / (each + 1);
        DenseRange::covering(self.table.keys(), count, max_len.min(MAX_RANGE))
    }

    /// Looks for a range however few the keys are, as a test may ask.
    pub(super) fn find_any_range(&self) -> Option<DenseRange> {
        let keys = Some(self.table.keys()).filter(|_| self.range.len() == 0)?;
        DenseRange::covering(keys, self.table.len(), FIRST_LOOK)
    }

    /// Forgets every key, and starts again with `range` if there is one.
    pub(super) fn reset(&mut self, range: Option<DenseRange>) {
        self.table.reset(if range.is_some() { 0 } else { self.table.len() });
        self.range = range.unwrap_or_default();
        self.next_look = FIRST_LOOK;
    }

    /// Appends the frame of the key at `place`, unless none has appeared there. Places must come
    /// in order, and `at` starts at zero.
    #[inline]
    pub(super) fn put_key(&self, place: usize, at: &mut usize, out: &mut Vec<u8>) -> bool {
        if place < self.range.len() {
            return self.range.put_if_seen(place, out);
        }
        frame::copy_next(self.table.keys(), at, out);
        true
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::hash::Hash;

    use super::*;
    use crate::keyed::put_key;
    use flume_core::codec::wire::Decode;
    use flume_core::types::shape::{Leaf, Maybe};

    /// Numbers `early` until a range is found, then checks that each of `late` has one place of
    /// its own, which gives the key back. Says whether there was a range.
    fn keeps_keys_apart<K: Decode<S> + Hash + Eq, S>(
        early: impl Iterator<Item = K>,
        late: impl Iterator<Item = K>,
    ) -> bool {
        let frame_of = |key: K| {
            let mut frame = Vec::new();
            put_key::<K, S>(&mut frame, &key).unwrap();
            frame
        };
        let (mut numbering, mut ids) = (Numbering::new(KeyKind::of::<K, S>()), Vec::new());
        let nothing = Prefetcher::of::<u8>(&[]);
        numbering.number(&early.flat_map(frame_of).collect::<Vec<_>>(), &mut ids, nothing);
        let range = numbering.find_range(usize::MAX, 8);
        let found = range.is_some();
        numbering.reset(range);

        let mut placed = HashMap::new();
        for batch in late.map(frame_of).collect::<Vec<_>>().chunks(100) {
            numbering.number(&batch.concat(), &mut ids, nothing);
            assert_eq!(ids.len(), batch.len());
            for (frame, id) in batch.iter().zip(&ids) {
                assert_eq!(placed.entry(*id as usize).or_insert_with(|| frame.clone()), frame);
            }
        }
        let (mut at, mut given) = (0, HashMap::new());
        for place in 0..numbering.places() {
            let mut frame = Vec::new();
            if numbering.put_key(place, &mut at, &mut frame) {
                assert_eq!(placed.remove(&place).as_ref(), Some(&frame));
                assert_eq!(given.insert(frame, place), None);
            }
        }
        assert!(placed.is_empty());
        found
    }

    #[test]
    fn dense_keys_and_strays_each_get_one_place() {
        let around = |middle: u64| (0..90_000).map(move |n| middle.wrapping_add(n * 7 % 60_000));
        let with_sentinel = (0..20_000).chain([u32::MAX]);
        assert!(keeps_keys_apart::<u32, Leaf>(with_sentinel, around(0).map(|n| n as u32)));
        assert!(keeps_keys_apart::<u16, Leaf>(40_000..=u16::MAX, around(0).map(|n| n as u16)));
        assert!(keeps_keys_apart::<i64, Leaf>(-20_000..0, (-30_000..30_000).chain(-9..9)));
        assert!(keeps_keys_apart::<u64, Leaf>(1 << 40..(1 << 40) + 20_000, around(1 << 40)));
        let some = |n: u64| (!n.is_multiple_of(9)).then_some(n as u16);
        let early = (0..20_000).map(Some);
        keeps_keys_apart::<Option<u16>, Maybe<Leaf>>(early, around(0).map(some));
    }

    #[test]
    fn scattered_keys_stay_in_the_table() {
        let scattered = || (0..20_000_u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        assert!(!keeps_keys_apart::<u64, Leaf>(scattered(), scattered()));
        let words = || (0..20_000).map(|n| n.to_string());
        assert!(!keeps_keys_apart::<String, Leaf>(words(), words()));
    }
}
