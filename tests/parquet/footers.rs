//! Footers: statistics are in an order that every reader knows, and skipping by them is right.

use flume_runtime::{Options, pipeline};
use parquet::basic::ColumnOrder;
use parquet::file::statistics::Statistics;
use serde::Deserialize;

use crate::folder::Folder;
use crate::foreign::{self, properties};

#[test]
fn every_column_is_in_type_order_however_its_file_is_finished() {
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    // No row group, one, several that are kept, and small ones that are joined.
    for (rows, memory, shards) in [(0, 64, 1), (3, 64, 1), (250_000, 256, 1), (900, 64, 2)] {
        let path = if shards == 1 { path.clone() } else { folder.path("parts/") };
        let rows =
            (0..rows).map(|n| (f64::from(n), vec![n as f32], chrono::NaiveDateTime::default()));
        let options = Options::new().threads(2).memory(memory << 20);
        let files = if shards == 1 {
            let job = pipeline! {
                from_iter(rows).write_parquet(&path).column_type("column2", "timestamp_int96");
            };
            job.run_with(&options).unwrap();
            vec![path]
        } else {
            pipeline! { from_iter(rows).write_parquet(&path).shards(shards); }
                .run_with(&options)
                .unwrap();
            let files = std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
            files
                .map(|file| file.display().to_string())
                .filter(|file| file.ends_with(".parquet"))
                .collect()
        };
        assert_eq!(files.len() as u64, shards as u64);
        for file in files {
            let orders = foreign::footer(&file).file_metadata().column_orders().unwrap().clone();
            assert!(
                matches!(
                    orders[..],
                    [
                        ColumnOrder::TYPE_DEFINED_ORDER(_),
                        ColumnOrder::TYPE_DEFINED_ORDER(_),
                        ColumnOrder::TYPE_DEFINED_ORDER(_)
                    ]
                ),
                "{orders:?}"
            );
        }
    }
}

#[test]
fn a_footer_lists_any_number_of_row_groups() {
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    let rows = || (0..300).map(|n| format!("{n:20000}"));
    let job = pipeline! { from_iter(rows()).write_parquet(&path); };
    job.run_with(&Options::new().threads(1).memory("1MB")).unwrap();
    let footer = foreign::footer(&path);
    assert!(footer.num_row_groups() > 15 && footer.file_metadata().num_rows() == 300);
    assert!(
        pipeline! { read_parquet::<String>(&path).collect() }.run().unwrap().into_iter().eq(rows())
    );
}

#[test]
fn a_limit_of_zero_takes_in_both_zeros_and_nan_leaves_no_limits() {
    let folder = Folder::new();
    for (values, expected) in [
        ([0.0, 1.0], "Some(-0.0) Some(1.0)"),
        ([-1.0, -0.0], "Some(-1.0) Some(0.0)"),
        ([0.0, 0.0], "Some(-0.0) Some(0.0)"),
        ([1.0, f64::NAN], "None None"),
        ([-f64::NAN, 1.0], "None None"),
    ] {
        let path = file_of!(folder, values.map(|value| (value, value as f32))).unwrap();
        for chunk in foreign::footer(&path).row_group(0).columns() {
            let limits = match chunk.statistics().unwrap() {
                Statistics::Double(of) => format!("{:?} {:?}", of.min_opt(), of.max_opt()),
                Statistics::Float(of) => format!("{:?} {:?}", of.min_opt(), of.max_opt()),
                other => panic!("{other}"),
            };
            assert_eq!(limits, expected);
        }
    }
}

/// The library's own writer uses the IEEE order, as earlier releases of ours did.
#[test]
fn filters_keep_zeros_and_nans_under_either_order() {
    #[derive(Deserialize)]
    struct Reading {
        x: f64,
    }
    let folder = Folder::new();
    let ieee = folder.path("ieee.parquet");
    let nan = f64::NAN;
    for values in [[0.0, 1.0], [-1.0, -0.0], [-0.0, -0.0], [1.0, -nan], [nan, nan], [2.0, 3.0]] {
        foreign::write(&ieee, "optional double x;", properties(), 1, |group, _| {
            group.doubles(values.map(Some))
        });
        for path in [&ieee, &file_of!(folder, values, .header(["x"])).unwrap()] {
            macro_rules! check {
                ($($r:ident => $test:expr;)*) => {$(
                    let expected = values.map(|x| Reading { x }).iter().filter(|$r| $test).count();
                    let job = pipeline! { read_parquet::<Reading>(path).filter(|$r| $test).len() };
                    assert_eq!(job.run().unwrap(), expected as u64, "{values:?}: {}", stringify!($test));
                )*};
            }
            check! {
                r => r.x <= -0.0;
                r => r.x >= 0.0;
                r => r.x < 0.0;
                r => r.x != 1.0;
            }
        }
    }
    let path = file_of!(folder, [0.0, 1.0], .header(["x"])).unwrap();
    let job = pipeline! { read_parquet::<Reading>(&path).filter(|r| r.x < 0.0).len() };
    assert_eq!(job.run_with(&Options::new()).unwrap().report.operators[0].skipped.row_groups, 1);
}
