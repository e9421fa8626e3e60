//! Joins whose large side is streamed past the small one, and records that stay in their partition.

use std::sync::atomic::{AtomicU64, Ordering};

use flume_runtime::__private::Choice;
use flume_runtime::{ErrorKind, Options, Report, pipeline};

use crate::{ample, assert_decided, scramble, sorted};

const ROWS: u64 = 200_000;

/// One thread, so that the source that is written first is also read first.
fn in_turn() -> Options {
    Options::new().memory(4 << 20).threads(1)
}

fn has_decided(report: &Report, words: &str) -> bool {
    report.stages.iter().flat_map(|stage| &stage.decisions).any(|text| text.contains(words))
}

pipeline! {
    fn through_two_lookups(rows: u64) -> u64 {
        let regions = from_iter(0..10_u64).map(|region| (region, region + 1));
        let shops = from_iter(0..100_u64).map(|shop| (shop, shop % 10));
        let sales = from_iter(0..rows).map(|n| (n % 100, n));
        shops.join(sales).map(|(_, pair)| pair).join(regions).map(|(_, (n, factor))| n * factor).sum()
    }

    fn lone_rows_of_the_small_side(rows: u64) -> (Vec<u64>, Vec<u64>, u64) {
        let met = from_iter(0..50_u64).map(|key| (key, ())).semi_join(from_iter(0..rows).map(|n| n / 5_000));
        let unmet = from_iter(0..50_u64).map(|key| (key, ())).anti_join(from_iter(0..rows).map(|n| n / 5_000));
        let either = from_iter(30..50_u64).map(|key| (key, ())).full_join(from_iter(0..rows).map(|n| (n / 5_000, ())));
        let (met, unmet) = (met.keys().sort().collect(), unmet.keys().sort().collect());
        (met, unmet, either.len())
    }

    fn small_side_waits_for_a_value(rows: u64) -> u64 {
        let count = from_iter(0..10_u64).len();
        let small = from_iter(0..100_u64).filter(|key| *key < count).map(|key| (key, ()));
        small.join(from_iter(0..rows).map(|n| (n % 10, n))).len()
    }

    fn cogrouped(rows: u64) -> u64 {
        let small = from_iter(0..10_u64).map(|key| (key, ()));
        small.cogroup(from_iter(0..rows).map(|n| (n % 10, n))).map(|(_, (_, large))| large.len() as u64).sum()
    }

    fn first_few(rows: u64) -> u64 {
        let small = from_iter(0..10_u64).map(|key| (key, ()));
        small.join(from_iter(0..rows).map(|n| (n % 10, n))).take(7).len()
    }

    fn fails_after_the_join(rows: u64) -> u64 {
        let small = from_iter(0..10_u64).map(|key| (key, ()));
        let joined = small.join(from_iter(0..rows).map(|n| (n % 10, n)));
        joined.map(|(_, ((), n))| if n == rows - 9 { panic!("no good") } else { n }).sum()
    }

    fn closures_at_once(rows: u64, running: &AtomicU64, most: &AtomicU64) -> u64 {
        let busy = |n: u64| {
            most.fetch_max(running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            running.fetch_sub(1, Ordering::SeqCst);
            n
        };
        let small = from_iter(0..10_u64).map(|key| (key, ()));
        small.join(from_iter(0..rows).map(|n| (n % 10, busy(n)))).map(|(_, ((), n))| busy(n)).len()
    }

    fn totals_after_a_join(rows: u64, keys: u64) -> Vec<(u64, u64)> {
        let weights = from_iter(0..keys).map(|key| (key, 2_u64));
        let counts = from_iter(0..rows).map(|n| (scramble(n) % keys, 1_u64));
        weights.join(counts).map_values(|(weight, count)| weight * count).reduce_by_key(|a, b| a + b).collect()
    }
}

fn totals(rows: u64, keys: u64) -> Vec<(u64, u64)> {
    let mut totals = std::collections::BTreeMap::new();
    (0..rows).for_each(|n| *totals.entry(scramble(n) % keys).or_default() += 2);
    sorted(totals)
}

#[test]
fn a_large_side_passes_two_joins_without_being_stored() {
    let expected: u64 = (0..ROWS).map(|n| n * (n % 10 + 1)).sum();
    let run = |options: &Options| {
        let outcome = through_two_lookups(ROWS).run_with(options).unwrap();
        assert_eq!(outcome.value, expected);
        outcome.report
    };
    let (streamed, stored) = (run(&in_turn()), run(&in_turn().force(Choice::BroadcastJoin, false)));
    assert_decided(&streamed, "instead of storing it");
    assert!(streamed.bytes_spilled() == 0 && stored.bytes_spilled() > 0);
    assert!(streamed.bytes_shuffled() * 5 < stored.bytes_shuffled(), "{streamed}");
    let rows = |report: &Report| Vec::from_iter(report.operators.iter().map(|op| op.rows_out));
    assert_eq!(rows(&streamed), rows(&stored));
    run(&ample().threads(4).force(Choice::BroadcastJoin, true));
}

#[test]
fn the_small_side_learns_of_matches_that_were_stored_and_of_those_that_were_not() {
    let expected = ((0..40).collect(), (40..50).collect(), ROWS + 10);
    for options in [in_turn(), in_turn().threads(3).force(Choice::BroadcastJoin, true)] {
        let outcome = lone_rows_of_the_small_side(ROWS).run_with(&options).unwrap();
        assert_eq!(outcome.value, expected);
    }
    let report = lone_rows_of_the_small_side(ROWS).run_with(&in_turn()).unwrap().report;
    assert!(report.bytes_shuffled() < 3 * ROWS * 10 / 5, "{report}");
}

#[test]
fn a_cogroup_declines_to_be_streamed_to() {
    let outcome = cogrouped(ROWS).run_with(&in_turn().force(Choice::BroadcastJoin, true)).unwrap();
    assert_eq!(outcome.value, ROWS);
    assert!(!has_decided(&outcome.report, "instead of storing it"));
}

#[test]
fn a_streamed_join_may_end_early_or_fail() {
    let options = in_turn().force(Choice::BroadcastJoin, true);
    assert_eq!(first_few(ROWS).run_with(&options).unwrap().value, 7);
    let error = fails_after_the_join(ROWS).run_with(&options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert!(error.to_string().contains("no good"), "{error}");
}

#[test]
fn a_streamed_join_keeps_to_the_number_of_threads() {
    let (running, most) = (AtomicU64::new(0), AtomicU64::new(0));
    let outcome = closures_at_once(ROWS, &running, &most).run_with(&in_turn()).unwrap();
    assert_decided(&outcome.report, "instead of storing it");
    assert_eq!((outcome.value, most.into_inner()), (ROWS, 1));
}

#[test]
fn keys_that_stay_in_their_partition_are_combined_there_once() {
    let (rows, keys) = (120_000, 40_000);
    let run = |options: Options| {
        let options = options.force(Choice::BroadcastJoin, false);
        let outcome = totals_after_a_join(rows, keys).run_with(&options).unwrap();
        assert!(sorted(outcome.value) == totals(rows, keys));
        outcome.report
    };
    let staying = run(ample());
    assert_decided(&staying, "without routing them");
    assert!(!has_decided(&run(ample().force(Choice::StayInPartition, false)), "without routing"));
    // Each side's records have 18 bytes, and each key is written once more, in 19.
    let least = 18 * keys + 19 * totals(rows, keys).len() as u64;
    assert!((least..=least + 18 * rows).contains(&staying.bytes_shuffled()), "{staying}");
}

#[test]
fn the_rows_of_a_streamed_join_are_routed_although_the_plan_calls_them_partitioned() {
    let outcome = totals_after_a_join(ROWS, 300).run_with(&in_turn()).unwrap();
    assert_decided(&outcome.report, "had not partitioned");
    assert!(sorted(outcome.value) == totals(ROWS, 300));
}

#[test]
fn a_large_side_is_not_read_while_the_small_one_waits_for_a_value() {
    let outcome = small_side_waits_for_a_value(ROWS).run_with(&in_turn()).unwrap();
    assert_eq!(outcome.value, ROWS);
    assert!(outcome.report.bytes_shuffled() < 4 * ROWS, "{}", outcome.report);
}

#[test]
fn what_follows_a_streamed_join_runs_on_its_writers_thread_as_one_task() {
    fn thread() -> String {
        format!("{:?}", std::thread::current().id())
    }
    let job = pipeline! {
        let small = from_iter(0..10_u64).map(|key| (key, ()));
        let joined = small.join(from_iter(0..ROWS).map(|n| (n % 10, thread())));
        let strays = joined.filter(|(_, ((), writer))| *writer != thread()).len();
        (strays, joined.keys().chunks(50_000).map(|chunk| chunk.len()).collect())
    };
    let outcome = job.run_with(&in_turn().force(Choice::BroadcastJoin, true)).unwrap();
    assert_eq!(outcome.value, (0, vec![50_000; 4]));
}

#[test]
fn a_shared_index_finds_every_key_of_any_length_with_all_its_values() {
    let key = |n: u64| format!("{n}{}", "k".repeat((n % 300) as usize * usize::from(n % 50 == 1)));
    let values = |n: u64| if n.is_multiple_of(1_000) { 40 } else { 1 + n % 2 };
    let job = pipeline! {
        let small = from_iter(0..30_000).flat_map(|n| (0..values(n)).map(move |value| (key(n), (n, value))));
        let large = from_iter(0..120_000).map(|n| (key(n / 2), n / 2));
        small.join(large).filter(|(_, ((indexed, _), streamed))| indexed == streamed).len()
    };
    let outcome = job.run_with(&ample().force(Choice::BroadcastJoin, true)).unwrap();
    assert_eq!(outcome.value, 2 * (0..30_000).map(values).sum::<u64>());
    assert_decided(&outcome.report, "streamed the larger side");
}

#[test]
fn a_stored_block_takes_few_locks() {
    let job = pipeline! {
        from_iter(0..400_u64).flat_map(|n| (0..1_000).map(move |k| (n * 1_000 + k, [n; 12].to_vec()))).group_by_key().len()
    };
    let report = job.run_with(&ample()).unwrap().report;
    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    let (locks, blocks) =
        (json["stages"][0]["locks"].as_u64().unwrap(), report.bytes_shuffled() >> 15);
    assert!(blocks > 1_000 && (blocks..3 * blocks).contains(&locks), "{locks} for {blocks}");
}
