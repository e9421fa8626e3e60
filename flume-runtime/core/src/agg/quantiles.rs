//! Exact quantiles, which hold each distinct value.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::count_distinct::canonical;
use super::variance::nearest_float;
use super::{Aggregator, Footprint, Number, checked_ranks, or_panic};
use crate::BoxError;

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

/// The first value, those that have yet to be counted, and the rest. Many a value is shuffled by itself,
/// and that takes no allocation.
type Held = (Option<f64>, Vec<f64>, Tally);

/// Fewer values than this are not worth sorting before the end.
const MIN_COMPACTED: usize = 512;
/// For more ranks, sorting is quicker than selecting each.
const MOST_SELECTED_RANKS: usize = 4;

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

fn extend(tally: &mut Tally, entries: impl ExactSizeIterator<Item = (f64, u64)>) {
    if tally.len() >= MIN_COMPACTED && tally.len() + entries.len() > tally.capacity() {
        compact(tally);
        tally.reserve_exact(tally.len().max(entries.len()));
    }
    tally.extend(entries);
}

#[inline]
fn add((first, uncounted, tally): &mut Held, value: f64) {
    if first.is_none() {
        return *first = Some(value);
    }
    uncounted.push(value);
    if uncounted.len() >= MIN_COMPACTED {
        extend(tally, uncounted.drain(..).map(|value| (value, 1)));
    }
}

#[inline]
fn merge(held: &mut Held, (first, uncounted, tally): Held) {
    if let Some(value) = first {
        add(held, value);
    }
    for value in uncounted {
        add(held, value);
    }
    if !tally.is_empty() {
        extend(&mut held.2, tally.into_iter());
    }
}

/// Gives `take` the value at each of the `ranks`.
fn at_ranks((first, mut values, mut tally): Held, ranks: &[f64], mut take: impl FnMut(f64)) {
    values.extend(first);
    let mut total = values.len() as u64;
    if !tally.is_empty() || ranks.len() > MOST_SELECTED_RANKS {
        tally.extend(values.drain(..).map(|value| (value, 1)));
        compact(&mut tally);
        total = 0;
        for (_, count) in &mut tally {
            total += *count;
            *count = total;
        }
    }
    let mut at = |place: f64| {
        if !values.is_empty() {
            return *values.select_nth_unstable_by(place as usize, f64::total_cmp).1;
        }
        let entry = tally.partition_point(|&(_, up_to)| up_to <= place as u64);
        tally.get(entry).map_or(f64::NAN, |&(value, _)| value)
    };
    for rank in ranks {
        let place = rank * total.saturating_sub(1) as f64;
        let (below, share) = (at(place.floor()), place.fract());
        take(if share == 0.0 { below } else { below * (1.0 - share) + at(place.ceil()) * share });
    }
}

impl Median {
    const NAMES: [&str; 2] = ["Median", "ApproxQuantiles([0.5])"];

    fn of(self, held: Held) -> Result<f64, BoxError> {
        let mut median = f64::NAN;
        at_ranks(held, &[0.5], |value| median = value);
        Ok(median)
    }
}

impl<R: AsRef<[f64]>> Quantiles<R> {
    const NAMES: [&'static str; 2] = ["Quantiles", "ApproxQuantiles"];

    fn of(&self, held: Held) -> Result<Vec<f64>, BoxError> {
        let ranks = checked_ranks("Quantiles", self.0.as_ref())?;
        let mut values = Vec::with_capacity(ranks.len());
        at_ranks(held, ranks, |value| values.push(value));
        Ok(values)
    }
}

macro_rules! aggregators {
    ($([$($generics:tt)*] $aggregator:ty: $value:ty, $to_float:expr => $output:ty;)*) => {$(
        impl<$($generics)*> Aggregator<$value> for $aggregator {
            type Accumulator = Held;
            type Output = $output;

            #[inline]
            fn create(&self) -> Held {
                Held::default()
            }

            #[inline]
            fn add(&self, held: &mut Held, value: $value) {
                add(held, canonical($to_float(value)));
            }

            #[inline]
            fn merge(&self, held: &mut Held, other: Held) {
                merge(held, other);
            }

            fn finish(&self, held: Held) -> $output {
                or_panic(self.of(held))
            }

            fn try_finish(&self, held: Held) -> Result<$output, BoxError> {
                self.of(held)
            }

            #[inline]
            fn footprint(&self, (first, uncounted, tally): &Held) -> Option<Footprint> {
                let values = usize::from(first.is_some()) + uncounted.len() + tally.len();
                // There is room for as many entries again, and sorting takes half as many.
                let (bytes, [exact, approximate]) = (values * size_of::<(f64, u64)>() * 5 / 2, Self::NAMES);
                Some(Footprint { values, bytes, exact, approximate })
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
