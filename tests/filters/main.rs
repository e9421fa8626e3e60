//! `push_filters`: a skip never changes a result, and saves the work that it should.

mod comparisons;
mod consumers;
mod folder_columns;
mod joins;
mod own_methods;
mod partitions;
mod records;
mod savings;
mod table;
mod writers;

use std::path::Path;

use flume_runtime::__private::Choice;
use flume_runtime::{Options, Outcome, Report, Skipped};

use crate::table::{Record, Tables};

const SEEDS: u64 = 6;

fn options() -> Options {
    Options::new().threads(2)
}

/// What all the job's sources skipped.
fn skipped(report: &Report) -> Skipped {
    let mut total = Skipped::default();
    report.operators.iter().for_each(|operator| total += operator.skipped);
    total
}

/// Whether a filter's source should skip rows.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Expect {
    Skips,
    ReadsAll,
}

/// Runs `job` on each layout of the table, with constants from two random rows. It must give what
/// it gives when nothing is skipped.
#[track_caller]
fn differential(
    tables: &Tables,
    expect: Expect,
    job: &impl Fn(&Path, [&Record; 2], &Options) -> Outcome<Vec<i64>>,
) {
    let mut rows_skipped = 0;
    for seed in 0..SEEDS {
        let constants = tables.two_rows(seed);
        let plain = job(&tables.files[0], constants, &options().force(Choice::SkipByFilter, false));
        assert_eq!(skipped(&plain.report), Skipped::default());
        for file in &tables.files {
            let pushed = job(file, constants, &options());
            assert_eq!(pushed.value, plain.value, "{file:?}, with {constants:#?}");
            rows_skipped += skipped(&pushed.report).rows;
        }
    }
    assert_eq!(if rows_skipped > 0 { Expect::Skips } else { Expect::ReadsAll }, expect);
}

/// A test that gives each closure to [`differential`]. The closures name the two rows of constants.
macro_rules! filters {
    ($test:ident, $record:ty, [$low:ident, $high:ident], $($expect:ident $closure:expr;)+) => {
        #[test]
        fn $test() {
            let tables = crate::table::Tables::new();
            $(
                println!("{}", stringify!($closure));
                #[allow(unused_variables)]
                crate::differential(&tables, crate::Expect::$expect, &|path, [$low, $high], options| {
                    let job = flume_runtime::pipeline! {
                        read_parquet::<$record>(path).filter($closure).map(|row| row.id).collect()
                    };
                    job.run_with(options).unwrap()
                });
            )+
        }
    };
}
use filters;
