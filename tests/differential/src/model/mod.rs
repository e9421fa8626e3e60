//! The language's operators, run at once and in order on one thread. It shares no code with Flume,
//! and Rust itself gives the meaning of variables, loops and branches.

pub mod agg;
mod files;
mod keyed;

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::fs;
use std::path::PathBuf;

pub use files::{Row, read_csv, read_jsonl, read_parquet};

/// The elements are leaked, so that a collection is `Copy` and anything may borrow from it.
pub struct PCollection<T: 'static>(&'static [T]);
pub type PTable<K, V> = PCollection<(K, V)>;
type Emit<'a, T> = &'a mut dyn FnMut(T);

impl<T> Copy for PCollection<T> {}

impl<T> Clone for PCollection<T> {
    fn clone(&self) -> Self {
        *self
    }
}

pub fn from_iter<T>(items: impl IntoIterator<Item = T>) -> PCollection<T> {
    PCollection(Vec::from_iter(items).leak())
}

pub fn read_lines(path: PathBuf) -> PCollection<&'static str> {
    from_iter(fs::read_to_string(path).expect("the input exists").leak().lines())
}

pub fn flatten<T: Clone, const N: usize>(parts: [PCollection<T>; N]) -> PCollection<T> {
    from_iter(parts.map(|part| part.0).concat())
}

impl<T: Clone> PCollection<T> {
    /// Dynamic, so that each of the programs' closures costs the compiler little.
    fn each<U>(self, step: &mut dyn FnMut(&'static T, &mut Vec<U>)) -> PCollection<U> {
        let mut output = Vec::new();
        self.0.iter().for_each(|x| step(x, &mut output));
        from_iter(output)
    }

    pub fn map<U>(self, f: impl Fn(T) -> U) -> PCollection<U> {
        self.each(&mut |x, output| output.push(f(x.clone())))
    }

    pub fn map_ref<U>(self, f: impl Fn(&'static T) -> U) -> PCollection<U> {
        self.each(&mut |x, output| output.push(f(x)))
    }

    pub fn flat_map<I: IntoIterator>(self, f: impl Fn(T) -> I) -> PCollection<I::Item> {
        self.each(&mut |x, output| output.extend(f(x.clone())))
    }

    pub fn flat_map_ref<I: IntoIterator>(
        self,
        f: impl Fn(&'static T) -> I,
    ) -> PCollection<I::Item> {
        self.each(&mut |x, output| output.extend(f(x)))
    }

    pub fn filter_map<U>(self, f: impl Fn(T) -> Option<U>) -> PCollection<U> {
        self.flat_map(f)
    }

    pub fn try_map<U, E: Debug>(self, f: impl Fn(T) -> Result<U, E>) -> PCollection<U> {
        self.map(|x| f(x).expect("no program fails"))
    }

    pub fn try_flat_map<I: IntoIterator>(
        self,
        f: impl Fn(T) -> Result<I, Box<dyn std::error::Error>>,
    ) -> PCollection<I::Item> {
        self.flat_map(|x| f(x).expect("no program fails"))
    }

    /// Programs must not depend on how many states there are, so each element gets its own.
    pub fn map_init<S, U>(
        self,
        init: impl Fn() -> S,
        f: impl Fn(&mut S, T) -> U,
    ) -> PCollection<U> {
        self.map(|x| f(&mut init(), x))
    }

    pub fn try_map_init<S, U, E: Debug, F: Debug>(
        self,
        init: impl Fn() -> Result<S, E>,
        f: impl Fn(&mut S, T) -> Result<U, F>,
    ) -> PCollection<U> {
        self.try_map(|x| f(&mut init().expect("no program fails"), x))
    }

    /// Programs must not depend on where chunks end.
    pub fn chunks(self, n: usize) -> PCollection<Vec<T>> {
        from_iter(self.0.chunks(n).map(<[T]>::to_vec))
    }

    pub fn enumerate(self) -> PTable<u64, T> {
        from_iter((0..).zip(self.collect()))
    }

    pub fn filter(self, keep: impl Fn(&T) -> bool) -> Self {
        self.flat_map_ref(|x| keep(x).then(|| x.clone()))
    }

    pub fn inspect(self, f: impl Fn(&T)) -> Self {
        self.0.iter().for_each(f);
        self
    }

    pub fn size_ratio(self, _: f64) -> Self {
        self
    }

    pub fn reshuffle(self) -> Self {
        self
    }

    /// Programs must not depend on the order.
    pub fn shuffle(self, _seed: u64) -> Self {
        self
    }

    pub fn show(self, _: usize) {}

    pub fn key_by<K>(self, key: impl Fn(&T) -> K) -> PTable<K, T> {
        self.map(|x| (key(&x), x))
    }

    pub fn partition(self, test: impl Fn(&T) -> bool) -> (Self, Self) {
        (self.filter(&test), self.filter(|x| !test(x)))
    }

    pub fn parallel_do<A>(self, f: impl Fn(T, Emit<A>)) -> PCollection<A> {
        self.each(&mut |x, output| f(x.clone(), &mut |a| output.push(a)))
    }

    pub fn parallel_do_2<A, B>(
        self,
        f: impl Fn(T, Emit<A>, Emit<B>),
    ) -> (PCollection<A>, PCollection<B>) {
        let (a, b, _) = self.parallel_do_3(|x, a, b, _: Emit<()>| f(x, a, b));
        (a, b)
    }

    pub fn parallel_do_3<A, B, C>(
        self,
        f: impl Fn(T, Emit<A>, Emit<B>, Emit<C>),
    ) -> (PCollection<A>, PCollection<B>, PCollection<C>) {
        let (mut b, mut c) = (Vec::new(), Vec::new());
        let a = self.each(&mut |x, a| {
            f(x.clone(), &mut |x| a.push(x), &mut |x| b.push(x), &mut |x| c.push(x));
        });
        (a, from_iter(b), from_iter(c))
    }

    fn sorted(self, compare: &dyn Fn(&T, &T) -> Ordering) -> Self {
        let mut elements = self.collect();
        elements.sort_by(compare);
        from_iter(elements)
    }

    pub fn sort_by(self, compare: impl Fn(&T, &T) -> Ordering) -> Self {
        self.sorted(&compare)
    }

    pub fn sort_by_key<K: Ord>(self, key: impl Fn(&T) -> K) -> Self {
        self.sort_by(|a, b| key(a).cmp(&key(b)))
    }

    pub fn top_by_key<K: Ord>(self, n: usize, key: impl Fn(&T) -> K) -> Vec<T> {
        self.sort_by(|a, b| key(b).cmp(&key(a))).take(n).collect()
    }

    pub fn distinct_by_key(self, key: impl Fn(&T) -> u64) -> Self {
        let mut seen = BTreeSet::new();
        self.each(&mut |x, output| output.extend(seen.insert(key(x)).then(|| x.clone())))
    }

    pub fn take(self, n: usize) -> Self {
        Self(&self.0[..n.min(self.0.len())])
    }

    /// Programs must not depend on which elements are chosen.
    pub fn sample(self, fraction: f64, _seed: u64) -> Self {
        self.take((self.0.len() as f64 * fraction) as usize)
    }

    pub fn random_split(self, fraction: f64, seed: u64) -> (Self, Self) {
        let kept = self.sample(fraction, seed);
        (kept, Self(&self.0[kept.0.len()..]))
    }

    #[expect(clippy::len_without_is_empty, reason = "the language has no `is_empty`")]
    pub fn len(self) -> u64 {
        self.0.len() as u64
    }

    pub fn collect(self) -> Vec<T> {
        self.0.to_vec()
    }

    pub fn aggregate<G: agg::Aggregator<T>>(self, aggregator: G) -> G::Output {
        aggregator.of(self.0)
    }

    pub fn reduce(self, f: impl Fn(T, T) -> T) -> Option<T> {
        self.0.iter().cloned().reduce(f)
    }
}

impl<T: Clone + Ord> PCollection<T> {
    pub fn sort(self) -> Self {
        self.sort_by(T::cmp)
    }

    pub fn top(self, n: usize) -> Vec<T> {
        self.top_by_key(n, T::clone)
    }

    pub fn min(self) -> Option<T> {
        self.reduce(T::min)
    }

    pub fn max(self) -> Option<T> {
        self.reduce(T::max)
    }

    pub fn collect_set(self) -> BTreeSet<T> {
        self.0.iter().cloned().collect()
    }

    pub fn distinct(self) -> Self {
        from_iter(self.collect_set())
    }

    pub fn count(self) -> PTable<T, u64> {
        self.map(|x| (x, 1)).reduce_by_key(|a, b| a + b)
    }
}

impl<T: Clone + Display> PCollection<T> {
    pub fn owned(self) -> PCollection<String> {
        self.map(|x| x.to_string())
    }

    pub fn write_lines(self, path: String) {
        let text = self.map(|x| format!("{x}\n")).collect().concat();
        fs::write(path, text).expect("the folder exists");
    }
}

impl PCollection<u64> {
    pub fn sum(self) -> u64 {
        self.aggregate(agg::Sum)
    }
}

impl<A: Clone, B: Clone> PCollection<Result<A, B>> {
    pub fn split_results(self) -> (PCollection<A>, PCollection<B>) {
        (self.filter_map(Result::ok), self.filter_map(Result::err))
    }
}
