//! The budget counts bytes, so records that are each a large part of it stay within it.

use std::sync::LazyLock;

use flume_runtime::{Options, Outcome, Result, pipeline};

use crate::heap::{alone, measure};

const BUDGET: usize = 4 << 20;
const THREADS: usize = 2;
/// What a thread may hold beside the budget: a record as it is made, encoded, read and decoded.
const RECORDS_PER_THREAD: usize = 4;
const ROWS: u64 = 60;

/// Letters that do not compress, since compressing is slow in a debug build.
static NOISE: LazyLock<String> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(|| random.alphanumeric()).take(BUDGET / 16).collect()
});

/// The numbers below `ROWS` in another order, each with `size` bytes of text.
fn row(n: u64, size: usize) -> (u64, String) {
    (n * 77 % ROWS, NOISE[..size].to_owned())
}

pipeline! {
    fn sort(size: usize) -> Vec<u64> {
        from_iter(0..ROWS).map(|n| row(n, size)).sort().keys().collect()
    }

    fn sort_by(size: usize) -> Vec<u64> {
        from_iter(0..ROWS).map(|n| row(n, size)).sort_by(|a, b| a.0.cmp(&b.0)).keys().collect()
    }

    fn sort_values(size: usize) -> Vec<u64> {
        let groups = from_iter(0..ROWS).map(|n| ((), row(n, size))).group_by_key().sort_values();
        groups.flat_map(|(_, rows)| rows.map(|row| row.0)).collect()
    }

    fn distinct_by_key(size: usize) -> Vec<u64> {
        from_iter(0..2 * ROWS).map(|n| row(n, size)).distinct_by_key(|row| row.0).keys().sort().collect()
    }

    fn reduce_by_key(size: usize) -> Vec<u64> {
        from_iter(0..2 * ROWS).map(|n| row(n, size)).reduce_by_key(|a, _| a).keys().sort().collect()
    }

    fn join(size: usize) -> Vec<u64> {
        let rows = from_iter(0..ROWS).map(|n| row(n, size));
        rows.join(from_iter(0..ROWS).map(|n| row(n, size))).keys().sort().collect()
    }

    fn reshuffle(size: usize) -> Vec<u64> {
        from_iter(0..ROWS).map(|n| row(n, size)).reshuffle().keys().sort().collect()
    }
}

fn keeps_to_the_budget(run: fn(usize, &Options) -> Result<Outcome<Vec<u64>>>) {
    alone(|| {
        let options = Options::new().memory(BUDGET as u64).threads(THREADS);
        for size in [NOISE.len() / 4, NOISE.len()] {
            let (outcome, usage) = measure(|| run(size, &options).unwrap());
            assert_eq!(outcome.value, Vec::from_iter(0..ROWS));
            let limit = BUDGET * 3 / 2 + THREADS * RECORDS_PER_THREAD * size;
            assert!(usage.peak <= limit, "{} bytes for records of {size}", usage.peak);
        }
    });
}

macro_rules! tests {
    ($($test:ident: $job:ident,)*) => {$(
        #[test]
        fn $test() {
            keeps_to_the_budget(|size, options| $job(size).run_with(options));
        }
    )*};
}

tests! {
    a_sort_keeps_to_the_budget: sort,
    a_sort_by_a_comparison_keeps_to_the_budget: sort_by,
    a_sorted_group_keeps_to_the_budget: sort_values,
    distinct_by_key_keeps_to_the_budget: distinct_by_key,
    a_combiner_keeps_to_the_budget: reduce_by_key,
    a_join_keeps_to_the_budget: join,
    a_reshuffle_keeps_to_the_budget: reshuffle,
}

#[test]
fn an_iterator_whose_items_suddenly_grow_keeps_to_the_budget() {
    const BUDGET: usize = 32_000_000;
    alone(|| {
        for threads in [1, 2, 64] {
            let items = (0..40_000).map(|n| "x".repeat(if n < 20_000 { 1 } else { 200_000 }));
            let job = pipeline! { from_iter(items).map(|item| item.len() as u64).sum() };
            let options = Options::new().memory(BUDGET as u64).threads(threads);
            let (outcome, usage) = measure(|| job.run_with(&options).unwrap());
            assert_eq!(outcome.value, 20_000 * 200_001);
            assert!(usage.peak <= BUDGET * 3 / 2, "{} bytes on {threads} threads", usage.peak);
        }
    });
}
