//! Partitioned tables.

use flume_runtime::{BoxError, Sink, pipeline};
use serde::{Deserialize, Serialize};

use crate::folder::assert_fails;
use crate::{count, new_root, numbers, read};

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
    let root = new_root();
    replace(&[("a/b 50%", 1), ("Oslo", 2)], &root).run().unwrap();
    append(&[("a/b 50%", 3), ("Oslo", 4), ("Rome", 5)], &root).run().unwrap();
    replace(&[("Oslo", 6)], &root).run().unwrap();
    replace(&[], &root).run().unwrap();
    assert_holds(&root, &[("a/b 50%", 1), ("a/b 50%", 3), ("Rome", 5), ("Oslo", 6)]);
    assert_eq!(count(&format!("{root}/*/*/_*")), 0);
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
