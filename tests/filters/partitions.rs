//! Folders named `key=value`, which a filter prunes in every format.

use std::fs;
use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use flume_runtime::__private::Choice;
use flume_runtime::{Options, Outcome, pipeline};
use serde::Deserialize;

use crate::table::Tables;
use crate::{options, skipped};

const FOLDERS: [&str; 6] = [
    "date=2024-02-28/region=north/shard=1",
    "date=2024-02-29/region=north/shard=02",
    "date=2024-02-29/region=south%20east/shard=10",
    "date=2024-03-01/region=__HIVE_DEFAULT_PARTITION__/shard=__HIVE_DEFAULT_PARTITION__",
    "date=2024-03-01/region=west/shard=-1",
    "date=2025-01-01/region=west/shard=7.0",
];

#[derive(Deserialize)]
struct Visit {
    id: i64,
    date: NaiveDate,
    region: String,
    shard: Option<i32>,
}

/// A table in each format, with one row in each of the text files.
fn tables() -> (Tables, [PathBuf; 3]) {
    let tables = Tables::new();
    let roots = ["csv", "jsonl", "parquet"].map(|format| tables.folder.path().join(format));
    for (id, folder) in FOLDERS.iter().enumerate() {
        let [csv, jsonl, parquet] = roots.each_ref().map(|root| root.join(folder));
        [&csv, &jsonl, &parquet].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        fs::write(csv.join("a.csv"), format!("id\n{id}\n")).unwrap();
        fs::write(jsonl.join("a.jsonl"), format!("{{\"id\": {id}}}\n")).unwrap();
        fs::copy(&tables.files[0], parquet.join("a.parquet")).unwrap();
    }
    (tables, roots)
}

/// Checks how many folders `job` finds rows in, and that it is the better for pruning.
#[track_caller]
fn check(kept: usize, job: &dyn Fn(&Options) -> Outcome<Vec<i64>>) {
    let (pushed, plain) = (job(&options()), job(&options().force(Choice::SkipByFilter, false)));
    assert_eq!(pushed.value, plain.value);
    assert_eq!(pushed.value.len(), kept);
    assert!(skipped(&pushed.report).files > 0);
    assert!(pushed.report.operators[0].rows_out < plain.report.operators[0].rows_out);
}

#[test]
fn text_files_of_other_partitions_are_not_read() {
    let (_tables, [csv, jsonl, _]) = tables();
    let leap_day = NaiveDate::from_ymd_opt(2024, 2, 29).unwrap();
    macro_rules! keeps {
        ($kept:expr, $read:ident($root:expr), $closure:expr) => {
            check($kept, &|options| {
                let job = pipeline! { $read::<Visit>(&$root).filter($closure).map(|row| row.id).collect() };
                job.run_with(options).unwrap()
            })
        };
    }
    keeps!(2, read_csv(csv), |row| row.date == leap_day);
    keeps!(3, read_jsonl(jsonl), |row| row.date > leap_day);
    keeps!(4, read_csv(csv), |row| row.region != "north");
    keeps!(1, read_jsonl(jsonl), |row| row.region.starts_with("south e") && row.id > 0);
    keeps!(4, read_csv(csv), |row| row.shard < Some(3));
    keeps!(1, read_csv(csv), |row| row.shard == Some(7));
    keeps!(1, read_csv(csv), |row| row.shard.is_none());
    keeps!(0, read_csv(csv), |row| row.date < NaiveDate::MIN);
}

#[test]
fn parquet_files_of_other_partitions_are_not_opened() {
    let (_tables, [.., parquet]) = tables();
    fs::write(parquet.join(FOLDERS[5]).join("a.parquet"), "damaged").unwrap();
    let job = pipeline! {
        read_parquet::<Visit>(&parquet).filter(|row| row.region == "north" && row.id == 3).len()
    };
    let outcome = job.run_with(&options()).unwrap();
    // The folder whose region is null is read too, since the field is no `Option`.
    assert_eq!((outcome.value, outcome.report.operators[0].rows_out), (2, Some(3)));
}

#[test]
fn a_files_own_column_outranks_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["id=1", "id=2"] {
        fs::create_dir(folder.path().join(name)).unwrap();
        fs::write(folder.path().join(name).join("a.csv"), "id\n2\n").unwrap();
    }
    #[derive(Deserialize)]
    struct Key {
        id: i64,
    }
    let job = pipeline! { read_csv::<Key>(folder.path()).filter(|row| row.id == 2).len() };
    assert_eq!(job.run().unwrap(), 2);
}

pipeline! {
    fn changed_after_opening(root: &Path) -> Vec<i64> {
        let mut region = "north";
        let rows = read_csv::<Visit>(root);
        let first = region.len() as i64;
        region = "west";
        rows.filter(|row| row.region == region).map(|row| row.id + first).collect()
    }

    fn read_again_in_a_loop(root: &Path) -> u64 {
        let rows = read_csv::<Visit>(root);
        let mut total = rows.filter(|row| row.region == "north").len();
        for _ in 0..2 {
            total += rows.len();
        }
        total
    }
}

#[test]
fn listing_prunes_only_by_what_is_sure_when_the_source_is_opened() {
    let (_tables, [csv, ..]) = tables();
    assert_eq!(changed_after_opening(&csv).run().unwrap(), [9, 10]);
    assert_eq!(read_again_in_a_loop(&csv).run().unwrap(), 2 + 6 + 6);
}
