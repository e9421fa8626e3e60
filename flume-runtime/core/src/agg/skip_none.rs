//! Aggregates the values that are there.

use serde::{Deserialize, Serialize};

use super::{Aggregator, Footprint};
use crate::BoxError;

/// Runs an aggregator over `Option`s, as SQL's aggregates skip nulls: `SkipNone(Mean)`.
///
/// It gives `Some` of the aggregator's output for the values that are there, or `None` if there
/// are none.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SkipNone<G>(pub G);

impl<V, G: Aggregator<V>> Aggregator<Option<V>> for SkipNone<G> {
    type Accumulator = Option<G::Accumulator>;
    type Output = Option<G::Output>;

    #[inline]
    fn create(&self) -> Self::Accumulator {
        None
    }

    #[inline]
    fn add(&self, accumulator: &mut Self::Accumulator, value: Option<V>) {
        if let Some(value) = value {
            self.0.add(accumulator.get_or_insert_with(|| self.0.create()), value);
        }
    }

    #[inline]
    fn merge(&self, accumulator: &mut Self::Accumulator, other: Self::Accumulator) {
        match (accumulator.as_mut(), other) {
            (Some(held), Some(other)) => self.0.merge(held, other),
            (None, other) => *accumulator = other,
            (Some(_), None) => {}
        }
    }

    #[inline]
    fn finish(&self, accumulator: Self::Accumulator) -> Self::Output {
        accumulator.map(|held| self.0.finish(held))
    }

    #[inline]
    fn try_finish(&self, accumulator: Self::Accumulator) -> Result<Self::Output, BoxError> {
        accumulator.map(|held| self.0.try_finish(held)).transpose()
    }

    #[inline]
    fn footprint(&self, accumulator: &Self::Accumulator) -> Option<Footprint> {
        self.0.footprint(accumulator.as_ref()?)
    }
}
