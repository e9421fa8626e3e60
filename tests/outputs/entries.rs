//! A small CSV table, partitioned by day, and the jobs that keep it up.

use flume_runtime::{ErrorKind, pipeline};
use serde::{Deserialize, Serialize};

use crate::folder::Folder;

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub day: String,
    pub n: u32,
}

pub fn entries(rows: &[(&str, u32)]) -> Vec<Entry> {
    rows.iter().map(|&(day, n)| Entry { day: day.into(), n }).collect()
}

pipeline! {
    pub fn rebuild(rows: &[(&str, u32)], table: &str) {
        from_iter(entries(rows)).write_csv(table).partition_by_columns(["day"]);
    }

    pub fn overwrite(rows: &[(&str, u32)], table: &str) {
        from_iter(entries(rows)).write_csv(table).partition_by_columns(["day"]).overwrite();
    }

    pub fn replace(rows: &[(&str, u32)], table: &str) {
        from_iter(entries(rows)).write_csv(table).partition_by_columns(["day"]).replace_partitions();
    }

    pub fn replace_days(days: &[&str], rows: &[(&str, u32)], table: &str) {
        from_iter(entries(rows)).write_csv(table).partition_by_columns(["day"]).replace_where("day", days);
    }

    pub fn append(rows: &[(&str, u32)], table: &str) {
        from_iter(entries(rows)).write_csv(table).partition_by_columns(["day"]).append();
    }

    pub fn unpartitioned(n: u32, output: &str) {
        from_iter([n]).write_csv(output).header(["n"]);
    }

    pub fn read(table: &str) -> Vec<String> {
        read_csv::<Entry>(table).allow_empty().map(|e| format!("{}:{}", e.day, e.n)).collect()
    }
}

/// The table's rows in the order of its files, such as `1:10 2:20`.
pub fn rows(table: &str) -> String {
    read(table).run().unwrap().join(" ")
}

pub fn new_table() -> (Folder, String) {
    let folder = Folder::new();
    let table = folder.path("t/");
    (folder, table)
}

/// A table that holds `1:10 2:20`.
pub fn two_days() -> (Folder, String) {
    let (folder, table) = new_table();
    rebuild(&[("1", 10), ("2", 20)], &table).run().unwrap();
    (folder, table)
}

/// Checks that `job` fails with all of `parts` in its message, and changes nothing in `folder`.
#[track_caller]
pub fn assert_refused<T>(
    folder: &Folder,
    job: impl FnOnce() -> flume_runtime::Result<T>,
    parts: &[&str],
) {
    let before = folder.contents();
    let error = job().err().expect("the job should be refused");
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
    assert_ne!(error.kind(), ErrorKind::Conflict, "{error}");
    assert_eq!(folder.contents(), before);
}
