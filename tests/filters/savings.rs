//! The work that a pushed filter saves, and how the plan and the report show it.

use std::path::Path;

use flume_runtime::{Skipped, pipeline};
use serde::Deserialize;

use crate::table::{ROWS, Tables};
use crate::{options, skipped};

#[derive(Deserialize)]
struct Named<'a> {
    id: i64,
    name: &'a str,
}

pipeline! {
    fn narrow(path: &Path) -> u64 {
        read_parquet::<Named>(path)
            .filter(|row| (52..55).contains(&row.id) && row.name.len() % 2 < 2)
            .len()
    }

    #[plan(skip(push_filters))]
    fn unpushed(path: &Path) -> u64 {
        read_parquet::<Named>(path).filter(|row| (52..55).contains(&row.id)).len()
    }
}

#[test]
fn a_narrow_range_reads_one_page_of_one_row_group() {
    let tables = Tables::new();
    let outcome = narrow(&tables.files[0]).run_with(&options()).unwrap();
    let Skipped { row_groups, pages, rows, .. } = skipped(&outcome.report);
    assert_eq!((outcome.value, row_groups, rows), (3, 9, ROWS as u64 - 3));
    assert!(pages > 0);
    assert_eq!(outcome.report.operators[0].rows_out, Some(3));
    assert!(outcome.report.to_string().contains("skipped 9 row groups"), "{}", outcome.report);
}

#[test]
fn without_statistics_rows_are_still_picked_before_they_become_records() {
    let tables = Tables::new();
    let outcome = narrow(&tables.files[2]).run_with(&options()).unwrap();
    assert_eq!((outcome.value, outcome.report.operators[0].rows_out), (3, Some(3)));
}

#[test]
fn the_plan_shows_only_the_part_that_was_pushed() {
    let plan = narrow(Path::new("unread")).plan().to_string();
    assert!(plan.contains("pushed `(52..55).contains(&row.id)` into read_parquet"), "{plan}");
}

#[test]
fn with_the_pass_off_every_row_is_read() {
    let tables = Tables::new();
    let job = unpushed(&tables.files[0]);
    assert!(!job.plan().to_string().contains("pushed `"));
    let outcome = job.run_with(&options()).unwrap();
    assert_eq!((outcome.value, outcome.report.operators[0].rows_out), (3, Some(ROWS as u64)));
}
