//! Total orders.

use flume_runtime::pipeline;

use crate::{ample, assert_decided, check, scramble, sorted};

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
}

#[test]
fn ranges_larger_than_memory_are_merged() {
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
