//! The model's operators on tables.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::{PCollection, PTable, agg, from_iter};

type Values<V> = std::vec::IntoIter<V>;

impl<K: Clone, V: Clone> PTable<K, V> {
    pub fn keys(self) -> PCollection<K> {
        self.map(|(key, _)| key)
    }

    pub fn values(self) -> PCollection<V> {
        self.map(|(_, value)| value)
    }

    pub fn map_values<U>(self, f: impl Fn(V) -> U) -> PTable<K, U> {
        self.map(|(key, value)| (key, f(value)))
    }
}

impl<K: Clone + Ord, V: Clone> PTable<K, V> {
    pub fn owned_keys(self) -> PTable<String, V>
    where
        K: Display,
    {
        self.map(|(key, value)| (key.to_string(), value))
    }

    pub fn cogroup<W: Clone>(self, other: PTable<K, W>) -> PTable<K, (Values<V>, Values<W>)> {
        let mut groups = BTreeMap::<K, (Vec<V>, Vec<W>)>::new();
        for (key, value) in self.collect() {
            groups.entry(key).or_default().0.push(value);
        }
        for (key, value) in other.collect() {
            groups.entry(key).or_default().1.push(value);
        }
        from_iter(groups).map_values(|(left, right)| (left.into_iter(), right.into_iter()))
    }

    #[expect(clippy::type_complexity, reason = "it is the language's")]
    pub fn cogroup_3(self, b: Self, c: Self) -> PTable<K, (Values<V>, Values<V>, Values<V>)> {
        self.cogroup(b).cogroup(c).map_values(|(mut first_two, c)| {
            let (a, b) = first_two.next().unwrap_or_default();
            (a, b, c)
        })
    }

    pub fn group_by_key(self) -> PTable<K, Values<V>> {
        self.cogroup(self.take(0)).map_values(|(values, _)| values)
    }

    pub fn reduce_by_key(self, f: impl Fn(V, V) -> V) -> Self {
        self.group_by_key().combine_values(f)
    }

    pub fn full_join<W: Clone>(self, other: PTable<K, W>) -> PTable<K, (Option<V>, Option<W>)> {
        fn or_none<V>(values: Values<V>) -> Vec<Option<V>> {
            if values.len() == 0 { vec![None] } else { values.map(Some).collect() }
        }
        self.cogroup(other).parallel_do(|(key, (left, right)), emit| {
            for a in or_none(left) {
                for b in or_none(right.clone()) {
                    emit((key.clone(), (a.clone(), b)));
                }
            }
        })
    }

    pub fn left_join<W: Clone>(self, other: PTable<K, W>) -> PTable<K, (V, Option<W>)> {
        self.full_join(other).filter_map(|(key, (a, b))| Some((key, (a?, b))))
    }

    pub fn join<W: Clone>(self, other: PTable<K, W>) -> PTable<K, (V, W)> {
        self.full_join(other).filter_map(|(key, (a, b))| Some((key, (a?, b?))))
    }

    pub fn semi_join(self, keys: PCollection<K>) -> Self {
        let keys = keys.collect_set();
        self.filter(|(key, _)| keys.contains(key))
    }

    pub fn anti_join(self, keys: PCollection<K>) -> Self {
        let keys = keys.collect_set();
        self.filter(|(key, _)| !keys.contains(key))
    }
}

impl<K: Clone, V: Clone> PTable<K, Values<V>> {
    pub fn combine_values(self, f: impl Fn(V, V) -> V) -> PTable<K, V> {
        self.map_values(|values| values.reduce(&f).expect("no group is empty"))
    }

    pub fn aggregate_values<G: agg::Aggregator<V>>(self, aggregator: G) -> PTable<K, G::Output> {
        self.map_values(|values| aggregator.of(values.as_slice()))
    }

    pub fn sort_values(self) -> Self
    where
        V: Ord,
    {
        self.map_values(|values| from_iter(values).sort().collect().into_iter())
    }
}
