//! Functions that are never run, from which rustc infers the types of collections.

use flume_core::agg::Aggregator;
use flume_core::types::{Witness, never};
use flume_io::Reject;
use flume_shuffle::Values;

/// The type of a group of `V`, in code that never runs.
pub fn values_of<V>(_: V) -> Values<V> {
    never()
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
