//! The model's aggregators, which see all their values at once.

use std::collections::BTreeSet;

use rust_decimal::Decimal;

pub trait Aggregator<V> {
    type Output;

    fn of(&self, values: &[V]) -> Self::Output;
}

macro_rules! aggregators {
    ($($name:ident: |$values:ident: $value:ty| -> $output:ty $body:block)*) => {$(
        impl Aggregator<$value> for $name {
            type Output = $output;

            fn of(&self, $values: &[$value]) -> $output $body
        }
    )*};
}

pub struct Count;
pub struct Sum;
pub struct Mean;
pub struct Variance;
pub struct StdDev;
pub struct CountDistinct;
pub struct Median;
pub struct Quantiles(pub [f64; 2]);
pub struct Top(pub usize);
pub struct SkipNone<G>(pub G);

aggregators! {
    Count: |values: u64| -> u64 { values.len() as u64 }
    Sum: |values: u64| -> u64 { values.iter().sum() }
    Mean: |values: u64| -> f64 { Sum.of(values) as f64 / values.len() as f64 }
    Mean: |values: Decimal| -> Decimal {
        values.iter().sum::<Decimal>() / Decimal::from(values.len())
    }
    Variance: |values: u64| -> f64 {
        let mean = Mean.of(values);
        let squares: f64 = values.iter().map(|&value| (value as f64 - mean).powi(2)).sum();
        squares / values.len().saturating_sub(1) as f64
    }
    StdDev: |values: u64| -> f64 { Variance.of(values).sqrt() }
    CountDistinct: |values: u64| -> u64 { BTreeSet::from_iter(values).len() as u64 }
    Median: |values: u64| -> f64 { Quantiles([0.5; 2]).of(values)[0] }
}

impl Aggregator<u64> for Quantiles {
    type Output = Vec<f64>;

    fn of(&self, values: &[u64]) -> Vec<f64> {
        let mut sorted = values.to_vec();
        sorted.sort();
        let at = |rank: f64| {
            let place = rank * (sorted.len() - 1) as f64;
            let (below, above) = (sorted[place as usize], sorted[place.ceil() as usize]);
            below as f64 + (above - below) as f64 * place.fract()
        };
        self.0.map(at).to_vec()
    }
}

impl<V: Clone + Ord> Aggregator<V> for Top {
    type Output = Vec<V>;

    fn of(&self, values: &[V]) -> Vec<V> {
        let mut sorted = values.to_vec();
        sorted.sort();
        sorted.into_iter().rev().take(self.0).collect()
    }
}

impl<V: Clone, G: Aggregator<V>> Aggregator<Option<V>> for SkipNone<G> {
    type Output = Option<G::Output>;

    fn of(&self, values: &[Option<V>]) -> Self::Output {
        let present: Vec<V> = values.iter().flatten().cloned().collect();
        (!present.is_empty()).then(|| self.0.of(&present))
    }
}

impl<A: Clone, B: Clone, G: Aggregator<A>, H: Aggregator<B>> Aggregator<(A, B)> for (G, H) {
    type Output = (G::Output, H::Output);

    fn of(&self, values: &[(A, B)]) -> Self::Output {
        let (firsts, seconds): (Vec<A>, Vec<B>) = values.iter().cloned().unzip();
        (self.0.of(&firsts), self.1.of(&seconds))
    }
}
