//! Folds and sorts a group's values in its reducer, and types the closures that do so.

use std::cmp::Ordering;

use super::calls::or_fail;
use crate::{Error, ErrorKind};
use flume_core::agg::generated::{Ranking, fold_with};
use flume_core::agg::{Aggregator, Fold};
use flume_core::codec::Portable;
use flume_core::stage::{Allowance, Blame, Failure, Worker};
use flume_core::types::Witness;
use flume_shuffle::generated::SortValues;

/// Combines a group whose combiner could not be lifted.
pub fn fold_group<K, V, G: Aggregator<V>>(
    w: &Worker<'_>,
    operator: u32,
    (key, values): (K, impl Iterator<Item = V>),
    aggregator: &G,
) -> Option<(K, G::Output)> {
    let blame = Blame(operator);
    let mut accumulator = aggregator.create();
    let mut allowance = Allowance::default();
    for value in values {
        aggregator.add(&mut accumulator, value);
        if let Some(footprint) = aggregator.footprint(&accumulator)
            && let Err(error) = footprint.charge(w, &mut allowance)
        {
            w.fail(error.blaming(operator));
            break;
        }
    }
    // Values end early once the run has failed, and an aggregator may refuse to finish with none.
    let output = (!w.stopped()).then(|| aggregator.try_finish(accumulator));
    allowance.release(w);
    blame.clear();
    let output = output?.map_err(|cause| Failure::of(Error::new(ErrorKind::Data, cause)));
    Some((key, or_fail(w, operator, output)?))
}

/// Sorts a group's values.
pub fn sort_group<K, V, I: SortValues<V> + Iterator<Item = V>>(
    w: &Worker<'_>,
    operator: u32,
    (key, values): (K, I),
    ranking: &impl Ranking<V, Key: Portable>,
) -> (K, I) {
    let blame = Blame(operator);
    let values = values.sort_values(w, operator, ranking);
    blame.clear();
    (key, values)
}

/// Tells a combiner the type of its values.
#[inline(always)]
pub fn combining<V, F: Fn(V, V) -> V>(_: Witness<V>, combine: F) -> F {
    combine
}

/// Tells a comparison the type of its values.
#[inline(always)]
pub fn comparing<V, F: Fn(&V, &V) -> Ordering>(_: Witness<V>, compare: F) -> F {
    compare
}

/// Tells a key function the type of its values.
#[inline(always)]
pub fn keying<V, K, F: Fn(&V) -> K>(_: Witness<V>, key: F) -> F {
    key
}

/// [`fold`](flume_core::agg::fold), with its closures told the type of the values.
#[inline(always)]
pub fn folding<V, A, I, F, M>(_: Witness<V>, init: I, add: F, merge: M) -> Fold<I, F, M>
where
    I: Fn() -> A + Sync,
    F: Fn(A, V) -> A + Sync,
    M: Fn(A, A) -> A + Sync,
{
    fold_with(init, add, merge)
}
