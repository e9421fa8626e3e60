//! Aggregators: associative, commutative summaries for `aggregate` and `aggregate_values`.
//!
//! A tuple of aggregators runs over a tuple of values, field by field.
//!
//! ```
//! use flume_runtime::agg::{Aggregator, Count, Max, Sum};
//!
//! let summary = (Sum, Max, Count);
//! let mut partial = Aggregator::<(u32, f64, ())>::create(&summary);
//! summary.add(&mut partial, (250, 1.5, ()));
//! summary.add(&mut partial, (100, 4.0, ()));
//! assert_eq!(Aggregator::<(u32, f64, ())>::finish(&summary, partial), (350, 4.0, 2));
//! ```

mod builtin;
mod by_key;
mod cached_key;
mod count_distinct;
mod decimal;
mod fold;
mod footprint;
mod numeric;
mod partial;
mod quantiles;
mod rank;
mod ranking;
mod sketch;
mod skip_none;
mod tuple;
mod variance;

pub use by_key::{MaxBy, MinBy, TopBy};
pub use count_distinct::CountDistinct;
pub use fold::{Fold, fold};
pub use numeric::{Count, Mean, Number, Sum};
pub use quantiles::{Median, Quantiles};
pub use rank::{Max, Min, Top};
pub use sketch::{ApproxDistinct, ApproxQuantiles};
pub use skip_none::SkipNone;
pub use variance::{StdDev, Variance};

use crate::BoxError;
use footprint::Footprint;

#[doc(hidden)]
pub mod generated {
    pub use super::builtin::*;
    pub use super::by_key::{MaxRanked, MinRanked, TopRanked};
    pub use super::count_distinct::CountDistinctFloats;
    pub use super::fold::fold_with;
    pub use super::partial::{Partial, value};
    pub use super::rank::{Greatest, Least, MaxWith, MinWith, TopWith, total_order};
    pub use super::ranking::{Ranking, RecomputedKeys, VARYING_KEY};
}

/// Summarizes values of type `T` in any order and grouping.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot aggregate values of type `{T}`",
    note = "a tuple of aggregators takes a tuple of values, one field for each",
    note = "for values that are `Option`s, wrap the aggregator in `agg::SkipNone(..)`"
)]
pub trait Aggregator<T>: Sync {
    /// A partial summary. It must round-trip through serde to cross a shuffle.
    type Accumulator;
    /// The finished summary.
    type Output;

    /// The summary of no values.
    fn create(&self) -> Self::Accumulator;

    /// Adds one value.
    fn add(&self, accumulator: &mut Self::Accumulator, value: T);

    /// Adds everything that `other` has seen.
    fn merge(&self, accumulator: &mut Self::Accumulator, other: Self::Accumulator);

    /// Turns the summary into its result.
    fn finish(&self, accumulator: Self::Accumulator) -> Self::Output;

    /// What the runtime calls. Override it if finishing can fail, which fails the job.
    fn try_finish(&self, accumulator: Self::Accumulator) -> Result<Self::Output, BoxError> {
        Ok(self.finish(accumulator))
    }

    /// The memory that an accumulator needs, if that grows with its group.
    #[doc(hidden)]
    #[inline(always)]
    fn footprint(&self, _: &Self::Accumulator) -> Option<Footprint> {
        None
    }
}

/// `finish` for an aggregator whose `try_finish` can fail.
fn or_panic<T>(result: Result<T, BoxError>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}

/// The ranks that the aggregator `name` was given, unless one is out of range.
fn checked_ranks<'r>(name: &str, ranks: &'r [f64]) -> Result<&'r [f64], BoxError> {
    if ranks.iter().all(|rank| (0.0..=1.0).contains(rank)) {
        return Ok(ranks);
    }
    Err(format!("`{name}` takes ranks from 0 to 1, not {ranks:?}").into())
}

/// Puts `value` in an empty `slot`, or combines it with what is there.
#[inline(always)]
fn combine<V>(slot: &mut Option<V>, value: V, combine: &impl Fn(V, V) -> V) {
    *slot = Some(match slot.take() {
        Some(held) => (*combine)(held, value),
        None => value,
    });
}
