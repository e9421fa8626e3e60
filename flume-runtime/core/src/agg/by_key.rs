//! The values with the least and the greatest keys.

use super::cached_key::{CachedKey, CachedKeys};
use super::rank::{Greatest, Least, TopWith, required};
use super::ranking::Ranking;
use super::{Aggregator, or_panic};
use crate::BoxError;

/// The value with the least key, by a function `Fn(&V) -> K`. Of nothing it is an error.
#[derive(Clone, Copy, Debug)]
pub struct MinBy<F>(pub F);

/// The value with the greatest key, by a function `Fn(&V) -> K`. Of nothing it is an error.
#[derive(Clone, Copy, Debug)]
pub struct MaxBy<F>(pub F);

/// The `n` values with the greatest keys, greatest first, by a function `Fn(&V) -> K`.
#[derive(Clone, Copy, Debug)]
pub struct TopBy<F>(pub usize, pub F);

/// [`MinBy`] in any ranking.
pub struct MinRanked<R>(pub R);

/// [`MaxBy`] in any ranking.
pub struct MaxRanked<R>(pub R);

/// [`TopBy`] in any ranking.
pub struct TopRanked<R>(pub usize, pub R);

/// Each row pairs the values with their keys, and leaves the pairs to an aggregator that compares.
macro_rules! by_key {
    ($([$($generics:tt)*] $type:ty: $this:pat_param => $ranking:expr, |$compare:ident| $pairs:expr,
        $accumulator:ty => $output:ty, $finish:expr;)*) => {$(
        impl<V, $($generics)*> Aggregator<V> for $type {
            type Accumulator = $accumulator;
            type Output = $output;

            #[inline]
            fn create(&self) -> $accumulator {
                Default::default()
            }

            #[inline]
            fn add(&self, held: &mut $accumulator, value: V) {
                let $this = self;
                let $compare = |a: &_, b: &_| $ranking.compare(a, b);
                $pairs.add(held, ($ranking.key(&value), value));
            }

            #[inline]
            fn merge(&self, held: &mut $accumulator, other: $accumulator) {
                let $this = self;
                let $compare = |a: &_, b: &_| $ranking.compare(a, b);
                $pairs.merge(held, other);
            }

            fn finish(&self, held: $accumulator) -> $output {
                or_panic(self.try_finish(held))
            }

            #[inline]
            fn try_finish(&self, held: $accumulator) -> Result<$output, BoxError> {
                let $this = self;
                let $compare = |a: &_, b: &_| $ranking.compare(a, b);
                $finish($pairs.finish(held))
            }
        }
    )*};
}

by_key! {
    [K: PartialOrd + 'static, F: Fn(&V) -> K + Sync] MinBy<F>: Self(key) => CachedKeys(key),
        |compare| Least(compare), Option<(CachedKey<K>, V)> => V, one_value("MinBy");
    [K: PartialOrd + 'static, F: Fn(&V) -> K + Sync] MaxBy<F>: Self(key) => CachedKeys(key),
        |compare| Greatest(compare), Option<(CachedKey<K>, V)> => V, one_value("MaxBy");
    [K: PartialOrd + 'static, F: Fn(&V) -> K + Sync] TopBy<F>: Self(n, key) => CachedKeys(key),
        |compare| TopWith(*n, compare), Vec<(CachedKey<K>, V)> => Vec<V>, values;
    [R: Ranking<V> + Sync] MinRanked<R>: Self(ranking) => ranking,
        |compare| Least(compare), Option<(R::Key, V)> => V, one_value("MinBy");
    [R: Ranking<V> + Sync] MaxRanked<R>: Self(ranking) => ranking,
        |compare| Greatest(compare), Option<(R::Key, V)> => V, one_value("MaxBy");
    [R: Ranking<V> + Sync] TopRanked<R>: Self(n, ranking) => ranking,
        |compare| TopWith(*n, compare), Vec<(R::Key, V)> => Vec<V>, values;
}

#[inline]
fn one_value<K, V>(name: &'static str) -> impl Fn(Option<(K, V)>) -> Result<V, BoxError> {
    move |best| required(name, "reduce(..)")(best.map(|(_, value)| value))
}

fn values<K, V>(pairs: Vec<(K, V)>) -> Result<Vec<V>, BoxError> {
    Ok(pairs.into_iter().map(|(_, value)| value).collect())
}
