//! Runs that use one table at the same time.

use std::sync::atomic::{AtomicBool, Ordering};

use flume_runtime::{ErrorKind, Options, Result, pipeline};

use crate::entries::*;
use crate::folder::Folder;

/// Runs after a job has read its input, and before it commits.
type Meanwhile<'a> = &'a dyn Fn(u64);

pipeline! {
    fn compact(table: &str, meanwhile: Meanwhile<'_>) {
        let all = read_csv::<Entry>(table);
        all.write_csv(table).partition_by_columns(["day"]).replace_partitions();
        let count = all.len();
        meanwhile(count);
    }

    /// Makes the day `to` of the rows of the day `from`.
    fn derive(table: &str, from: String, to: &str, meanwhile: Meanwhile<'_>) {
        let old = read_csv::<Entry>(table).allow_empty().filter(|entry| entry.day == from);
        let new = old.map(|entry| Entry { day: to.to_string(), n: entry.n + 1 });
        new.write_csv(table).partition_by_columns(["day"]).replace_where("day", [to]);
        let count = new.len();
        meanwhile(count);
    }

    fn add_unless_there(table: &str, n: u32, meanwhile: Meanwhile<'_>) {
        let there = read_csv::<Entry>(table).map(|entry| (entry.n, ()));
        let new = from_iter([(n, ())]).left_join(there).filter(|(_, (_, old))| old.is_none());
        let new = new.map(|(n, _)| Entry { day: "9".into(), n });
        new.write_csv(table).partition_by_columns(["day"]).append();
        let count = new.len();
        meanwhile(count);
    }

    /// Opens its sink only when it has read everything.
    fn total(input: &str, table: &str, meanwhile: Meanwhile<'_>) {
        let files = read_files(input).len();
        meanwhile(files);
        from_iter(entries(&[("0", files as u32)])).write_csv(table).partition_by_columns(["day"]).overwrite();
    }

    fn append_count(table: &str, meanwhile: Meanwhile<'_>) {
        let count = read_csv::<Entry>(table).len();
        meanwhile(count);
        from_iter(entries(&[("9", count as u32)])).write_csv(table).partition_by_columns(["day"]).append();
    }

    fn count_twice(table: &str, meanwhile: Meanwhile<'_>) -> (u64, u64) {
        let first = read_csv::<Entry>(table).len();
        meanwhile(first);
        let second = read_lines(table).len();
        (first, second)
    }

    fn late(input: &str, table: &str, meanwhile: Meanwhile<'_>) {
        let all = read_csv::<Entry>(input);
        all.write_csv(table).partition_by_columns(["day"]);
        let count = all.len();
        meanwhile(count);
    }
}

#[track_caller]
fn assert_conflict<T>(outcome: Result<T>) {
    let error = outcome.err().expect("the job should fail");
    assert_eq!(error.kind(), ErrorKind::Conflict, "{error}");
}

#[track_caller]
fn assert_holds(folder: &Folder, expected: &str) {
    assert_eq!(rows(&folder.path("t/")), expected);
    assert!(folder.names().iter().all(|name| !name.contains(".flume")), "{:?}", folder.names());
}

#[test]
fn a_rewrite_loses_to_any_change_of_what_it_read() {
    let (folder, table) = two_days();
    assert_conflict(compact(&table, &|_| append(&[("1", 11)], &table).run().unwrap()).run());
    assert_conflict(compact(&table, &|_| compact(&table, &|_| ()).run().unwrap()).run());
    let partition = folder.path("t/day=2/");
    assert_conflict(compact(&table, &|_| unpartitioned(21, &partition).run().unwrap()).run());
    assert_holds(&folder, "1:10 1:11 2:21");
    assert_conflict(compact(&table, &|_| replace_days(&["1"], &[], &table).run().unwrap()).run());
    compact(&table, &|_| append(&[("3", 30)], &table).run().unwrap()).run().unwrap();
    assert_holds(&folder, "2:21 3:30");
}

#[test]
fn a_partition_that_was_absent_when_it_was_read_counts_too() {
    let (folder, table) = two_days();
    let add = |_| append(&[("3", 30)], &table).run().unwrap();
    assert_conflict(derive(&table, "3".into(), "3", &add).run());
    assert_holds(&folder, "1:10 2:20 3:30");
}

#[test]
fn rewrites_of_different_partitions_do_not_conflict() {
    let (folder, table) = two_days();
    let others = |_| {
        derive(&table, "2".into(), "2", &|_| ()).run().unwrap();
        append(&[("3", 30)], &table).run().unwrap();
    };
    derive(&table, "1".into(), "1", &others).run().unwrap();
    assert_holds(&folder, "1:11 2:21 3:30");
}

#[test]
fn a_look_back_conflicts_only_where_there_is_no_serial_order() {
    let (folder, table) = two_days();
    let look_back = |meanwhile: Meanwhile<'_>| derive(&table, "1".into(), "2", meanwhile).run();
    look_back(&|_| replace(&[("1", 5)], &table).run().unwrap()).unwrap();
    assert_holds(&folder, "1:5 2:11");
    assert_conflict(look_back(&|_| derive(&table, "2".into(), "1", &|_| ()).run().unwrap()));
    assert_conflict(look_back(&|_| append(&[("1", 6), ("2", 7)], &table).run().unwrap()));
    assert_holds(&folder, "1:12 1:6 2:11 2:7");
}

#[test]
fn of_two_runs_that_add_a_row_unless_it_is_there_one_loses() {
    let (folder, table) = two_days();
    let add = |n, meanwhile: Meanwhile<'_>| add_unless_there(&table, n, meanwhile).run();
    assert_conflict(add(90, &|_| add(90, &|_| ()).unwrap()));
    add(91, &|_| append(&[("1", 11)], &table).run().unwrap()).unwrap();
    assert_conflict(add(92, &|_| replace(&[("1", 12), ("9", 99)], &table).run().unwrap()));
    assert_holds(&folder, "1:12 2:20 9:99");
}

#[test]
fn the_same_holds_for_a_job_that_opens_its_sink_after_it_has_read() {
    let (folder, table) = two_days();
    append_count(&table, &|_| append(&[("1", 11)], &table).run().unwrap()).run().unwrap();
    assert_conflict(append_count(&table, &|_| append_count(&table, &|_| ()).run().unwrap()).run());
    assert_holds(&folder, "1:10 1:11 2:20 9:2 9:4");
}

#[cfg(unix)]
#[test]
fn a_conflict_is_found_however_the_table_was_read() {
    for input in ["t", "t/*/*.csv", "t/day=1", "t/../t/day=1/", "link", "link/day=1/*"] {
        let (folder, table) = two_days();
        std::os::unix::fs::symlink("t", folder.path("link")).unwrap();
        let add = |_| append(&[("1", 11)], &table).run().unwrap();
        assert_conflict(total(&folder.path(input), &table, &add).run());
        assert_holds(&folder, "1:10 1:11 2:20");
    }
}

#[test]
fn a_file_that_is_rewritten_in_place_must_not_have_changed() {
    let folder = Folder::new();
    let file = folder.write("a.csv", "n\n1\n");
    let job = pipeline! {
        let lines = read_lines(&file);
        lines.write_lines(&file).overwrite();
        let count = lines.len();
        unpartitioned(count as u32, &file).run().unwrap();
    };
    assert_conflict(job.run());
    assert_eq!((folder.read("a.csv"), folder.names().len()), ("n\n2\n".into(), 1));
}

#[test]
fn a_table_that_appears_while_a_job_runs_is_checked_at_the_commit() {
    let ((_input, input), (folder, table)) = (two_days(), new_table());
    let outcome = late(&input, &table, &|_| append(&[("3", 30)], &table).run().unwrap()).run();
    crate::folder::assert_fails(outcome, "would delete the partition day=3");
    assert_holds(&folder, "3:30");
}

#[test]
fn a_job_that_lists_a_table_twice_sees_one_state() {
    let (_folder, table) = two_days();
    assert_eq!(count_twice(&table, &|_| ()).run().unwrap(), (2, 4));
    assert_conflict(count_twice(&table, &|_| append(&[("3", 30)], &table).run().unwrap()).run());
}

#[test]
fn a_file_that_is_swapped_after_the_listing_fails_the_read() {
    let (_folder, table) = two_days();
    let once = std::sync::Once::new();
    let swap =
        |_: &Entry| once.call_once(|| replace(&[("1", 11), ("2", 21)], &table).run().unwrap());
    let job = pipeline! { read_csv::<Entry>(&table).inspect(&swap).len() };
    assert_conflict(job.run_with(&Options::new().threads(1)));
}

#[cfg(unix)]
#[test]
fn another_programs_lock_on_the_directory_stops_nobody() {
    let (folder, table) = two_days();
    let directory = std::fs::File::open(&table).unwrap();
    directory.lock().unwrap();
    compact(&table, &|_| ()).run().unwrap();
    assert_holds(&folder, "1:10 2:20");
}

#[test]
fn rewrites_among_appends_lose_no_row() {
    let (folder, table) = two_days();
    std::thread::scope(|scope| {
        scope.spawn(|| (0..20).for_each(|n| append(&[("1", n), ("2", n)], &table).run().unwrap()));
        for _ in 0..2 {
            scope.spawn(|| {
                let outcomes = (0..10).map(|_| compact(&table, &|_| ()).run());
                outcomes.filter(Result::is_err).for_each(assert_conflict);
            });
        }
    });
    assert_eq!(read(&table).run().unwrap().len(), 42);
    assert!(folder.names().iter().all(|name| !name.contains(".flume")));
}

#[test]
fn a_reader_sees_all_of_an_append_or_none() {
    let ((folder, table), is_done) = (new_table(), AtomicBool::new(false));
    let days: Vec<_> = (0..10).map(|day| day.to_string()).collect();
    let batch: Vec<_> = days.iter().map(|day| (day.as_str(), 1)).collect();
    std::thread::scope(|scope| {
        for path in [table.clone(), folder.path("t/*/*.csv"), folder.path("")] {
            let is_done = &is_done;
            scope.spawn(move || {
                while !is_done.load(Ordering::Relaxed) {
                    match read(&path).run() {
                        Ok(rows) => assert_eq!(rows.len() % 10, 0, "{path}"),
                        // Only a reader of a folder above the table holds no lock on it.
                        Err(error) => assert!(
                            !path.contains("/t/") && error.kind() == ErrorKind::Conflict,
                            "{error}"
                        ),
                    }
                }
            });
        }
        let appended = (0..25).try_for_each(|_| append(&batch, &table).run());
        is_done.store(true, Ordering::Relaxed);
        appended.unwrap();
    });
    assert_eq!(read(&table).run().unwrap().len(), 250);
}
