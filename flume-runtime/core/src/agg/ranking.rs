//! Orders values by a key that is computed once for each.
//!
//! A key function may be slow, and may give another key each time, as a random one does. So a value
//! is paired with its key for as long as it may be compared, in a shuffle too.

use std::cmp::Ordering;

/// Why a job fails whose key has to be computed again, and comes out different.
pub const VARYING_KEY: &str = "the key function gave two different keys for one element, and a key \
    of this type cannot be kept here; pair each element with its key in a `map` first, and rank by \
    that field";

/// An order of values of type `V`.
pub trait Ranking<V> {
    /// What is kept with each value.
    type Key;

    /// Called once for each value.
    fn key(&self, value: &V) -> Self::Key;

    /// Compares in a total order.
    fn compare(&self, a: &(Self::Key, V), b: &(Self::Key, V)) -> Ordering;
}

/// A comparison needs no keys.
impl<V, F: Fn(&V, &V) -> Ordering> Ranking<V> for F {
    type Key = ();

    #[inline]
    fn key(&self, _: &V) {}

    #[inline]
    fn compare(&self, a: &((), V), b: &((), V)) -> Ordering {
        self(&a.1, &b.1)
    }
}

/// A comparison that computes both keys, which may borrow and need not serialize. That is right
/// only if a value's key is the same each time, so every value is checked.
pub struct RecomputedKeys<C>(pub C);

impl<V, C: Fn(&V, &V) -> Ordering> Ranking<V> for RecomputedKeys<C> {
    type Key = ();

    #[inline]
    fn key(&self, value: &V) {
        assert!(self.0(value, value).is_eq(), "{VARYING_KEY}");
    }

    #[inline]
    fn compare(&self, a: &((), V), b: &((), V)) -> Ordering {
        self.0(&a.1, &b.1)
    }
}
