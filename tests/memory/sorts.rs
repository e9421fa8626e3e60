//! Total orders.

use std::cmp::{Ordering, Reverse};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use chrono::{DateTime, NaiveDate, NaiveDateTime};
use fastrand::Rng;
use flume_runtime::__private::Choice;
use flume_runtime::{Options, pipeline};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{ample, assert_decided, check, scramble, sorted, tiny};

/// Has an order that a sort cannot see into.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Own(u8);

type Mixed = (Option<i8>, Reverse<String>, Vec<bool>, Reverse<(char, Own)>, i64);
type Typed = (String, Decimal, Reverse<NaiveDate>, NaiveDateTime);

/// Often equal, often the start of one another, and on both sides of the longest key.
fn awkward_text(random: &mut Rng) -> String {
    let start = "x".repeat([0, 0, 60, 65, 78][random.usize(..5)]);
    let end = (0..random.usize(..3)).map(|_| ['\0', 'x', '\u{7f}', char::MAX][random.usize(..4)]);
    start + &end.collect::<String>()
}

fn mixed(random: &mut Rng) -> Mixed {
    (
        random.bool().then(|| [i8::MIN, -1, 0, i8::MAX][random.usize(..4)]),
        Reverse(awkward_text(random)),
        (0..random.usize(..2)).map(|_| random.bool()).collect(),
        Reverse((['a', '\u{e9}'][random.usize(..2)], Own(random.u8(..3)))),
        random.i64(..),
    )
}

fn typed(random: &mut Rng) -> Typed {
    let digits = [0, 1, 10, 15, 999, (1 << 96) - 1][random.usize(..6)] * random.i128(-1..=1);
    let moment = DateTime::from_timestamp(random.i64(-2..2) * 86_399, random.u32(..2)).unwrap();
    (
        "x".repeat([0, 66, 70][random.usize(..3)]),
        Decimal::from_i128_with_scale(digits, [0, 1, 28][random.usize(..3)]),
        Reverse(NaiveDate::from_ymd_opt(1969 + random.i32(0..2), 12, 31).unwrap()),
        moment.naive_utc(),
    )
}

fn every_way() -> [Options; 4] {
    let divided = ample().force(Choice::SplitPartition, true);
    [ample(), tiny(), divided.clone(), divided.force(Choice::SortByKeyBytes, false)]
}

fn text(n: u64) -> String {
    format!("{:x}", scramble(n) >> (n % 60))
}

pipeline! {
    fn sort_texts(rows: u64) -> Vec<String> {
        from_iter(0..rows).map(text).sort().collect()
    }

    fn descending(rows: u64, keys: u64) -> Vec<u64> {
        from_iter(0..rows).map(|n| scramble(n) % keys).sort_by(|a, b| b.cmp(a)).collect()
    }

    fn by_themselves(a: &[Mixed], b: &[Typed], c: &[f64]) -> (Vec<Mixed>, Vec<Typed>, Vec<u64>) {
        let (a, b) = (from_iter(a.to_vec()).sort().collect(), from_iter(b.to_vec()).sort().collect());
        let c = from_iter(c.to_vec()).sort().map(f64::to_bits).collect();
        (a, b, c)
    }

    /// The rows have another reader that takes them, so their keys come from their bytes.
    fn borrowed_and_shared(rows: u64) -> (Vec<(String, u64)>, u64) {
        let texts = from_iter(0..rows).map(|n| (text(n), n));
        let pairs = texts.map_ref(|(text, n)| (text.as_str(), *n));
        let ordered = pairs.sort_by_key(|(text, n)| (text.len(), Reverse(*n))).collect();
        let sum = pairs.map(|(_, n)| n).sum();
        (ordered, sum)
    }

    fn counting_key_calls(rows: u64, calls: &AtomicU64) -> Vec<u64> {
        let key = |n: &u64| {
            calls.fetch_add(1, Relaxed);
            *n
        };
        from_iter(0..rows).map(scramble).sort_by_key(&key).collect()
    }

    fn never_equal(rows: u64) -> Vec<u64> {
        let order = |a: &u64, b: &u64| if a < b { Ordering::Less } else { Ordering::Greater };
        from_iter(0..rows).map(|n| u64::from(n > 9)).sort_by(|a, b| order(a, b)).collect()
    }
}

#[test]
fn ranges_larger_than_memory_are_divided() {
    let report =
        check(&sorted((0..50_000).map(text)), |options| sort_texts(50_000).run_with(options));
    assert_decided(&report, "sorted ranges");
}

#[test]
fn few_distinct_rows_are_all_kept() {
    for keys in [1, 3] {
        let expected = sorted((0..30_000).map(|n| scramble(n) % keys)).into_iter().rev().collect();
        check(&expected, |options| descending(30_000, keys).run_with(options));
    }
}

#[test]
fn short_inputs_are_sorted() {
    for rows in [0, 1, 2, 9, 100] {
        let outcome = sort_texts(rows).run_with(&ample()).unwrap();
        assert_eq!(outcome.value, sorted((0..rows).map(text)));
    }
}

#[test]
fn keys_as_bytes_order_every_kind_of_value_as_its_own_comparison_does() {
    let random = &mut Rng::with_seed(1);
    let mixed: Vec<_> = (0..3_000).map(|_| mixed(random)).collect();
    let typed: Vec<_> = (0..2_000).map(|_| typed(random)).collect();
    let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::MIN, f64::MIN_POSITIVE];
    let floats = Vec::from_iter((0..500).map(|_| f64::from_bits(random.u64(..))).chain(special));
    // Every NaN is the greatest, and they tie.
    let unsigned_nan = |float: f64| if float.is_nan() { f64::NAN } else { float };
    let mut in_order = Vec::from_iter(floats.iter().copied().map(unsigned_nan));
    in_order.sort_by(f64::total_cmp);
    let in_order = in_order.into_iter().map(f64::to_bits).collect();
    let expected = (sorted(mixed.clone()), sorted(typed.clone()), in_order);
    for options in every_way() {
        let mut found = by_themselves(&mixed, &typed, &floats).run_with(&options).unwrap().value;
        found.2.iter_mut().for_each(|bits| *bits = unsigned_nan(f64::from_bits(*bits)).to_bits());
        assert!(found == expected);
    }
}

#[test]
fn rows_that_another_operator_takes_are_sorted_too() {
    let mut expected: Vec<_> = (0..2_000).map(|n| (text(n), n)).collect();
    expected.sort_by_key(|(text, n)| (text.len(), Reverse(*n)));
    for options in every_way() {
        let (ordered, sum) = borrowed_and_shared(2_000).run_with(&options).unwrap().value;
        assert!(ordered == expected && sum == 1_999_000);
    }
}

#[test]
fn a_key_is_worked_out_once_for_each_row() {
    let calls = |options: Options| {
        let calls = AtomicU64::new(0);
        let outcome = counting_key_calls(5_000, &calls).run_with(&options).unwrap();
        assert!(outcome.value == sorted((0..5_000).map(scramble)));
        calls.into_inner()
    };
    assert_eq!(calls(ample()), 5_000);
    assert!(calls(ample().force(Choice::SortByKeyBytes, false)) > 100_000);
}

#[test]
fn a_comparison_that_never_says_equal_still_ends() {
    let ordered = never_equal(10_000).run_with(&tiny()).unwrap().value;
    assert!(ordered.len() == 10_000 && ordered.is_sorted());
}
