//! Functions that are never run, from which rustc infers the types of collections.

use flume_core::agg::Aggregator;
use flume_core::types::{Witness, never};
use flume_io::Reject;
use flume_shuffle::Values;

/// The type of a group of `V`, in code that never runs.
pub fn values_of<V>(_: V) -> Values<V> {
    never()
}

/// What a check passes on, if it holds.
pub struct Checked;

impl Checked {
    /// A `T`. Called on what a failed check gave, its type is an error, and so `T` becomes one.
    pub fn or_error<T>(&self, _: Witness<T>) -> T {
        never()
    }
}

/// The type of a record from a source `with_rejects`.
pub fn or_reject<T>(record: T) -> Result<T, Reject> {
    Ok(record)
}

/// Infers an aggregator's accumulator and output.
pub fn aggregation<V, G: Aggregator<V>>(
    _: &G,
    _: Witness<V>,
    _: Witness<G::Accumulator>,
    _: Witness<G::Output>,
) {
}
