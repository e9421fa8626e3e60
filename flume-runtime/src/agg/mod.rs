//! Aggregators: associative, commutative summaries for `aggregate` and `aggregate_values`.

use crate::BoxError;

pub(crate) mod generated {}

/// Summarizes values of type `T` in any order and grouping.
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
}
