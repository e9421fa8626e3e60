//! Collections that wait for a value, go round a loop, or are dealt out again.

use flume_runtime::pipeline;

use crate::{ample, check};

pipeline! {
    fn below_the_greatest(rows: u64) -> Vec<String> {
        let numbers = from_iter(0..rows).map(|n| (n, n.to_string()));
        let greatest = numbers.map_ref(|row| row.0).max();
        numbers.map(|(n, text)| format!("{text}-{}", greatest.unwrap() - n)).collect()
    }

    fn double_each_round(rows: u64, rounds: u32) -> u64 {
        let mut numbers = from_iter(0..rows);
        for _ in 0..rounds {
            numbers = numbers.flat_map(|n| [n, n + 1]);
        }
        numbers.sum()
    }

    fn deal(rows: u64) -> u64 {
        from_iter([rows]).flat_map(|rows| 0..rows).map(|_| 1_u64).reshuffle().sum()
    }
}

#[test]
fn a_stored_collection_keeps_its_order() {
    let expected = (0..30_000).map(|n| format!("{n}-{}", 29_999 - n)).collect();
    check(&expected, |options| below_the_greatest(30_000).run_with(options));
}

#[test]
fn a_loop_variable_can_outgrow_memory() {
    let expected = 64 * (999 * 500) + 1_000 * 6 * 32;
    check(&expected, |options| double_each_round(1_000, 6).run_with(options));
}

#[test]
fn a_few_equal_rows_are_spread_over_many_tasks() {
    check(&50_000, |options| deal(50_000).run_with(options));
    let report = deal(32).run_with(&ample()).unwrap().report;
    assert!(report.stages.iter().any(|stage| stage.tasks >= 8));
}
