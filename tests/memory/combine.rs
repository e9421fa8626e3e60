//! Combiner tables, and the reducers that merge them.

use std::collections::BTreeMap;

use flume_runtime::__private::Choice;
use flume_runtime::agg::{Count, CountDistinct, Max, Sum, Top};
use flume_runtime::pipeline;

use crate::{ample, assert_decided, check, scramble, sorted};

/// From empty to far longer than a one-byte length can say.
fn word(n: u64) -> String {
    let id = scramble(n) % 9_000;
    let padding = if id.is_multiple_of(50) { id / 20 } else { id % 20 };
    if id == 1 { String::new() } else { format!("{id}{}", "\u{e9}".repeat(padding as usize)) }
}

/// Most are close together, with gaps between them, and a few are far from the rest.
fn id(n: u64) -> i64 {
    let near = 5_000_000_000 + (scramble(n) % 30_000 * 2).cast_signed();
    if n.is_multiple_of(200) { -near } else { near }
}

pipeline! {
    fn count_words(rows: u64) -> Vec<(String, u64)> {
        from_iter(0..rows).map(word).map_ref(|word| word.as_str()).count().sort().collect()
    }

    fn three_summaries(rows: u64, keys: u64) -> Vec<(u64, (u64, u64, Option<u64>))> {
        from_iter(0..rows)
            .map(|n| (n % keys, (n, (), n)))
            .group_by_key()
            .aggregate_values((Sum, Count, Max))
            .map_values(|(sum, count, max)| (sum, count, Option::from(max)))
            .sort()
            .collect()
    }

    fn greatest_of_each(rows: u64, keys: u64) -> Vec<(u64, Vec<u64>)> {
        from_iter(0..rows)
            .map(|n| (n % keys, scramble(n)))
            .group_by_key()
            .aggregate_values(Top(40))
            .sort()
            .collect()
    }

    fn sum_by_id(rows: u64) -> Vec<(i64, u64)> {
        from_iter(0..rows).map(|n| (id(n), n)).reduce_by_key(|a, b| a + b).sort().collect()
    }

    fn one_of_each(rows: u64, keys: u64) -> Vec<u64> {
        let rows = from_iter(0..rows).map(|n| (format!("key {}", n % keys), n));
        rows.distinct_by_key(|row| &row.0).map(|(_, n)| n % keys).sort().collect()
    }

    fn count_distinct(rows: u64) -> u64 {
        from_iter(0..rows).map(scramble).distinct().len()
    }
}

#[test]
fn keys_of_every_length_are_counted() {
    let mut expected = BTreeMap::new();
    (0..40_000).for_each(|n| *expected.entry(word(n)).or_insert(0) += 1);
    check(&sorted(expected), |options| count_words(40_000).run_with(options));
}

#[test]
fn a_partition_larger_than_memory_is_split() {
    let keys = 40_000;
    let expected = (0..keys).map(|key| (key, (2 * key + keys, 2, Some(key + keys)))).collect();
    let report = check(&expected, |options| three_summaries(2 * keys, keys).run_with(options));
    assert_decided(&report, "split partitions");
}

#[test]
fn accumulators_that_grow_on_the_heap_count_against_the_budget() {
    // The keys alone would fit, so only the vectors can make the table spill more than once.
    let (rows, keys) = (60_000, 200);
    let greatest = |key: u64| {
        let values = sorted((key..rows).step_by(keys as usize).map(scramble));
        (key, values.into_iter().rev().take(40).collect())
    };
    let expected = (0..keys).map(greatest).collect();
    let report = check(&expected, |options| greatest_of_each(rows, keys).run_with(options));
    assert!(report.bytes_shuffled() > rows * 8, "{}", report.bytes_shuffled());
}

#[test]
fn dense_ids_are_combined_without_hashing() {
    let (rows, mut expected) = (100_000, BTreeMap::new());
    (0..rows).for_each(|n| *expected.entry(id(n)).or_insert(0) += n);
    let outcome = sum_by_id(rows).run_with(&ample().threads(1)).unwrap();
    assert!(outcome.value == sorted(expected));
    assert_decided(&outcome.report, "dense numbers");
}

#[test]
fn a_table_that_would_hold_every_key_borrows_from_the_pool() {
    let key = |row| scramble(fastrand::Rng::with_seed(row).u64(..250_000));
    let job = pipeline! { from_iter(0..750_000).map(key).count().len() };
    let outcome = job.run_with(&ample().threads(1).memory("64MB")).unwrap();
    // A key and its count have 18 bytes.
    assert!(outcome.report.bytes_shuffled() < 19 * outcome.value, "{}", outcome.report);
}

#[test]
fn keys_in_runs_are_shipped_as_they_pass_and_still_combined() {
    let [early, kept] = [ample(), ample().force(Choice::ShipPassedKeys, false)].map(|options| {
        let job = pipeline! {
            let counts = from_iter(0..2).flat_map(|_| 0..400_000).map(|n| scramble(n / 4)).count();
            counts.filter(|(_, count)| *count == 8).len()
        };
        let outcome = job.run_with(&options.threads(1)).unwrap();
        assert_eq!(outcome.value, 100_000);
        outcome.report.bytes_shuffled()
    });
    // A table that was emptied has forgotten its keys when they come again.
    assert!((kept * 3 / 2..kept * 21 / 10).contains(&early), "{early} and {kept}");
}

#[test]
fn combining_stops_when_keys_do_not_repeat() {
    let outcome = count_distinct(100_000).run_with(&ample().threads(1)).unwrap();
    assert_eq!(outcome.value, 100_000);
    assert_decided(&outcome.report, "stopped combining");
}

#[test]
fn combining_stops_when_many_accumulators_keep_nearly_every_value() {
    for (values, stops) in [(u64::MAX, true), (2, false)] {
        let job = pipeline! {
            from_iter(0..60_000_u64)
                .map(|row| (row % 5_000, row / 5_000 % values))
                .group_by_key()
                .aggregate_values(CountDistinct)
                .values()
                .sum()
        };
        let outcome = job.run_with(&ample().threads(1)).unwrap();
        assert_eq!(outcome.value, 5_000 * values.min(12));
        assert_eq!(outcome.report.to_string().contains("values seldom repeat"), stops);
    }
}

#[test]
fn one_record_of_each_key_is_kept_when_the_keys_do_not_fit() {
    let report =
        check(&(0..20_000).collect(), |options| one_of_each(50_000, 20_000).run_with(options));
    assert_decided(&report, "split partitions");
}

#[test]
fn repeated_keys_are_dropped_before_their_shuffle() {
    let outcome = one_of_each(50_000, 10).run_with(&ample()).unwrap();
    assert_eq!(outcome.value, Vec::from_iter(0..10));
    assert!(outcome.report.bytes_shuffled() < 2_000, "{}", outcome.report);
}
