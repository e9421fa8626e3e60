//! Chooses how to rank by what the types turn out to be: whether a key can be kept with its element,
//! and where in a value its floats are.

use std::cmp::Ordering;
use std::marker::PhantomData;

use flume_core::agg::generated::{
    CountDistinctFloats, MaxRanked, MaxWith, MinRanked, MinWith, Ranking, RecomputedKeys,
    TopRanked, TopWith,
};
use flume_core::agg::{Aggregator, CountDistinct, Max, MaxBy, Min, MinBy, Top, TopBy};
use flume_core::codec::Portable;
use flume_core::types::{Own, Witness};
use serde::{Deserialize, Serialize};

use super::probe::Probe;
use super::rank::Rank;

/// A key whose owned form, of the shape `S`, can go wherever its element goes.
pub struct Kept<S>(PhantomData<S>);

/// Any other key.
pub struct Recomputed;

#[doc(hidden)]
impl<S, K: Own<S, Owned: Portable + Send>> Probe<(Witness<K>, Witness<S>)> {
    #[must_use]
    pub fn __flume_key_handling(self) -> Kept<K::Shape> {
        Kept(PhantomData)
    }
}

#[doc(hidden)]
pub trait AnyKey: Sized {
    fn __flume_key_handling(self) -> Recomputed {
        Recomputed
    }
}

impl<T> AnyKey for Probe<T> {}

/// What is kept of a key of type `K` and shape `S`.
pub trait Keeps<K, S> {
    type Key;

    fn keep(key: K) -> Self::Key;
}

impl<K: Own<S>, S, Owned> Keeps<K, S> for Kept<Owned> {
    type Key = K::Owned;

    #[inline(always)]
    fn keep(key: K) -> K::Owned {
        key.own()
    }
}

impl<K, S> Keeps<K, S> for Recomputed {
    type Key = ();

    #[inline(always)]
    fn keep(_: K) {}
}

/// What the handling `H` keeps of `key`, which borrows nothing.
#[inline(always)]
pub fn kept_key<H: Keeps<K, S>, K, S>(_: Witness<H>, _: Witness<S>, key: K) -> H::Key {
    H::keep(key)
}

/// Makes a ranking of one of two functions: `F` gives a [`kept_key`], and `C` compares two elements.
pub trait Ranks<V, K, F, C> {
    type Ranking: Ranking<V, Key = K>;

    fn ranking(key: F, compare: C) -> Self::Ranking;
}

impl<V, K: Rank<S>, S, F: Fn(&V) -> K, C> Ranks<V, K, F, C> for Kept<S> {
    type Ranking = ByShape<F, S>;

    #[inline(always)]
    fn ranking(key: F, _: C) -> ByShape<F, S> {
        ByShape(key, PhantomData)
    }
}

impl<V, F, C: Fn(&V, &V) -> Ordering> Ranks<V, (), F, C> for Recomputed {
    type Ranking = RecomputedKeys<C>;

    #[inline(always)]
    fn ranking(_: F, compare: C) -> RecomputedKeys<C> {
        RecomputedKeys(compare)
    }
}

/// The ranking for the handling `H`.
#[inline(always)]
pub fn key_ranking<H: Ranks<V, K, F, C>, V, K, F: Fn(&V) -> K, C>(
    _: Witness<H>,
    _: Witness<V>,
    key: F,
    compare: C,
) -> H::Ranking {
    H::ranking(key, compare)
}

/// Ranks by a function's keys, which have the shape `S`.
pub struct ByShape<F, S>(F, PhantomData<fn(S)>);

impl<V, K: Rank<S>, S, F: Fn(&V) -> K> Ranking<V> for ByShape<F, S> {
    type Key = K;

    #[inline]
    fn key(&self, value: &V) -> K {
        self.0(value)
    }

    #[inline]
    fn compare(&self, a: &(K, V), b: &(K, V)) -> Ordering {
        a.0.rank(&b.0)
    }
}

/// Each row is an aggregator of ours, and the like of it that ranks by the shape `S`.
macro_rules! by_shape {
    (values: $($type:ty: $this:pat_param => $like:expr, $accumulator:ty => $output:ty;)*) => {$(
        #[doc(hidden)]
        impl<V: Rank<S>, S> Probe<(&$type, Witness<V>, Witness<S>)> {
            #[inline(always)]
            #[must_use]
            pub fn __flume_by_shape(
                self,
            ) -> impl Aggregator<V, Accumulator = $accumulator, Output = $output> + use<V, S> {
                let $this = self.0.0;
                $like
            }
        }
    )*};
    (keys: $($type:ident($($field:ident),*) => $like:ident;)*) => {$(
        #[doc(hidden)]
        impl<'de, V, K, S, F: Fn(&V) -> K> Probe<($type<F>, Witness<V>, Witness<S>)>
        where
            K: Rank<S> + Serialize + Deserialize<'de>,
        {
            #[inline(always)]
            pub fn __flume_by_shape(self) -> $like<ByShape<F, S>> {
                let $type($($field,)* key) = self.0.0;
                $like($($field,)* ByShape(key, PhantomData))
            }
        }
    )*};
}

by_shape! {
    values:
    Min: _ => MinWith(V::rank), Option<V> => V;
    Max: _ => MaxWith(V::rank), Option<V> => V;
    Top: &Top(n) => TopWith(n, V::rank), Vec<V> => Vec<V>;
}

by_shape! {
    keys:
    MinBy() => MinRanked;
    MaxBy() => MaxRanked;
    TopBy(n) => TopRanked;
}

/// `f32` or `f64`.
pub trait Float {}

impl Float for f32 {}
impl Float for f64 {}

/// No impl of a trait could cover both floats and all that hashes.
#[doc(hidden)]
impl<V: Float, S> Probe<(&CountDistinct, Witness<V>, Witness<S>)> {
    #[must_use]
    pub fn __flume_by_shape(self) -> CountDistinctFloats {
        CountDistinctFloats
    }
}

/// The macro goes by names, so the user's own `Max` comes here, and stays as it is.
#[doc(hidden)]
pub trait AnyAggregator<G> {
    fn __flume_by_shape(self) -> G;
}

impl<G, V, S> AnyAggregator<G> for Probe<(G, V, S)> {
    #[inline(always)]
    fn __flume_by_shape(self) -> G {
        self.0.0
    }
}
