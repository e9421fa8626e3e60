//! Wide rows and huge row groups keep to the memory budget, and borrowing records allocate nothing.

use flume_runtime::{Options, Row, pipeline};
use serde::Deserialize;

use crate::folder::Folder;
use crate::foreign::{self, properties};
use crate::heap::{alone, measure};

const BUDGET: usize = 16 << 20;

fn options() -> Options {
    Options::new().threads(8).memory(BUDGET as u64)
}

#[test]
fn rows_of_a_thousand_columns_are_written_and_read_within_the_budget() {
    alone(|| {
        const ROWS: u64 = 600;
        let folder = Folder::new();
        let line = |row: u64| {
            (0..1000).map(|column| (row * 1000 + column).to_string()).collect::<Vec<_>>().join(",")
                + "\n"
        };
        let (csv, path) = (
            folder.write("a.csv", &(0..=ROWS).map(line).collect::<String>()),
            folder.path("a.parquet"),
        );
        let (_, written) = measure(|| {
            pipeline! { read_csv::<Row>(&csv).write_parquet(&path); }.run_with(&options()).unwrap()
        });
        let job = pipeline! { read_parquet::<Row>(&path).map(|row| row.get::<String>("999").unwrap().parse::<u64>().unwrap()).sum() };
        let (sum, read) = measure(|| job.run_with(&options()).unwrap().value);
        assert_eq!(sum, (1..=ROWS).map(|row| row * 1000 + 999).sum::<u64>());
        assert!(written.peak.max(read.peak) < BUDGET * 3 / 2, "{} and {}", written.peak, read.peak);
    });
}

#[test]
fn a_huge_row_group_is_read_a_page_at_a_time_with_no_allocation_for_a_record() {
    #[derive(Deserialize)]
    struct Note<'a> {
        text: &'a str,
        day: Option<chrono::NaiveDate>,
    }
    alone(|| {
        const ROWS: usize = 300_000;
        let folder = Folder::new();
        let path = folder.path("a.parquet");
        foreign::write(
            &path,
            "required binary text (STRING); optional int32 day (DATE);",
            properties(),
            1,
            |group, _| {
                group.strings((0..ROWS).map(|n| Some(format!("{n:200}").into())));
                group.int32s((0..ROWS as i32).map(|n| (n % 2 == 0).then_some(n)));
            },
        );
        let job = pipeline! { read_parquet::<Note>(&path).map(|note| note.text.len() + usize::from(note.day.is_some())).sum() };
        let (sum, usage) = measure(|| job.run_with(&options()).unwrap().value);
        assert_eq!(sum, ROWS * 200 + ROWS / 2);
        assert!(
            usage.peak < BUDGET && usage.allocations < ROWS / 50,
            "{} bytes in {}",
            usage.peak,
            usage.allocations
        );
    });
}
