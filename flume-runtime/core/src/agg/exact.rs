//! Exact summaries, which hold each distinct value.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::mem::needs_drop;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::variance::nearest_float;
use super::{Aggregator, Footprint, Number, checked_ranks, or_panic};
use crate::BoxError;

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

impl<V: Hash + Eq> Aggregator<V> for CountDistinct {
    /// The values, and the heap that they hold.
    type Accumulator = (HashSet<V>, usize);
    type Output = u64;

    #[inline]
    fn create(&self) -> Self::Accumulator {
        (HashSet::new(), 0)
    }

    #[inline]
    fn add(&self, (values, heap): &mut Self::Accumulator, value: V) {
        let mut own_heap = HashedBytes(0);
        if needs_drop::<V>() {
            own_heap.0 = ALLOCATION;
            value.hash(&mut own_heap);
        }
        if values.insert(value) {
            *heap += own_heap.0;
        }
    }

    fn merge(&self, held: &mut Self::Accumulator, mut other: Self::Accumulator) {
        if held.0.len() < other.0.len() {
            std::mem::swap(held, &mut other);
        }
        other.0.into_iter().for_each(|value| self.add(held, value));
    }

    #[inline]
    fn finish(&self, (values, _): Self::Accumulator) -> u64 {
        values.len() as u64
    }

    #[inline]
    fn footprint(&self, (values, heap): &Self::Accumulator) -> Option<Footprint> {
        // A table that is growing has both its old slots and twice as many new ones.
        let bytes = values.len() * (size_of::<V>() + 1) * 7 / 2 + heap;
        let (exact, approximate) = ("CountDistinct", "ApproxDistinct");
        Some(Footprint { values: values.len(), bytes, exact, approximate })
    }
}

/// [`CountDistinct`] for floats. Both zeros are one value, and so are all NaNs.
pub struct CountDistinctFloats;

impl<V: Into<f64>> Aggregator<V> for CountDistinctFloats {
    type Accumulator = (HashSet<u64>, usize);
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
fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::NAN.abs() } else { value + 0.0 }
}

/// The middle value of numbers or decimals, or the mean of the two in the middle, as an `f64`.
///
/// It is [`Quantiles`] at the rank 0.5.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Median;

/// The value at each of the given ranks, as a `Vec<f64>`: `Quantiles([0.5, 0.99])`.
///
/// It takes numbers or decimals, and interpolates between neighbours as SQL's `percentile_cont` does.
/// NaN ranks above every number, and the quantiles of nothing are NaN.
///
/// A group whose distinct values do not fit in half of the memory budget fails the job.
/// [`ApproxQuantiles`](super::ApproxQuantiles) takes any number.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Quantiles<R>(pub R);

/// Values, each with how often it came. One may have several entries until they are compacted.
type Tally = Vec<(f64, u64)>;

/// A shorter tally is not worth sorting before the end.
const MIN_COMPACTED: usize = 256;

/// Sorts the tally and leaves one entry for each value.
fn compact(tally: &mut Tally) {
    // The stable sort finds the parts that are in order already.
    tally.sort_by(|a, b| a.0.total_cmp(&b.0));
    tally.dedup_by(|later, kept| {
        let is_repeat = later.0.to_bits() == kept.0.to_bits();
        kept.1 += if is_repeat { later.1 } else { 0 };
        is_repeat
    });
}

#[inline]
fn extend(tally: &mut Tally, entries: &[(f64, u64)]) {
    if tally.len() >= MIN_COMPACTED && tally.len() + entries.len() > tally.capacity() {
        compact(tally);
        tally.reserve_exact(tally.len().max(entries.len()));
    }
    tally.extend_from_slice(entries);
}

/// The function that gives the value at a rank.
fn by_rank(mut tally: Tally) -> impl Fn(f64) -> f64 {
    compact(&mut tally);
    let mut total = 0;
    for (_, count) in &mut tally {
        total += *count;
        *count = total;
    }
    move |rank| {
        let at = |place: f64| {
            let entry = tally.partition_point(|&(_, up_to)| up_to <= place as u64);
            tally.get(entry).map_or(f64::NAN, |&(value, _)| value)
        };
        let place = rank * total.saturating_sub(1) as f64;
        let (below, above, share) = (at(place.floor()), at(place.ceil()), place.fract());
        if share == 0.0 { below } else { below * (1.0 - share) + above * share }
    }
}

impl Median {
    const NAMES: [&str; 2] = ["Median", "ApproxQuantiles([0.5])"];

    fn of(self, tally: Tally) -> Result<f64, BoxError> {
        Ok(by_rank(tally)(0.5))
    }
}

impl<R: AsRef<[f64]>> Quantiles<R> {
    const NAMES: [&'static str; 2] = ["Quantiles", "ApproxQuantiles"];

    fn of(&self, tally: Tally) -> Result<Vec<f64>, BoxError> {
        let ranks = checked_ranks("Quantiles", self.0.as_ref())?;
        Ok(ranks.iter().copied().map(by_rank(tally)).collect())
    }
}

macro_rules! aggregators {
    ($([$($generics:tt)*] $aggregator:ty: $value:ty, $to_float:expr => $output:ty;)*) => {$(
        impl<$($generics)*> Aggregator<$value> for $aggregator {
            type Accumulator = Tally;
            type Output = $output;

            #[inline]
            fn create(&self) -> Tally {
                Vec::new()
            }

            #[inline]
            fn add(&self, tally: &mut Tally, value: $value) {
                extend(tally, &[(canonical($to_float(value)), 1)]);
            }

            fn merge(&self, tally: &mut Tally, other: Tally) {
                extend(tally, &other);
            }

            fn finish(&self, tally: Tally) -> $output {
                or_panic(self.of(tally))
            }

            fn try_finish(&self, tally: Tally) -> Result<$output, BoxError> {
                self.of(tally)
            }

            #[inline]
            fn footprint(&self, tally: &Tally) -> Option<Footprint> {
                // There is room for as many entries again, and sorting takes half as many.
                let (bytes, [exact, approximate]) = (size_of_val(&tally[..]) * 5 / 2, Self::NAMES);
                Some(Footprint { values: tally.len(), bytes, exact, approximate })
            }
        }
    )*};
}

aggregators! {
    [V: Number] Median: V, V::into_f64 => f64;
    [] Median: Decimal, nearest_float => f64;
    [V: Number, R: AsRef<[f64]> + Sync] Quantiles<R>: V, V::into_f64 => Vec<f64>;
    [R: AsRef<[f64]> + Sync] Quantiles<R>: Decimal, nearest_float => Vec<f64>;
}
