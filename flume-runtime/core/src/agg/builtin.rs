//! The aggregators behind `combine_values`, `reduce`, `distinct` and the `collect` operators.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::{Aggregator, combine, or_panic};
use crate::BoxError;

/// Combines a group's values in pairs.
pub struct Reduce<F>(pub F);

/// Combines a collection's values in pairs, if it has any.
pub struct ReduceOption<F>(pub F);

macro_rules! reducers {
    ($([$($generics:tt)*] $type:ty: |$this:pat_param, $slot:ident, $value:ident| $add:expr => $output:ty, $finish:expr;)*) => {$(
        impl<$($generics)*> Aggregator<V> for $type {
            type Accumulator = Option<V>;
            type Output = $output;

            #[inline]
            fn create(&self) -> Option<V> {
                None
            }

            #[inline]
            fn add(&self, $slot: &mut Option<V>, $value: V) {
                let $this = self;
                $add;
            }

            #[inline]
            fn merge(&self, slot: &mut Option<V>, other: Option<V>) {
                if let Some(value) = other {
                    self.add(slot, value);
                }
            }

            #[inline]
            fn finish(&self, slot: Option<V>) -> $output {
                $finish(slot)
            }
        }
    )*};
}

reducers! {
    [V, F: Fn(V, V) -> V + Sync] Reduce<F>:
        |Self(reduce), slot, value| combine(slot, value, reduce) => V, of_a_group;
    [V, F: Fn(V, V) -> V + Sync] ReduceOption<F>:
        |Self(reduce), slot, value| combine(slot, value, reduce) => Option<V>, std::convert::identity;
}

#[inline]
fn of_a_group<V>(slot: Option<V>) -> V {
    slot.expect("a group is never empty")
}

/// Keeps nothing but the key.
pub struct Distinct;

impl Aggregator<()> for Distinct {
    type Accumulator = ();
    type Output = ();

    #[inline]
    fn create(&self) {}

    #[inline]
    fn add(&self, (): &mut (), (): ()) {}

    #[inline]
    fn merge(&self, (): &mut (), (): ()) {}

    #[inline]
    fn finish(&self, (): ()) {}
}

/// Every value, in the order added and merged.
pub struct Collect;

impl<V> Aggregator<V> for Collect {
    type Accumulator = Vec<V>;
    type Output = Vec<V>;

    fn create(&self) -> Vec<V> {
        Vec::new()
    }

    #[inline]
    fn add(&self, values: &mut Vec<V>, value: V) {
        values.push(value);
    }

    fn merge(&self, values: &mut Vec<V>, mut other: Vec<V>) {
        values.append(&mut other);
    }

    fn finish(&self, values: Vec<V>) -> Vec<V> {
        values
    }
}

/// The distinct values.
pub struct CollectSet;

impl<V: Hash + Eq> Aggregator<V> for CollectSet {
    type Accumulator = HashSet<V>;
    type Output = HashSet<V>;

    fn create(&self) -> HashSet<V> {
        HashSet::new()
    }

    #[inline]
    fn add(&self, values: &mut HashSet<V>, value: V) {
        values.insert(value);
    }

    fn merge(&self, values: &mut HashSet<V>, other: HashSet<V>) {
        values.extend(other);
    }

    fn finish(&self, values: HashSet<V>) -> HashSet<V> {
        values
    }
}

/// A map of the pairs. A repeated key fails the job.
pub struct CollectMap;

impl<K: Hash + Eq, V> Aggregator<(K, V)> for CollectMap {
    /// Pairs, so that each key is hashed once, into a map of the right size.
    type Accumulator = Vec<(K, V)>;
    type Output = HashMap<K, V>;

    fn create(&self) -> Vec<(K, V)> {
        Vec::new()
    }

    #[inline]
    fn add(&self, pairs: &mut Vec<(K, V)>, pair: (K, V)) {
        pairs.push(pair);
    }

    fn merge(&self, pairs: &mut Vec<(K, V)>, mut other: Vec<(K, V)>) {
        pairs.append(&mut other);
    }

    fn finish(&self, pairs: Vec<(K, V)>) -> HashMap<K, V> {
        or_panic(self.try_finish(pairs))
    }

    fn try_finish(&self, pairs: Vec<(K, V)>) -> Result<HashMap<K, V>, BoxError> {
        let count = pairs.len();
        let map = HashMap::from_iter(pairs);
        if map.len() == count { Ok(map) } else { Err(repeated_key(count, map.len())) }
    }
}

fn repeated_key(pairs: usize, keys: usize) -> BoxError {
    let advice = "combine them first, with `reduce_by_key` or `distinct_by_key`";
    format!("a key is repeated ({pairs} pairs, {keys} distinct keys); {advice}").into()
}
