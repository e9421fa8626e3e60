//! Operators on any collection.

use std::cmp::Ordering;
use std::marker::PhantomData;

/// A bag of elements that is never held as a whole. Use it as often as you like: it is computed once.
pub struct PCollection<T>(PhantomData<T>);

/// A collection of pairs, which can be grouped and joined by their first field.
pub type PTable<K, V> = PCollection<(K, V)>;

impl<T> Clone for PCollection<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for PCollection<T> {}

impl<T> PCollection<T> {
    signatures! {
        /// Replaces each element with the closure's result.
        pub fn map[U](self, f: impl Fn(T) -> U) -> PCollection<U>;

        /// Replaces each element with any number of others.
        pub fn flat_map[I: IntoIterator](self, f: impl Fn(T) -> I) -> PCollection<I::Item>;

        /// As `map`, but the result may borrow from the element.
        pub fn map_ref[U](self, f: impl Fn(&T) -> U) -> PCollection<U>;

        /// As `flat_map`, but the results may borrow from the element.
        pub fn flat_map_ref[I: IntoIterator](self, f: impl Fn(&T) -> I) -> PCollection<I::Item>;

        /// Keeps the elements that pass. Straight after a file source, comparisons of fields also
        /// skip partitions, row groups and pages.
        pub fn filter(self, keep: impl Fn(&T) -> bool) -> PCollection<T>;

        /// Keeps what is in each `Some`.
        pub fn filter_map[U](self, f: impl Fn(T) -> Option<U>) -> PCollection<U>;

        /// Keeps what is in each `Ok`. An `Err` fails the job, and `?` takes any error type.
        pub fn try_map[U, E](self, f: impl Fn(T) -> Result<U, E>) -> PCollection<U>;

        /// Gives each item of each `Ok`. An `Err` fails the job, and `?` takes any error type.
        pub fn try_flat_map[I: IntoIterator, E](self, f: impl Fn(T) -> Result<I, E>) -> PCollection<I::Item>;

        /// Calls the closure on each element, and passes the element on.
        pub fn inspect(self, f: impl Fn(&T)) -> PCollection<T>;

        /// As `map`, with a state for each thread, such as a buffer or a connection.
        pub fn map_init[S, U](self, init: impl Fn() -> S, f: impl Fn(&mut S, T) -> U) -> PCollection<U>;

        /// As `map_init`, and an `Err` from either closure fails the job.
        pub fn try_map_init[S, U, E, F](
            self, init: impl Fn() -> Result<S, E>, f: impl Fn(&mut S, T) -> Result<U, F>
        ) -> PCollection<U>;

        /// Gives whatever `emit` is called with. A closure with several emitters gives a collection for each.
        pub fn parallel_do[U](self, f: impl Fn(T, fn(U))) -> PCollection<U>;

        /// Pairs each element with a key, which makes a table.
        pub fn key_by[K](self, key: impl Fn(&T) -> K) -> PTable<K, T>;

        /// Gathers 1 to `n` elements at a time, in order, for bulk calls.
        pub fn chunks(self, n: usize) -> PCollection<Vec<T>>;

        /// Numbers the elements from 0 without gaps, in the collection's order if it has one.
        pub fn enumerate(self) -> PTable<u64, T>;

        /// Keeps the first `n` elements if the collection has an order, and otherwise any `n`.
        pub fn take(self, n: usize) -> PCollection<T>;

        /// Keeps each element with the probability `fraction`. One seed always makes the same choice,
        /// except after `chunks`.
        pub fn sample(self, fraction: f64, seed: u64) -> PCollection<T>;

        /// Gives what `sample` keeps, and the rest.
        pub fn random_split(self, fraction: f64, seed: u64) -> (PCollection<T>, PCollection<T>);

        /// Says how much the last step shrinks the data, so that the smaller side of a join is read
        /// first. It changes no result.
        pub fn size_ratio(self, ratio: f64) -> PCollection<T>;

        /// Gives the elements that pass, and the others.
        pub fn partition(self, test: impl Fn(&T) -> bool) -> (PCollection<T>, PCollection<T>);

        /// Counts how often each distinct element occurs. For the number of elements, use `len`.
        pub fn count(self) -> PTable<T, u64>;

        /// Keeps one of each set of equal elements.
        pub fn distinct(self) -> PCollection<T>;

        /// Keeps any one element for each key.
        pub fn distinct_by_key[K](self, key: impl Fn(&T) -> K) -> PCollection<T>;

        /// Sorts the elements, least first.
        pub fn sort(self) -> PCollection<T>;

        /// Sorts the elements by a key, least first. Ties come in any order.
        pub fn sort_by_key[K](self, key: impl Fn(&T) -> K) -> PCollection<T>;

        /// Sorts the elements by a comparison, least first. Ties come in any order.
        pub fn sort_by(self, compare: impl Fn(&T, &T) -> Ordering) -> PCollection<T>;

        /// Puts the elements in a random order. One seed always gives the same order.
        pub fn shuffle(self, seed: u64) -> PCollection<T>;

        /// Spreads the elements over the workers. Use it after a large fan-out.
        pub fn reshuffle(self) -> PCollection<T>;

        #[doc(hidden)]
        pub fn __emitting[Outputs](self) -> Emitting<T, Outputs>;
    }
}

impl<T, E> PCollection<Result<T, E>> {
    signatures! {
        /// Gives the contents of the `Ok` elements, and those of the `Err` ones.
        pub fn split_results(self) -> (PCollection<T>, PCollection<E>);
    }
}

/// The receiver of a `parallel_do` that has several emitters.
pub struct Emitting<T, Outputs>(PhantomData<(T, Outputs)>);

macro_rules! emitting {
    ($(($output:ident $shape:ident $index:tt))*) => {
        impl<T, $($output),*> Emitting<T, ($($output,)*)> {
            signatures! {
                /// Gives a collection for each emitter, of whatever that emitter is called with.
                pub fn parallel_do(self, f: impl Fn(T, $(fn($output)),*)) -> ($(PCollection<$output>,)*);
            }
        }
    };
}
flume_core::for_each_tuple!(emitting);
