//! What a write with no mode refuses, `.overwrite()` and `.replace_where(..)`.

use std::sync::atomic::{AtomicU32, Ordering};

use chrono::{NaiveDate, NaiveDateTime};
use flume_runtime::pipeline;
use serde::Serialize;

use crate::entries::*;
use crate::folder::Folder;

#[test]
fn a_write_with_no_mode_deletes_no_partition() {
    let (folder, table) = two_days();
    let advice = ["day=1 and 1 more", ".replace_partitions()", ".overwrite()"];
    assert_refused(&folder, || rebuild(&[("4", 40)], &table).run(), &advice);
    assert_refused(&folder, || rebuild(&[], &table).run(), &advice);
    rebuild(&[("1", 11), ("2", 21), ("3", 31)], &table).run().unwrap();
    assert_eq!(rows(&table), "1:11 2:21 3:31");
    overwrite(&[("4", 40)], &table).run().unwrap();
    assert_eq!(folder.names(), ["t/_SUCCESS", "t/day=4/part-00000.csv"]);
}

#[test]
fn a_write_with_no_mode_deletes_no_other_output_and_says_so_before_any_work() {
    let ((folder, table), calls) = (two_days(), AtomicU32::new(0));
    let flat = |output: &str| {
        let count = |_: &u32| _ = calls.fetch_add(1, Ordering::Relaxed);
        pipeline! { from_iter([1]).inspect(&count).write_jsonl(output); }.run()
    };
    for name in ["lake/sales/", "lake/users/"] {
        unpartitioned(1, &folder.path(name)).run().unwrap();
    }
    let (lake, sales) = (folder.path("lake/"), folder.path("lake/sales/"));
    assert_refused(&folder, || flat(&lake), &["sales/", "another output"]);
    assert_refused(&folder, || overwrite(&[("1", 1)], &lake).run(), &["another output"]);
    assert_refused(&folder, || flat(&sales), &["another format", ".overwrite()"]);
    assert_refused(&folder, || unpartitioned(1, &table).run(), &["by day", ".overwrite()"]);
    assert_refused(&folder, || rebuild(&[("1", 1)], &sales).run(), &["not partitioned"]);
    assert_eq!(calls.into_inner(), 0);
}

#[test]
fn overwrite_deletes_the_tables_of_other_tools_and_nothing_else() {
    for file in ["k=a/data_0.csv", "k=a/x.csv", "part-0-ab.snappy.parquet", ".part-0.csv.crc"] {
        let (folder, table) = new_table();
        folder.write(&format!("t/{file}"), "n\n1\n");
        overwrite(&[("1", 10)], &table).run().unwrap();
        assert_eq!(folder.names(), ["t/_SUCCESS", "t/day=1/part-00000.csv"]);
    }
    for file in ["notes.txt", "customers.csv", "day=1/photo.jpg", ".git/HEAD", "docs/a.csv"] {
        let (folder, table) = two_days();
        folder.write(&format!("t/{file}"), "mine");
        assert_refused(&folder, || overwrite(&[("1", 1)], &table).run(), &[file]);
    }
}

#[test]
fn a_job_rewrites_a_file_or_a_table_in_place_with_overwrite() {
    let (folder, table) = two_days();
    let file = folder.write("a.txt", "a\nb\n");
    let job = pipeline! {
        read_lines(&file).map(|line| line.to_uppercase()).write_lines(&file).overwrite();
        let kept = read_csv::<Entry>(&table).filter(|entry| entry.n != 10);
        kept.write_csv(&table).partition_by_columns(["day"]).overwrite();
    };
    job.run().unwrap();
    assert_eq!((folder.read("a.txt"), rows(&table)), ("A\nB\n".into(), "2:20".into()));
    let _compiles = pipeline! { read_lines("a.txt").write_lines("a.txt").overwrite(); };
}

#[test]
fn nothing_is_written_into_a_table_that_has_a_log() {
    for log in ["_delta_log/0.json", ".hoodie/p", "_spark_metadata/0", "metadata/v1.metadata.json"]
    {
        let reason = if log.starts_with("_delta") { "only `write_delta`" } else { "whose log" };
        let folder = Folder::new();
        let part = folder.write("d/region=north/part-00000.csv", "n\n1\n");
        folder.write(&format!("d/{log}"), "{}");
        for path in ["d/region=north/", "d/region=south/", "d/data/day=1/", "d/"] {
            let path = folder.path(path);
            assert_refused(&folder, || unpartitioned(1, &path).run(), &[reason]);
            assert_refused(&folder, || overwrite(&[("1", 1)], &path).run(), &[reason]);
            assert_refused(&folder, || append(&[("1", 1)], &path).run(), &[reason]);
        }
        assert_refused(&folder, || unpartitioned(1, &part).run(), &[reason]);
    }
}

#[test]
fn a_partition_that_was_read_and_gets_no_rows_needs_another_mode() {
    let (folder, table) = two_days();
    let delete = pipeline! {
        let kept = read_csv::<Entry>(&table).filter(|entry| entry.n != 10);
        kept.write_csv(&table).partition_by_columns(["day"]).replace_partitions();
    };
    assert_refused(&folder, || delete.run(), &["day=1", ".replace_where(..)", ".overwrite()"]);
    let delete = pipeline! {
        let kept = read_csv::<Entry>(&table).filter(|entry| entry.n != 10);
        kept.write_csv(&table).partition_by_columns(["day"]).replace_where("day", [1, 2]);
    };
    delete.run().unwrap();
    assert_eq!(folder.names(), ["t/_SUCCESS", "t/day=2/part-00000.csv"]);
}

#[test]
fn replace_where_replaces_exactly_what_it_names() {
    let (folder, table) = two_days();
    let outside = || replace_days(&["1"], &[("1", 11), ("3", 30)], &table).run();
    assert_refused(&folder, outside, &["day=3", "does not name"]);
    assert_refused(&folder, || replace_days(&["01"], &[], &table).run(), &["has day=1"]);
    replace_days(&[], &[], &table).run().unwrap();
    replace_days(&["1", "3", "4"], &[("3", 30)], &table).run().unwrap();
    assert_eq!(rows(&table), "2:20 3:30");
    replace_days(&["2", "3"], &[], &table).run().unwrap();
    assert_eq!(folder.names(), ["t/_SUCCESS"]);
}

#[test]
fn replace_where_takes_any_level_and_the_folders_of_partition_by() {
    let (folder, table) = new_table();
    let write = |folders: &[&str], column: &str, values: Vec<&str>| {
        let job = pipeline! {
            let lines = from_iter(folders.to_vec());
            lines.write_lines(&table).partition_by(|it| it.to_string()).replace_where(column, values);
        };
        job.run()
    };
    write(&["a=1/b=x", "a=1/b=y", "a=2/b=x"], "a", vec!["1", "2"]).unwrap();
    write(&["a=3/b=x"], "b", vec!["x"]).unwrap();
    let names = ["t/_SUCCESS", "t/a=1/b=y/part-00000.txt", "t/a=3/b=x/part-00000.txt"];
    assert_eq!(folder.names(), names);
    assert_refused(&folder, || write(&[], "c", vec!["x"]), &["folders named `c=..`"]);
}

#[test]
fn replace_where_spells_values_as_folders_do() {
    #[derive(Clone, Serialize)]
    struct Event {
        day: NaiveDate,
        at: NaiveDateTime,
        city: Option<String>,
        is_new: bool,
        n: u8,
    }
    let (folder, table) = new_table();
    let day = NaiveDate::from_ymd_opt(2024, 5, 1).unwrap();
    let (times, cities) = (vec![day.and_hms_opt(1, 2, 3).unwrap()], [None, Some("a/b 5%")]);
    let event = |city: Option<&str>| Event {
        day,
        at: times[0],
        city: city.map(Into::into),
        is_new: true,
        n: 1,
    };
    let write = |events: Vec<Event>| {
        let job = pipeline! {
            from_iter(events).write_jsonl(&table).partition_by_columns(["day", "at", "city", "is_new"])
                .replace_where("day", [day]).replace_where("at", &times)
                .replace_where("city", &cities[..]).replace_where("is_new", vec![true]);
        };
        job.run().unwrap();
        folder.names().len()
    };
    assert_eq!(write(cities.map(event).into()), 3);
    assert_eq!(write(Vec::new()), 1);
}

#[test]
fn modes_that_contradict_each_other_are_refused() {
    let (folder, table) = two_days();
    let both = pipeline! { from_iter([1]).write_lines(&table).append().overwrite(); };
    assert_refused(&folder, || both.run(), &["`.append()` and `.overwrite()`"]);
    let with = |one: &str, other: &str| {
        let job = pipeline! {
            from_iter(entries(&[])).write_csv(&table).partition_by_columns(["day"])
                .replace_where(one, [1]).replace_where(other, [2]);
        };
        job.run()
    };
    assert_refused(&folder, || with("day", "day"), &["twice"]);
    assert_refused(&folder, || with("day", "n"), &["needs a partition column"]);
}

#[test]
fn a_partition_is_written_by_its_own_path_into_a_table_that_is_not_there_yet() {
    let (folder, table) = new_table();
    unpartitioned(1, &folder.path("t/k=a/day=1/")).run().unwrap();
    unpartitioned(2, &folder.path("t/k=b/day=2/x.csv")).run().unwrap();
    assert_eq!(rows(&table), "1:1 2:2");
    assert_eq!(folder.names().len(), 3);
}
