//! The exact number of distinct values.

use std::hash::{Hash, Hasher};
use std::mem::needs_drop;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{Aggregator, Footprint};

/// The number of distinct values, as a `u64`. They are `Hash + Eq`, or floats.
///
/// A group whose distinct values do not fit in half of the memory budget fails the job.
/// [`ApproxDistinct`](super::ApproxDistinct) takes any number.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CountDistinct;

/// What the allocator takes for a block, beside its contents.
const ALLOCATION: usize = 32;

/// Adds up the bytes that a value hashes, which is about what it holds on the heap.
struct HashedBytes(usize);

impl Hasher for HashedBytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}

/// One value, and the others with the heap that they hold. Many a value is shuffled by itself, and that
/// takes no table.
type Seen<V> = (Option<V>, Option<(HashSet<V>, usize)>);

fn count<V>((first, others): &Seen<V>) -> usize {
    usize::from(first.is_some()) + others.as_ref().map_or(0, |(values, _)| values.len())
}

#[inline]
fn heap_of<V: Hash>(value: &V) -> usize {
    let mut heap = HashedBytes(0);
    if needs_drop::<V>() {
        heap.0 = ALLOCATION;
        value.hash(&mut heap);
    }
    heap.0
}

impl<V: Hash + Eq> Aggregator<V> for CountDistinct {
    type Accumulator = Seen<V>;
    type Output = u64;

    #[inline]
    fn create(&self) -> Seen<V> {
        (None, None)
    }

    #[inline]
    fn add(&self, (first, others): &mut Seen<V>, value: V) {
        match first {
            None => *first = Some(value),
            Some(first) if *first == value => {}
            Some(_) => {
                let ((values, heap), own_heap) = (others.get_or_insert_default(), heap_of(&value));
                if values.insert(value) {
                    *heap += own_heap;
                }
            }
        }
    }

    #[inline]
    fn merge(&self, held: &mut Seen<V>, mut other: Seen<V>) {
        if other.1.is_some() && count(held) < count(&other) {
            std::mem::swap(held, &mut other);
        }
        if let Some(value) = other.0 {
            self.add(held, value);
        }
        if let Some((values, _)) = other.1 {
            values.into_iter().for_each(|value| self.add(held, value));
        }
    }

    #[inline]
    fn finish(&self, seen: Seen<V>) -> u64 {
        count(&seen) as u64
    }

    #[inline]
    fn footprint(&self, seen: &Seen<V>) -> Option<Footprint> {
        let (values, heap) = (count(seen), seen.1.as_ref().map_or(0, |(_, heap)| *heap));
        // A table that is growing has both its old slots and twice as many new ones.
        let bytes = values * (size_of::<V>() + 1) * 7 / 2 + heap;
        Some(Footprint { values, bytes, exact: "CountDistinct", approximate: "ApproxDistinct" })
    }
}

/// [`CountDistinct`] for floats. Both zeros are one value, and so are all NaNs.
pub struct CountDistinctFloats;

impl<V: Into<f64>> Aggregator<V> for CountDistinctFloats {
    type Accumulator = Seen<u64>;
    type Output = u64;

    fn create(&self) -> Self::Accumulator {
        CountDistinct.create()
    }

    #[inline]
    fn add(&self, held: &mut Self::Accumulator, value: V) {
        CountDistinct.add(held, canonical(value.into()).to_bits());
    }

    fn merge(&self, held: &mut Self::Accumulator, other: Self::Accumulator) {
        CountDistinct.merge(held, other);
    }

    fn finish(&self, held: Self::Accumulator) -> u64 {
        CountDistinct.finish(held)
    }

    #[inline]
    fn footprint(&self, held: &Self::Accumulator) -> Option<Footprint> {
        CountDistinct.footprint(held)
    }
}

/// Gives -0.0 the bits of 0.0, and every NaN those of the one that `total_cmp` puts last.
#[inline]
pub(super) fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::NAN.abs() } else { value + 0.0 }
}
