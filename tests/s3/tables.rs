//! Partitioned tables.

use flume_runtime::{BoxError, ErrorKind, Sink, pipeline};
use serde::{Deserialize, Serialize};

use crate::folder::assert_fails;
use crate::{by_rest, count, lines, new_root, numbers, read};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    city: String,
    n: u32,
}

fn entries(rows: &[(&str, u32)]) -> Vec<Entry> {
    rows.iter().map(|&(city, n)| Entry { city: city.into(), n }).collect()
}

pipeline! {
    fn replace(rows: &[(&str, u32)], root: &str) {
        let rows = from_iter(entries(rows));
        rows.write_csv(format!("{root}/csv/")).partition_by_columns(["city"]).replace_partitions();
        rows.write_jsonl(format!("{root}/jsonl/")).partition_by_columns(["city"]).replace_partitions();
        rows.write_parquet(format!("{root}/parquet/")).partition_by_columns(["city"]).replace_partitions();
    }

    fn append(rows: &[(&str, u32)], root: &str) {
        let rows = from_iter(entries(rows));
        rows.write_csv(format!("{root}/csv/")).partition_by_columns(["city"]).append();
        rows.write_jsonl(format!("{root}/jsonl/")).partition_by_columns(["city"]).append();
        rows.write_parquet(format!("{root}/parquet/")).partition_by_columns(["city"]).append();
    }

    fn tables(root: &str) -> [Vec<Entry>; 3] {
        let csv = read_csv::<Entry>(format!("{root}/csv")).sort_by_key(|entry| entry.n).collect();
        let jsonl = read_jsonl::<Entry>(format!("{root}/jsonl")).sort_by_key(|entry| entry.n).collect();
        let parquet = read_parquet::<Entry>(format!("{root}/parquet")).sort_by_key(|entry| entry.n).collect();
        [csv, jsonl, parquet]
    }
}

#[track_caller]
fn assert_holds(root: &str, rows: &[(&str, u32)]) {
    assert_eq!(tables(root).run().unwrap(), [(); 3].map(|()| entries(rows)));
}

#[test]
fn partitions_are_replaced_and_added_to_in_every_format() {
    check_partitions(new_root());
}

pub fn check_partitions(root: String) {
    replace(&[("a/b 50%", 1), ("Oslo", 2)], &root).run().unwrap();
    append(&[("a/b 50%", 3), ("Oslo", 4), ("Rome", 5)], &root).run().unwrap();
    replace(&[("Oslo", 6)], &root).run().unwrap();
    replace(&[], &root).run().unwrap();
    assert_holds(&root, &[("a/b 50%", 1), ("a/b 50%", 3), ("Rome", 5), ("Oslo", 6)]);
    assert_eq!(count(&format!("{root}/*/*/_*")), 0);
}

pipeline! {
    fn copy_city(table: &str, from: String, to: &str) {
        let rows = read_csv::<Entry>(table).allow_empty().filter(|entry| entry.city == from);
        let rows = rows.map(|entry| Entry { city: to.to_string(), ..entry });
        rows.write_csv(table).partition_by_columns(["city"]).replace_where("city", [to]);
    }
}

#[test]
fn named_partitions_are_replaced_or_emptied_unless_the_job_read_them() {
    let root = new_root();
    let table = format!("{root}/csv/");
    append(&[("Lima", 1), ("Oslo", 2), ("Rome", 3)], &root).run().unwrap();
    for city in ["Oslo", "Pune"] {
        assert_fails(copy_city(&table, city.into(), city).run(), "S3 has no lock");
    }
    let in_place = pipeline! { read_lines(&table).write_lines(&table).overwrite(); };
    assert_fails(in_place.run(), "S3 has no lock");
    copy_city(&table, "Lima".into(), "Oslo").run().unwrap();
    copy_city(&table, "Pune".into(), "Rome").run().unwrap();
    assert_eq!(read(&table), "n 1 n 1");
    assert_eq!(count(&format!("{table}*/_*")), 0);
}

#[test]
fn a_write_with_no_mode_deletes_no_partition_and_no_other_output() {
    let root = new_root();
    let table = format!("{root}/csv/");
    append(&[("Lima", 1), ("Oslo", 2)], &root).run().unwrap();
    let rows = entries(&[("Oslo", 3)]);
    let plain =
        pipeline! { from_iter(rows.clone()).write_csv(&table).partition_by_columns(["city"]); };
    assert_fails(plain.run(), "would delete the partition city=Lima");
    assert_fails(numbers(1, &table).run(), "another format");
    assert_fails(numbers(1, &format!("{root}/")).run(), "add `.overwrite()`");
    numbers(1, &format!("{root}/delta/_delta_log/0.json")).run().unwrap();
    assert_fails(numbers(1, &format!("{root}/delta/k=1/")).run(), "a Delta table");
    assert_eq!(read(&table), "n 1 n 2");
}

#[test]
fn of_runs_that_replace_a_partition_at_once_the_rows_of_one_stay() {
    let table = format!("{}/", new_root());
    let replace = |n: u32| {
        let job = pipeline! {
            from_iter([n, n]).write_lines(&table).partition_by(|_| "k=0".to_owned()).shards(2).replace_partitions();
        };
        job.run()
    };
    replace(9).unwrap();
    std::thread::scope(|scope| {
        for n in 0..4 {
            scope.spawn(move || {
                let error = replace(n).err();
                assert!(error.is_none_or(|it| it.kind() == ErrorKind::Conflict));
            });
        }
    });
    let rows = read(&table);
    assert!(rows.len() == 3 && rows[..1] == rows[2..], "{rows}");
}

#[test]
fn runs_that_replace_a_directory_at_once_never_leave_a_readable_mix() {
    for _ in 0..8 {
        let output = format!("{}/", new_root());
        let replace = |n: usize| {
            let job = pipeline! { from_iter(vec![n; n]).write_lines(&output).shards(n); };
            job.run()
                .map_err(|error| assert_eq!(error.kind(), ErrorKind::Conflict, "{error}"))
                .is_ok()
        };
        replace(5);
        let have_all_succeeded = std::thread::scope(|scope| {
            [6, 7, 8].map(|n| scope.spawn(move || replace(n))).map(|run| run.join().unwrap())
                == [true; 3]
        });
        match lines(&output).run() {
            Ok(rows) => assert_eq!(rows, vec![rows.len().to_string(); rows.len().max(6)]),
            Err(error) => assert!(!have_all_succeeded && error.to_string().contains("_INCOMPLETE")),
        }
        assert!(replace(2) && read(&output) == "2 2");
    }
}

#[test]
fn a_partition_of_an_unfinished_directory_is_not_read() {
    let root = new_root();
    by_rest(4, 2, &format!("{root}/")).run().unwrap();
    numbers(0, &format!("{root}/_INCOMPLETE")).run().unwrap();
    for path in ["rest=1", "rest=1/*.txt"] {
        assert_fails(lines(&format!("{root}/{path}")).run(), "_INCOMPLETE");
    }
}

#[test]
fn runs_that_append_at_once_lose_nothing() {
    let root = new_root();
    let rows: Vec<_> = (0..12).map(|n| (["a", "b"][n as usize % 2], n)).collect();
    std::thread::scope(|scope| {
        for pair in rows.chunks(2) {
            scope.spawn(|| append(pair, &root).run().unwrap());
        }
    });
    assert_holds(&root, &rows);
}

/// Fails its commit with what a folder holds by then.
struct Inspector(String);

impl Sink for Inspector {
    type Record<'r> = u32;
    type Batch = ();
    type Receipt = ();

    fn begin(&self) -> Result<(), BoxError> {
        Ok(())
    }
    fn write(&self, (): &mut (), _: &u32) -> Result<(), BoxError> {
        Ok(())
    }
    fn stage(&self, (): ()) -> Result<(), BoxError> {
        Ok(())
    }
    fn commit(&self, _: Vec<()>) -> Result<(), BoxError> {
        Err(format!("found {}.", read(&self.0)).into())
    }
}

#[test]
fn a_custom_sink_finds_the_new_rows_in_place_and_its_failure_brings_back_the_old() {
    let root = new_root();
    for output in ["added/", "partitions/k=0/", "whole/"] {
        numbers(1, &format!("{root}/{output}")).run().unwrap();
    }
    let job = pipeline! {
        let rows = from_iter([7_u32]);
        rows.write_lines(format!("{root}/added/")).append();
        rows.write_lines(format!("{root}/partitions/")).partition_by(|_| "k=0".to_owned()).replace_partitions();
        rows.write_lines(format!("{root}/whole/"));
        rows.write(Inspector(root.clone()));
    };
    assert_fails(job.run(), "found 0 7 7 7.");
    assert_eq!(read(&root), "0 0 0");
}
