//! Jobs of several shapes, each planned with the pass and without it.

use std::path::Path;

use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

use crate::table::Tables;
use crate::{Expect, SEEDS, options, skipped};

#[derive(Clone, Serialize, Deserialize)]
struct Key {
    id: i64,
}

#[derive(Deserialize)]
struct Strict {
    id: i64,
    #[serde(rename = "maybe")]
    _maybe: i32,
}

pipeline! {
    fn up_to(path: &Path, limit: i64) -> PCollection<i64> {
        let twice = limit * 2;
        read_parquet::<Key>(path).filter(|row| row.id < twice && row.id <= limit).map(|row| row.id)
    }
}

/// A test for each job, whose parameters are a file and two ids.
macro_rules! jobs {
    ($([$path:ident, $low:ident, $high:ident] $expect:ident $test:ident { $($body:tt)* })*) => {$(
        #[test]
        #[allow(unused_variables)]
        fn $test() {
            pipeline! {
                fn pushed($path: &Path, $low: i64, $high: i64) -> Vec<i64> { $($body)* }

                #[plan(skip(push_filters))]
                fn plain($path: &Path, $low: i64, $high: i64) -> Vec<i64> { $($body)* }
            }
            let (tables, mut rows_skipped) = (Tables::new(), 0);
            for seed in 0..SEEDS {
                let [low, high] = tables.two_rows(seed).map(|row| row.id);
                let mut expected = plain(&tables.files[0], low, high).run_with(&options()).unwrap();
                expected.value.sort_unstable();
                assert_eq!(skipped(&expected.report).rows, 0);
                for file in &tables.files {
                    let mut found = pushed(file, low, high).run_with(&options()).unwrap();
                    found.value.sort_unstable();
                    assert_eq!(found.value, expected.value, "{file:?}, from {low} to {high}");
                    rows_skipped += skipped(&found.report).rows;
                }
            }
            assert_eq!(if rows_skipped > 0 { Expect::Skips } else { Expect::ReadsAll }, Expect::$expect);
        }
    )*};
}

jobs! {
    [path, low, high] Skips two_filters_keep_what_either_wants {
        let rows = read_parquet::<Key>(path);
        let early = rows.filter(|row| row.id < low).map(|row| row.id).sum();
        let late = rows.filter(|row| row.id > high).map(|row| row.id).sum();
        vec![early, late]
    }
    [path, low, high] ReadsAll a_consumer_with_no_filter_gets_every_row {
        let rows = read_parquet::<Key>(path);
        let (few, all) = (rows.filter(|row| row.id < low).len(), rows.len());
        vec![few as i64, all as i64]
    }
    [path, low, high] ReadsAll partition_needs_the_rows_that_fail {
        let (early, late) = read_parquet::<Key>(path).partition(|row| row.id < low);
        let (early, late) = (early.len(), late.len());
        vec![early as i64, late as i64]
    }
    [path, low, high] Skips filters_in_a_row_and_after_a_flatten {
        flatten([read_parquet::<Key>(path).filter(|row| row.id > low), read_parquet::<Key>(path)])
            .filter(|row| row.id < high)
            .map(|row| row.id)
            .collect()
    }
    [path, low, high] ReadsAll take_comes_before_the_filter {
        read_parquet::<Key>(path).take(100).filter(|row| row.id > low).map(|row| row.id).collect()
    }
    [path, low, high] ReadsAll an_earlier_closure_with_an_effect_sees_every_row {
        let seen = std::sync::atomic::AtomicI64::new(0);
        let kept = read_parquet::<Key>(path)
            .filter(|_| seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed) >= 0)
            .filter(|row| row.id < low)
            .len();
        vec![kept as i64, seen.load(std::sync::atomic::Ordering::Relaxed)]
    }
    [path, low, high] Skips a_sample_chooses_the_same_rows {
        read_parquet::<Key>(path).filter(|row| row.id > low).sample(0.3, 5).map(|row| row.id).collect()
    }
    [path, low, high] Skips a_constant_computed_from_the_same_source {
        let rows = read_parquet::<Key>(path);
        let last = rows.map(|row| row.id).max().unwrap() - low;
        rows.filter(|row| row.id > last).map(|row| row.id).collect()
    }
    [path, low, high] Skips a_variable_that_changes_before_and_after_the_filter {
        let mut limit = 0;
        let rows = read_parquet::<Key>(path);
        limit += high;
        let kept = rows.filter(|row| row.id < limit).map(|row| row.id);
        limit = low;
        kept.map(|id| id + limit).collect()
    }
    [path, low, high] Skips each_round_of_a_loop_has_its_own_constant {
        let rows = read_parquet::<Key>(path);
        let mut sums = Vec::new();
        for limit in [low, high] {
            sums.push(rows.filter(|row| row.id < limit).map(|row| row.id).sum());
        }
        sums
    }
    [path, low, high] ReadsAll a_filter_in_one_arm {
        let mut rows = read_parquet::<Key>(path);
        if low % 2 == 0 {
            let limit = high;
            rows = rows.filter(|row| row.id < limit);
        }
        rows.map(|row| row.id).collect()
    }
    [path, low, high] Skips a_record_with_its_file {
        read_parquet::<Key>(path).with_file().filter(|(_, row)| row.id < low).map(|(_, row)| row.id).collect()
    }
    [path, low, high] ReadsAll rejects_come_from_every_row {
        let (rows, rejects) = read_parquet::<Strict>(path).with_rejects();
        let (kept, rejected) = (rows.filter(|row| row.id < low).len(), rejects.len());
        vec![kept as i64, rejected as i64]
    }
    [path, low, high] ReadsAll a_constant_that_overflows_where_the_closure_never_looks {
        let most = i64::MAX;
        read_parquet::<Key>(path).filter(|row| row.id >= 0 || row.id < most + low).map(|row| row.id).collect()
    }
}

#[test]
fn a_transform_pushes_its_own_filters() {
    let tables = Tables::new();
    let path = tables.files[0].as_path();
    let job = pipeline! {
        use self::up_to;
        up_to(path, 2).collect()
    };
    assert!(job.plan().to_string().contains("pushed `row.id < twice && row.id <= limit`"));
    let outcome = job.run_with(&options()).unwrap();
    assert_eq!((outcome.value, skipped(&outcome.report).row_groups), (vec![0, 1, 2], 9));
}
