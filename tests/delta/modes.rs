//! Each way to write, and what a failure leaves.

use std::fs;

use flume_runtime::{BoxError, ErrorKind, Options, Sink, pipeline};
use serde_json::json;

use crate::folder::{Folder, assert_fails};
use crate::*;

fn three_days(folder: &Folder) -> String {
    let table = folder.path("visits");
    create(&table, visits(&[(1, 1, "a"), (2, 2, "b"), (3, 3, "")])).run().unwrap();
    table
}

#[test]
fn each_mode_replaces_what_it_covers() {
    let folder = Folder::new();
    let table = three_days(&folder);
    assert_eq!(
        actions(&table, 0, "protocol"),
        [json!({"minReaderVersion": 1, "minWriterVersion": 2})]
    );
    assert_fails(create(&table, visits(&[(9, 1, "")])).run(), "say what becomes of them");

    append(&table, visits(&[(4, 1, "c")])).run().unwrap();
    let new = visits(&[(5, 1, "d")]);
    pipeline! { from_iter(new.clone()).write_delta(&table).replace_partitions(); }.run().unwrap();
    assert_eq!(read(&table), visits(&[(2, 2, "b"), (3, 3, ""), (5, 1, "d")]));

    let replace = |days: [u32; 2]| {
        pipeline! { from_iter(visits(&[(6, 2, "e")])).write_delta(&table).replace_where("day", days); }.run()
    };
    assert_fails(replace([1, 3]), "a row belongs in day=2");
    replace([2, 3]).unwrap();
    assert_eq!(read(&table), visits(&[(5, 1, "d"), (6, 2, "e")]));

    let by_page = |overwrites: bool| {
        let job = pipeline! {
            let rows = read_delta::<Visit>(&table);
            if overwrites {
                rows.write_delta(&table).partition_by_columns(["page"]).overwrite();
            } else {
                rows.write_delta(&table).partition_by_columns(["page"]).append();
            }
        };
        job.run()
    };
    assert_fails(by_page(false), "the table's partition columns are day");
    by_page(true).unwrap();
    assert_eq!(read(&table), visits(&[(5, 1, "d"), (6, 2, "e")]));
    assert_eq!(actions(&table, 4, "metaData")[0]["partitionColumns"], json!(["page"]));

    let first =
        pipeline! { read_delta::<Visit>(&table).version(0).write_delta(&table).overwrite(); };
    first.run().unwrap();
    assert_eq!(read(&table), visits(&[(1, 1, "a"), (2, 2, "b"), (3, 3, "")]));
}

#[test]
fn a_partition_is_found_by_its_value_however_the_log_spells_it() {
    let folder = Folder::new();
    let table = three_days(&folder);
    let mut file = actions(&table, 0, "add")
        .into_iter()
        .find(|it| it["partitionValues"]["day"] == "1")
        .unwrap();
    file["partitionValues"]["day"] = "01".into();
    commit(&table, &[json!({ "add": file })]);
    pipeline! { from_iter(visits(&[(4, 1, "")])).write_delta(&table).replace_partitions(); }
        .run()
        .unwrap();
    assert_eq!(read(&table), visits(&[(2, 2, "b"), (3, 3, ""), (4, 1, "")]));
}

#[test]
fn a_transaction_is_made_once() {
    let folder = Folder::new();
    let table = folder.path("visits");
    let run = |name: &str, number: u32| {
        let row = visits(&[(number.into(), 1, name)]);
        let job = pipeline! { from_iter(row.clone()).write_delta(&table).append().transaction(name, number); };
        job.run_with(&Options::new()).unwrap().report.outputs[0].files
    };
    assert_eq!([run("a", 5), run("a", 5), run("a", 4), run("b", 4), run("a", 6)], [1, 0, 0, 1, 1]);
    (7..30).for_each(|number| _ = run("c", number));
    assert!(fs::exists(format!("{table}/_delta_log/{:020}.checkpoint.parquet", 20)).unwrap());
    (0..20).for_each(|version| fs::remove_file(commit_path(&table, version)).unwrap());
    assert_eq!([run("a", 6), run("b", 5)], [0, 1]);
    assert_eq!(read(&table).len(), 27);
    assert_eq!(folder.names().iter().filter(|name| name.ends_with(".delta.parquet")).count(), 27);
}

#[test]
fn a_failed_run_and_a_dry_one_leave_nothing() {
    let folder = Folder::new();
    let table = folder.path("lake/visits");
    assert_fails(
        upsert(&table, visits(&[(1, 1, "a"), (1, 2, "b")])).run(),
        "two new rows have id = 1",
    );
    assert_eq!(folder.names(), [""; 0]);

    let table = three_days(&folder);
    let before = folder.contents();
    assert_fails(
        upsert(&table, visits(&[(1, 8, "a"), (1, 9, "b")])).run(),
        "two new rows have id = 1",
    );
    let dry = upsert(&table, visits(&[(1, 9, "a")])).run_with(&Options::new().dry_run(true));
    let output = dry.unwrap().report.outputs.remove(0);
    assert!(matches!(&output.added[..], [new] if new.starts_with(&format!("{table}/day=9/part-"))));
    assert!(
        matches!(&output.deleted[..], [old] if old.starts_with(&format!("{table}/day=1/part-")))
    );
    assert_eq!(folder.contents(), before);
}

#[test]
fn a_table_and_a_folder_of_files_do_not_mix() {
    let folder = Folder::new();
    let (table, plain) = (three_days(&folder), folder.path("plain/"));
    pipeline! { from_iter(visits(&[(1, 1, "")])).write_parquet(&plain).append(); }.run().unwrap();
    assert_fails(append(&plain, Vec::new()).run(), "it is no Delta table, and holds");
    assert_fails(all_visits(&plain).run(), "it is no Delta table");
    assert_fails(pipeline! { read_delta::<Visit>(&plain).allow_empty().len() }.run(), "and holds");
    assert_fails(
        pipeline! { read_parquet::<Visit>(&table).len() }.run(),
        "read it with `read_delta`",
    );
    let over = pipeline! { from_iter([1]).write_parquet(format!("{table}/")).overwrite(); };
    assert_fails(over.run(), "only `write_delta` may change");
}

/// Runs `other` when all of `job` but its commit is done.
fn overtaken(table: &str, day: u32, other: &(dyn Fn() + Sync)) -> flume_runtime::Result<()> {
    let job = pipeline! {
        let rows = read_delta::<Visit>(table).filter(|visit| visit.day == day);
        rows.map(|visit| Visit { page: None, ..visit }).write_delta(table).replace_where("day", [day]);
        Some(rows.len()).inspect(|_| other());
    };
    job.run()
}

#[test]
fn only_a_change_to_what_the_job_read_is_a_conflict() {
    let folder = Folder::new();
    let table = three_days(&folder);
    overtaken(&table, 1, &|| append(&table, visits(&[(4, 2, "c")])).run().unwrap()).unwrap();
    let error = overtaken(&table, 2, &|| append(&table, visits(&[(5, 2, "d")])).run().unwrap());
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Conflict);
    let error = overtaken(&table, 3, &|| alter(&table, None, |_, fields| fields.swap(0, 2)));
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(
        read(&table),
        visits(&[(1, 1, ""), (2, 2, "b"), (3, 3, ""), (4, 2, "c"), (5, 2, "d")])
    );
}

struct Refusing;

impl Sink for Refusing {
    type Record<'r> = i64;
    type Batch = ();
    type Receipt = ();

    fn begin(&self) -> Result<(), BoxError> {
        Ok(())
    }

    fn write(&self, (): &mut (), _: &i64) -> Result<(), BoxError> {
        Ok(())
    }

    fn stage(&self, (): ()) -> Result<(), BoxError> {
        Ok(())
    }

    fn commit(&self, _: Vec<()>) -> Result<(), BoxError> {
        Err("it will not".into())
    }
}

#[test]
fn a_commit_is_taken_back_if_a_later_output_fails() {
    let folder = Folder::new();
    let table = three_days(&folder);
    let (before, new) = (read(&table), visits(&[(1, 5, "z")]));
    let job = pipeline! {
        let rows = from_iter(new.clone());
        rows.write_delta(&table).upsert_by(["id"]).transaction("job", 0);
        rows.map(|visit| visit.id).write(Refusing);
    };
    assert_fails(job.run(), "it will not");
    assert_eq!(read(&table), before);
    pipeline! { from_iter(new.clone()).write_delta(&table).upsert_by(["id"]).transaction("job", 0); }.run().unwrap();
    assert_eq!(read(&table)[0], new[0]);
}
