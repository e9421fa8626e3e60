//! Operators on collections of pairs.

use super::collection::{PCollection, PTable};
use flume_core::agg::Aggregator;
use flume_shuffle::Values;

impl<K, V> PCollection<(K, V)> {
    signatures! {
        /// Keeps the first half of each pair.
        pub fn keys(self) -> PCollection<K>;

        /// Keeps the second half of each pair.
        pub fn values(self) -> PCollection<V>;

        /// Replaces each value, and keeps its key.
        pub fn map_values[W](self, f: impl Fn(V) -> W) -> PTable<K, W>;

        /// Combines each key's values into one. The closure must be associative and commutative.
        pub fn reduce_by_key(self, combine: impl Fn(V, V) -> V) -> PTable<K, V>;

        /// Gives each key with an iterator of its values, which may be larger than memory.
        pub fn group_by_key(self) -> PTable<K, Values<V>>;

        /// Gives each key of any side, with that key's values on every side. It takes one or more tables.
        pub fn cogroup[Others: Sides<V>](self, others: Others) -> PTable<K, Others::Groups>;

        /// Gives each pair of values that have equal keys.
        pub fn join[L, W](self, other: PTable<L, W>) -> PTable<K, (V, W)>;

        /// As `join`, and keeps this table's pairs that match nothing.
        pub fn left_join[L, W](self, other: PTable<L, W>) -> PTable<K, (V, Option<W>)>;

        /// As `join`, and keeps either table's pairs that match nothing.
        pub fn full_join[L, W](self, other: PTable<L, W>) -> PTable<K, (Option<V>, Option<W>)>;

        /// Keeps the pairs whose key is among `keys`.
        pub fn semi_join[L](self, keys: PCollection<L>) -> PTable<K, V>;

        /// Keeps the pairs whose key is not among `keys`.
        pub fn anti_join[L](self, keys: PCollection<L>) -> PTable<K, V>;
    }
}

impl<K, V> PCollection<(K, Values<V>)> {
    signatures! {
        /// Combines each group's values into one. The closure must be associative and commutative.
        pub fn combine_values(self, combine: impl Fn(V, V) -> V) -> PTable<K, V>;

        /// Summarizes each group with an aggregator of `flume_runtime::agg`, or a tuple of them.
        pub fn aggregate_values[G: Aggregator<V>](self, aggregator: G) -> PTable<K, G::Output>;

        /// Sorts each group's values, least first.
        pub fn sort_values(self) -> PTable<K, Values<V>>;

        /// Sorts each group's values by a key, least first.
        pub fn sort_values_by_key[R](self, key: impl Fn(&V) -> R) -> PTable<K, Values<V>>;
    }
}

/// A table, or a tuple of them, to group with a table whose values are `V`.
pub trait Sides<V> {
    type Groups;
}

impl<V, K, W> Sides<V> for PTable<K, W> {
    type Groups = (Values<V>, Values<W>);
}

macro_rules! sides {
    ($(($value:ident $key:ident $index:tt))*) => {
        impl<V, $($key, $value),*> Sides<V> for ($(PTable<$key, $value>,)*) {
            type Groups = (Values<V>, $(Values<$value>),*);
        }
    };
}
flume_core::for_each_tuple!(sides);
