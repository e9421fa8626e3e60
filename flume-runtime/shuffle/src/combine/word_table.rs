//! Accumulators for keys that fit in a machine word, such as ids.
//!
//! A slot holds the key and its accumulator together, so a row costs one cache miss, and its address
//! is known early enough to hide that. Keys that lie close together as numbers are their own hash,
//! which spares every collision and keeps neighbours together.

use flume_core::codec::out::Out;
use flume_core::hints::{Beside, prefer_huge_pages};
use flume_core::types::shape::{Leaf, List, Maybe, Opaque, Reversed, for_each_tuple};

use crate::keyed::rehash;

const MIN_SLOTS: usize = 64;
/// A smaller table is in the cache, so it is kept sparser and need not ask if its keys are dense.
const CACHED_SLOTS: usize = 1 << 13;
const SAMPLED_KEYS: usize = 1024;
/// One sampled key in this many, at each end, may be an outlier such as a sentinel.
const OUTLIERS: usize = 64;

/// The shape of an owned key.
pub trait KeyShape {
    /// Whether its encoding is its leaves and nothing else, and so no longer than the type's size.
    const IS_FLAT: bool = false;
}

impl KeyShape for Leaf {
    const IS_FLAT: bool = true;
}

impl KeyShape for Opaque {}
impl<S> KeyShape for List<S> {}
impl<S> KeyShape for Maybe<S> {}
impl<S> KeyShape for Reversed<S> {}

macro_rules! tuple_shape {
    ($(($type:ident $shape:ident $index:tt))*) => {
        impl<$($shape: KeyShape),*> KeyShape for ($($shape,)*) {
            const IS_FLAT: bool = $($shape::IS_FLAT)&&*;
        }
    };
}
for_each_tuple!(tuple_shape);

/// Takes an encoding of at most eight bytes, as a little-endian number.
#[derive(Default)]
pub(super) struct Word {
    pub(super) bits: u64,
    length: u32,
}

impl Out for Word {
    #[inline(always)]
    fn put_array<const N: usize>(&mut self, bytes: [u8; N]) {
        self.put(&bytes);
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        let mut padded = [0; size_of::<u64>()];
        padded[..bytes.len()].copy_from_slice(bytes);
        self.bits |= u64::from_le_bytes(padded) << (8 * self.length);
        self.length += bytes.len() as u32;
    }
}

pub(super) struct WordTable<A> {
    /// Their number is a power of two, or zero until the first key comes.
    slots: Vec<Option<(u64, A)>>,
    count: usize,
    is_dense: bool,
    forced_dense: Option<bool>,
}

fn slots_for(keys: usize) -> usize {
    (keys * 8 / 5 + 1).max((4 * keys).clamp(MIN_SLOTS, CACHED_SLOTS)).next_power_of_two()
}

#[inline(always)]
fn hash(key: u64) -> usize {
    rehash(key, 0) as usize
}

impl<A> WordTable<A> {
    pub(super) fn new(forced_dense: Option<bool>) -> Self {
        Self { slots: Vec::new(), count: 0, is_dense: false, forced_dense }
    }

    pub(super) fn len(&self) -> usize {
        self.count
    }

    pub(super) fn is_dense(&self) -> bool {
        self.is_dense
    }

    /// The memory that it would need for `more` new keys. To grow takes the old slots and the new.
    pub(super) fn memory(&self, more: usize) -> usize {
        let (has, needs) = (self.slots.len(), slots_for(self.count + more));
        (has + if needs > has { needs } else { 0 }) * size_of::<Option<(u64, A)>>()
    }

    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        (if self.is_dense { key as usize } else { hash(key) }) & self.slots.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, key: u64) {
        if self.slots.len() > CACHED_SLOTS {
            Beside::of(&self.slots).prefetch(self.home(key));
        }
    }

    /// The slot that has `key`, or the empty one where it belongs.
    #[inline(always)]
    fn find(&self, key: u64) -> usize {
        let mut index = self.home(key);
        while self.slots[index].as_ref().is_some_and(|(other, _)| *other != key) {
            // Dense keys fill long runs of slots, which a stray must leap over.
            let step = if self.is_dense { hash(key) | 1 } else { 1 };
            index = index.wrapping_add(step) & (self.slots.len() - 1);
        }
        index
    }

    /// The key's accumulator. [`Self::reserve`] must have made room for it.
    #[inline(always)]
    pub(super) fn get(&mut self, key: u64, create: impl FnOnce() -> A) -> &mut A {
        let index = self.find(key);
        let new = || {
            self.count += 1;
            (key, create())
        };
        &mut self.slots[index].get_or_insert_with(new).1
    }

    pub(super) fn reserve(&mut self, more: usize) {
        let slots = slots_for(self.count + more);
        if slots <= self.slots.len() {
            return;
        }
        let may_be_dense = || slots > CACHED_SLOTS && self.span() < slots as u64;
        self.is_dense = self.forced_dense.unwrap_or_else(may_be_dense);
        let mut larger = Vec::with_capacity(slots);
        prefer_huge_pages(larger.spare_capacity_mut());
        larger.resize_with(slots, || None);
        for entry in std::mem::replace(&mut self.slots, larger).into_iter().flatten() {
            let index = self.find(entry.0);
            self.slots[index] = Some(entry);
        }
    }

    /// The distance from nearly the least key to nearly the greatest.
    fn span(&self) -> u64 {
        // An odd step, so that the sample does not fall in line with keys that are all even.
        let slots = self.slots.iter().step_by((self.slots.len() / SAMPLED_KEYS) | 1);
        let mut sample: Vec<u64> = slots.flatten().map(|(key, _)| *key).collect();
        sample.sort_unstable();
        match sample[sample.len() / OUTLIERS..sample.len() - sample.len() / OUTLIERS] {
            [least, .., greatest] => greatest - least,
            _ => u64::MAX,
        }
    }

    /// Takes out every key and its accumulator.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = (u64, A)> {
        let count = std::mem::take(&mut self.count);
        self.slots.iter_mut().filter_map(Option::take).take(count)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// Counts `keys` as a map does, and says whether it took them to be dense.
    fn counts(keys: impl Iterator<Item = u64> + Clone, forced_dense: Option<bool>) -> bool {
        let (mut table, mut model) = (WordTable::new(forced_dense), BTreeMap::new());
        for key in keys.clone().chain(keys) {
            table.reserve(1);
            *table.get(key, || 0) += 1;
            *model.entry(key).or_insert(0) += 1;
        }
        assert_eq!(table.len(), model.len());
        assert!(table.drain().collect::<BTreeMap<_, u32>>() == model);
        assert!(table.slots.iter().all(Option::is_none));
        table.is_dense()
    }

    #[test]
    fn only_keys_that_lie_close_together_are_their_own_hash() {
        let scattered = (0..20_000_u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let close = (0..20_000).map(|n| (1 << 40) + n * 7 % 20_000);
        assert!(counts(close.clone().chain([u64::MAX, 0]), None));
        assert!(!counts(close.clone(), Some(false)));
        assert!(!counts(scattered.clone(), None));
        assert!(!counts(close.chain(scattered), None));
    }

    #[test]
    fn keys_that_all_want_one_dense_slot_are_kept_apart() {
        assert!(counts((0..5_000).map(|n| n << 32), Some(true)));
    }
}
