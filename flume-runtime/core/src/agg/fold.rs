//! An aggregator made of closures.

use super::{Aggregator, combine};

/// The aggregator that [`fold`] returns.
#[derive(Clone, Copy, Debug)]
pub struct Fold<I, F, M> {
    init: I,
    add: F,
    merge: M,
}

/// Starts each partial result as `init`, takes values in with `add`, and joins two with `merge`.
///
/// There may be any number of partial results, so merging with `init` must change nothing.
///
/// ```
/// use flume_runtime::agg::{Aggregator, fold};
///
/// let letters = fold(0, |total, word: &str| total + word.len(), |a, b| a + b);
/// let mut partial = letters.create();
/// letters.add(&mut partial, "flume");
/// assert_eq!(letters.finish(partial), 5);
/// ```
pub fn fold<A, V, F, M>(init: A, add: F, merge: M) -> Fold<impl Fn() -> A + Sync, F, M>
where
    A: Clone + Sync,
    F: Fn(A, V) -> A,
    M: Fn(A, A) -> A,
{
    fold_with(move || init.clone(), add, merge)
}

/// [`fold`], with a function that makes the initial value.
pub fn fold_with<A, V, I, F, M>(init: I, add: F, merge: M) -> Fold<I, F, M>
where
    I: Fn() -> A,
    F: Fn(A, V) -> A,
    M: Fn(A, A) -> A,
{
    Fold { init, add, merge }
}

impl<A, V, I, F, M> Aggregator<V> for Fold<I, F, M>
where
    I: Fn() -> A + Sync,
    F: Fn(A, V) -> A + Sync,
    M: Fn(A, A) -> A + Sync,
{
    /// An `Option`, so that the closures can take it by value.
    type Accumulator = Option<A>;
    type Output = A;

    #[inline]
    fn create(&self) -> Option<A> {
        None
    }

    #[inline]
    fn add(&self, partial: &mut Option<A>, value: V) {
        *partial = Some((self.add)(partial.take().unwrap_or_else(&self.init), value));
    }

    #[inline]
    fn merge(&self, partial: &mut Option<A>, other: Option<A>) {
        if let Some(other) = other {
            combine(partial, other, &self.merge);
        }
    }

    #[inline]
    fn finish(&self, partial: Option<A>) -> A {
        partial.unwrap_or_else(&self.init)
    }
}
