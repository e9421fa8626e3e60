//! What is sorted and ranked by: a key is computed once for each element, and NaN is the greatest.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use flume_runtime::__private::Choice;
use flume_runtime::agg::{self, ApproxQuantiles, Max, MaxBy, Min, MinBy, SkipNone, Top, TopBy};
use flume_runtime::{Options, pipeline};
use serde::{Deserialize, Serialize};

const COUNT: u64 = 6000;

/// One thread, several, and several with so little memory that everything is spilled.
fn settings() -> [Options; 3] {
    [Options::new().threads(1), Options::new().threads(4), Options::new().threads(3).memory("64KB")]
}

/// Gives each element a fixed key, but only the first time that it is asked.
struct Once(Vec<AtomicU64>);

impl Once {
    fn new() -> Self {
        Self((0..COUNT).map(|_| AtomicU64::new(0)).collect())
    }

    fn key(&self, n: u64) -> u64 {
        assert_eq!(
            self.0[n as usize].fetch_add(1, Relaxed),
            0,
            "the key of {n} was computed twice"
        );
        scrambled(n)
    }
}

fn scrambled(n: u64) -> u64 {
    n * 7919 % COUNT
}

/// The elements that are `rest` modulo `groups`, least key first.
fn ordered(groups: u64, rest: u64) -> Vec<u64> {
    let mut elements: Vec<_> = (0..COUNT).filter(|n| n % groups == rest).collect();
    elements.sort_by_key(|&n| scrambled(n));
    elements
}

fn greatest(groups: u64, rest: u64, count: usize) -> Vec<u64> {
    ordered(groups, rest).into_iter().rev().take(count).collect()
}

#[derive(PartialEq, PartialOrd, Serialize, Deserialize)]
struct Score(u64);

#[derive(PartialEq, PartialOrd)]
struct Unserializable(u64);

#[derive(PartialEq, PartialOrd)]
struct Borrowing<'a>(&'a str);

fn borrowing(text: &str) -> Borrowing<'_> {
    Borrowing(text)
}

#[test]
fn top_by_key_computes_each_key_once() {
    for options in settings() {
        let once = [(); 3].map(|()| Once::new());
        let job = pipeline! {
            let numbers = from_iter(0..COUNT);
            (
                numbers.top_by_key(50, |n| once[0].key(*n)),
                numbers.top_by_key(50, |n| Score(once[1].key(*n))),
                numbers.map(|n| (n, "same")).top_by_key(50, |(n, text)| (text.as_str(), once[2].key(*n))),
            )
        };
        let (plain, derived, borrowed) = job.run_with(&options).unwrap().value;
        let borrowed = borrowed.into_iter().map(|(n, _)| n).collect();
        assert_eq!([plain, derived, borrowed], [(); 3].map(|()| greatest(1, 0, 50)));
    }
}

#[test]
fn a_random_key_gives_a_fair_sample() {
    let job = pipeline! { from_iter(0..40_000).top_by_key(1000, |_| fastrand::u64(..)) };
    let early = job.run().unwrap().into_iter().filter(|&n| n < 10_000).count();
    // Ten standard deviations either way.
    assert!((113..388).contains(&early), "{early}");
}

#[test]
fn aggregators_keep_their_keys_across_a_shuffle() {
    for options in settings() {
        let once = [(); 4].map(|()| Once::new());
        let made_outside = MaxBy(|n: &u64| once[3].key(*n));
        let job = pipeline! {
            from_iter(0..COUNT)
                .map(|n| (n % 500, (n, Some(n), n, n)))
                .group_by_key()
                .aggregate_values((
                    MinBy(|n| once[0].key(*n)),
                    SkipNone(MaxBy(|n| Score(once[1].key(*n)))),
                    TopBy(3, |n| (1, once[2].key(*n))),
                    made_outside,
                ))
                .collect_map()
        };
        let summary = |rest| {
            let top = greatest(500, rest, 3);
            (rest, (ordered(500, rest)[0], Some(top[0]), top.clone(), top[0]))
        };
        assert_eq!(job.run_with(&options).unwrap().value, (0..500).map(summary).collect());
    }
}

#[test]
fn sorts_compute_each_key_once_also_on_disk() {
    #[derive(Serialize, Deserialize)]
    struct Record(u64);
    for options in settings() {
        let once = [(); 4].map(|()| Once::new());
        let job = pipeline! {
            let groups = from_iter(0..COUNT).map(|n| (n % 2, n)).group_by_key();
            let sorted = groups.sort_values_by_key(|n| format!("{:9}", once[0].key(*n)));
            (
                sorted.map_values(|values| values.collect::<Vec<_>>()).collect_map(),
                from_iter(0..COUNT).map(Record).sort_by_key(|r| once[1].key(r.0)).map(|r| r.0).collect(),
                from_iter(0..COUNT).distinct_by_key(|n| once[2].key(*n) % 9).len(),
                from_iter(0..COUNT).key_by(|n| once[3].key(*n) % 9).group_by_key().len(),
            )
        };
        let groups = HashMap::from([0, 1].map(|rest| (rest, ordered(2, rest))));
        assert_eq!(job.run_with(&options).unwrap().value, (groups, ordered(1, 0), 9, 9));
    }
}

#[test]
fn a_key_need_not_serialize_and_may_borrow() {
    let start = Instant::now();
    for options in settings() {
        let once = Once::new();
        let job = pipeline! {
            let texts = from_iter(0..COUNT).map(|n| format!("{:4}", scrambled(n)));
            let numbers = from_iter(0..COUNT);
            let groups = texts.map(|text| ((), text)).group_by_key();
            let sorted = groups.sort_values_by_key(|text| Reverse(borrowing(text)));
            let pairs = numbers.map(|n| (n % 500, n)).group_by_key();
            let best = pairs.aggregate_values(MaxBy(|n| (start, Unserializable(scrambled(*n)))));
            (
                texts.top_by_key(1, |text| borrowing(text)),
                sorted.flat_map(|(_, texts)| texts.take(1)).collect(),
                best.collect_map(),
                numbers.aggregate(TopBy(5, |n| Unserializable(once.key(*n)))),
            )
        };
        let (top, first, best, five) = job.run_with(&options).unwrap().value;
        assert_eq!([top, first], [["5999"], ["5999"]]);
        assert_eq!(best, (0..500).map(|rest| (rest, greatest(500, rest, 1)[0])).collect());
        assert_eq!(five, greatest(1, 0, 5));
    }
}

#[test]
fn a_key_that_cannot_be_kept_is_refused_if_it_varies() {
    let calls = AtomicU64::new(0);
    let next = || Unserializable(calls.fetch_add(1, Relaxed));
    let groups = || (0..COUNT).map(|n| (n % 500, n));
    let spilling = Options::new().threads(3).memory("64KB");
    for outcome in [
        pipeline! { from_iter(0..9).top_by_key(3, |_| next()) }.run().map(drop),
        pipeline! { from_iter(0..9).sort_by_key(|_| next()).collect() }.run().map(drop),
        pipeline! { from_iter(groups()).group_by_key().sort_values_by_key(|_| next()).len() }
            .run()
            .map(drop),
        pipeline! { from_iter(groups()).group_by_key().aggregate_values(MaxBy(|_| next())).len() }
            .run_with(&spilling)
            .map(drop),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains("two different keys") && message.contains("`map`"), "{message}");
    }
}

#[test]
fn an_aggregator_of_the_users_own_may_have_one_of_our_names() {
    struct Max;
    impl agg::Aggregator<u64> for Max {
        type Accumulator = ();
        type Output = &'static str;
        fn create(&self) {}
        fn add(&self, (): &mut (), _: u64) {}
        fn merge(&self, (): &mut (), (): ()) {}
        fn finish(&self, (): ()) -> &'static str {
            "mine"
        }
    }
    assert_eq!(pipeline! { from_iter(0..COUNT).aggregate(Max) }.run().unwrap(), "mine");
}

#[test]
fn every_nan_is_the_greatest() {
    for nan in [f64::NAN, -f64::NAN, std::hint::black_box(0.0) / 0.0] {
        for by_bytes in [true, false] {
            let job = pipeline! {
                let numbers = from_iter([1.0, nan, -1.0, f64::INFINITY]);
                let singles = numbers.map(|x| Some(x as f32));
                let groups = numbers.map(|x| ((), x)).group_by_key().sort_values();
                (
                    (numbers.min(), numbers.max(), numbers.top(2), numbers.top_by_key(1, |x| (0, *x))),
                    numbers.map(|x| (x, x, x)).aggregate((Min, Max, ApproxQuantiles([0.0, 0.34, 0.67, 1.0]))),
                    (numbers.sort().collect(), singles.sort().collect()),
                    groups.flat_map(|(_, values)| values).collect(),
                )
            };
            let value = job
                .run_with(&Options::new().force(Choice::SortByKeyBytes, by_bytes))
                .unwrap()
                .value;
            assert_eq!(
                format!("{value:?}"),
                "((Some(-1.0), Some(NaN), [NaN, inf], [NaN]), (-1.0, NaN, [-1.0, 1.0, inf, NaN]), \
                 ([-1.0, 1.0, inf, NaN], [Some(-1.0), Some(1.0), Some(inf), Some(NaN)]), [-1.0, 1.0, inf, NaN])"
            );
        }
    }
}

#[test]
fn nans_tie_with_each_other_inside_tuples() {
    let nan = f64::NAN;
    let pairs =
        [(1.0, Some(nan)), (nan, Some(1.0)), (-nan, Some(2.0)), (2.0, None), (1.0, Some(0.0))];
    let job = pipeline! {
        let pairs = from_iter(pairs);
        (pairs.sort().collect(), pairs.map(|p| (p, p, p)).aggregate((Top(9), Max, MaxBy(|p| *p))))
    };
    let (sorted, (mut top, max, max_by)) = job.run().unwrap();
    top.reverse();
    let expected =
        "[(1.0, Some(0.0)), (1.0, Some(NaN)), (2.0, None), (NaN, Some(1.0)), (NaN, Some(2.0))]";
    assert_eq!([format!("{sorted:?}"), format!("{top:?}")], [expected; 2]);
    assert_eq!([max.1, max_by.1], [Some(2.0); 2]);
}
