//! Operators that give one plain value.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;

use super::collection::{PCollection, PTable};
use flume_core::agg::Aggregator;
use flume_shuffle::Values;

impl<T> PCollection<T> {
    signatures! {
        /// Counts the elements.
        pub fn len(self) -> u64;

        /// Adds up the elements. An integer total that does not fit fails the job.
        pub fn sum(self) -> T;

        /// Gives the least element, if there is one.
        pub fn min(self) -> Option<T>;

        /// Gives the greatest element, if there is one.
        pub fn max(self) -> Option<T>;

        /// Combines all elements into one. The closure must be associative and commutative.
        pub fn reduce(self, combine: impl Fn(T, T) -> T) -> Option<T>;

        /// Summarizes the elements with an aggregator of `flume_runtime::agg`, or a tuple of them.
        pub fn aggregate[G: Aggregator<T>](self, aggregator: G) -> G::Output;

        /// Gives the greatest `n` elements, greatest first.
        pub fn top(self, n: usize) -> Vec<T>;

        /// Gives the `n` elements with the greatest keys, greatest first.
        pub fn top_by_key[K](self, n: usize, key: impl Fn(&T) -> K) -> Vec<T>;

        /// Gives the greatest `n` elements by a comparison, greatest first.
        pub fn top_by(self, n: usize, compare: impl Fn(&T, &T) -> Ordering) -> Vec<T>;

        /// Brings every element into memory, as a `Vec` unless another type is named.
        pub fn collect[C: FromIterator<T>](self) -> C;

        /// Brings the distinct elements into memory.
        pub fn collect_set(self) -> HashSet<T>;

        /// Prints `n` elements to stderr, as a table where they have columns.
        pub fn show(self, n: usize) -> ();

        #[doc(hidden)]
        pub fn __by_default(self) -> Defaulted<T>;
    }
}

impl<K, V> PCollection<(K, V)> {
    signatures! {
        /// Brings the table into memory, for closures to look keys up in. A repeated key fails the job.
        pub fn collect_map(self) -> HashMap<K, V>;
    }
}

/// The receiver of an operator whose types nothing else names.
pub struct Defaulted<T>(PhantomData<T>);

impl<T> Defaulted<T> {
    signatures! {
        /// Brings every element into memory, as a `Vec` unless another type is named.
        pub fn collect(self) -> Vec<T>;

        /// Summarizes the elements with an aggregator of `flume_runtime::agg`, or a tuple of them.
        pub fn aggregate[Output](self, aggregator: typed::Aggregator<T, Output>) -> Output;
    }
}

impl<K, V> Defaulted<(K, Values<V>)> {
    signatures! {
        /// Summarizes each group with an aggregator of `flume_runtime::agg`, or a tuple of them.
        pub fn aggregate_values[Output](self, aggregator: typed::Aggregator<V, Output>) -> PTable<K, Output>;
    }
}

/// The aggregators that take closures, in a form that tells those closures the type of their values.
#[allow(non_snake_case)]
pub mod typed {
    /// Summarizes values of type `V`.
    pub struct Aggregator<V, Output>(std::marker::PhantomData<(V, Output)>);

    signatures! {
        /// The value with the least key.
        pub fn MinBy[V, K](key: impl Fn(&V) -> K) -> Aggregator<V, V>;

        /// The value with the greatest key.
        pub fn MaxBy[V, K](key: impl Fn(&V) -> K) -> Aggregator<V, V>;

        /// The `n` values with the greatest keys, greatest first.
        pub fn TopBy[V, K](n: usize, key: impl Fn(&V) -> K) -> Aggregator<V, Vec<V>>;

        /// Starts each partial result as `init`, takes values in with `add`, and joins two with `merge`.
        pub fn fold[V, A](init: A, add: impl Fn(A, V) -> A, merge: impl Fn(A, A) -> A) -> Aggregator<V, A>;
    }
}
