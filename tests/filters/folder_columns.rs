//! Whether a column comes from the folders or from the files, in each format.

use std::fs;
use std::path::{Path, PathBuf};

use flume_runtime::{Result, Row, pipeline};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::skipped;

#[derive(Clone, Copy, Debug)]
enum Format {
    Csv,
    Jsonl,
    Parquet,
}

const FORMATS: [Format; 3] = [Format::Csv, Format::Jsonl, Format::Parquet];

#[derive(Serialize, Deserialize)]
struct Event {
    id: u8,
    day: Option<u8>,
}

#[derive(Serialize, Deserialize)]
struct Id {
    id: u8,
}

/// Runs a job with the source or the sink of a format.
macro_rules! in_format {
    ($format:expr, $rows:expr, write $path:expr) => {
        match $format {
            Format::Csv => pipeline! { from_iter($rows).write_csv($path); }.run(),
            Format::Jsonl => pipeline! { from_iter($rows).write_jsonl($path); }.run(),
            Format::Parquet => pipeline! { from_iter($rows).write_parquet($path); }.run(),
        }
    };
    ($format:expr, $record:ty, $paths:expr, $($calls:tt)*) => {
        match $format {
            Format::Csv => pipeline! { read_csv::<$record>($paths) $($calls)* }.run(),
            Format::Jsonl => pipeline! { read_jsonl::<$record>($paths) $($calls)* }.run(),
            Format::Parquet => pipeline! { read_parquet::<$record>($paths) $($calls)* }.run(),
        }
    };
}

/// Files of one row each, whose ids count from 1.
struct Files(Format, TempDir);

impl Files {
    /// Each is given by its folder, and by its own `day` if it has that column.
    fn new(format: Format, files: &[(&str, Option<u8>)]) -> Self {
        let made = Self(format, tempfile::tempdir().unwrap());
        for (id, &(folder, day)) in (1..).zip(files) {
            let path = &made.path(&format!("{folder}/{id}.data"));
            match day {
                Some(_) => in_format!(format, [Event { id, day }], write path).unwrap(),
                None => in_format!(format, [Id { id }], write path).unwrap(),
            }
        }
        made
    }

    fn path(&self, name: &str) -> PathBuf {
        self.1.path().join(name)
    }

    fn paths(&self, names: &[&str]) -> Vec<PathBuf> {
        names.iter().map(|name| self.path(name)).collect()
    }

    /// Each row's `day`.
    fn days(&self, names: &[&str]) -> Result<Vec<Option<u8>>> {
        let paths = &self.paths(names);
        in_format!(self.0, Event, paths, .map(|event| event.day).collect())
    }

    /// The ids of one day's rows.
    fn on(&self, names: &[&str], day: u8) -> Result<Vec<u8>> {
        let paths = &self.paths(names);
        in_format!(self.0, Event, paths, .filter(|it| it.day == Some(day)).map(|it| it.id).collect())
    }

    fn count_rows(&self, names: &[&str]) -> Result<u64> {
        let paths = &self.paths(names);
        in_format!(self.0, Row, paths, .len())
    }
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let error = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

#[test]
fn a_file_may_not_contradict_a_folder_that_gives_other_files_the_column() {
    for format in FORMATS {
        let later = Files::new(format, &[("day=1", None), ("day=2", Some(3))]);
        let earlier = Files::new(format, &[("day=2", Some(3)), ("day=4", None)]);
        for files in [later, earlier] {
            let parts = ["day=2", "its `day` is ", "its folder says \"2\""];
            assert_fails(files.days(&[""]), &parts);
            [2, 3].into_iter().for_each(|day| assert_fails(files.on(&[""], day), &parts));
            assert_fails(files.count_rows(&[""]), &parts);
        }
    }
}

#[test]
fn a_file_may_repeat_its_folders_value() {
    for format in FORMATS {
        let files = Files::new(format, &[("day=01", Some(1)), ("day=2", None), ("day=3", Some(3))]);
        assert_eq!(files.days(&[""]).unwrap(), [1, 2, 3].map(Some));
        assert_eq!(files.count_rows(&[""]).unwrap(), 3);
        (1..=3).for_each(|day| assert_eq!(files.on(&[""], day).unwrap(), [day]));
    }
}

#[test]
fn each_path_decides_for_itself() {
    for format in FORMATS {
        let files = [("hive/day=1", None), ("hive/day=2", None), ("own/day=9", Some(1))];
        let files = Files::new(format, &files);
        for paths in [["hive", "own"], ["own", "hive"]] {
            let mut ids = files.on(&paths, 1).unwrap();
            ids.sort_unstable();
            assert_eq!(ids, [1, 3], "{format:?}");
        }
        fs::write(files.path("hive/day=2/2.data"), b"\xff").unwrap();
        assert_eq!(files.on(&["hive", "own"], 1).unwrap(), [1, 3]);
    }
}

#[test]
fn a_key_may_not_have_two_values() {
    for format in FORMATS {
        let files = Files::new(format, &[("t/day=1/day=2", None), ("same/day=1/day=1", None)]);
        let parts = ["two of its folders give `day`"];
        assert_fails(files.days(&["t"]), &parts);
        [1, 2].into_iter().for_each(|day| assert_fails(files.on(&["t"], day), &parts));
        assert_eq!(files.on(&["t/day=1"], 2).unwrap(), [1]);
        assert_eq!(files.on(&["t/day=1/*"], 2).unwrap(), [1]);
        assert_eq!(files.on(&["same"], 1).unwrap(), [2]);
        let path = &files.path("t");
        assert_eq!(in_format!(format, Id, path, .len()).unwrap(), 1);
    }
}

#[test]
fn the_folders_in_a_path_fill_the_fields_that_its_files_lack() {
    for format in FORMATS {
        let files = Files::new(format, &[("day=1", None), ("day=2", None), ("day=3", Some(7))]);
        let named = ["day=1/1.data", "day=2/2.data", "day=3/3.data"];
        assert_eq!(files.days(&named).unwrap(), [1, 2, 7].map(Some));
        assert_eq!(files.on(&named, 2).unwrap(), [2]);
        assert_eq!(files.days(&["day=2", "day=2/../day=1"]).unwrap(), [2, 1].map(Some));
    }
}

pipeline! {
    fn import(table: &Path, day: u8, output: &Path) -> (u64, u64) {
        let (events, rejects) = read_csv::<Event>(table).with_rejects();
        let bad = rejects.len();
        if bad > 1 {
            Err("too many bad lines")?;
        }
        let today = events.filter(|event| event.day == Some(day));
        today.write_csv(output);
        (today.len(), bad)
    }
}

#[test]
fn rejects_come_only_from_the_partitions_that_are_wanted() {
    let files = Files::new(Format::Csv, &[("t/day=1", None), ("t/day=2", None)]);
    fs::write(files.path("t/day=1/bad.data"), "id\nx\n").unwrap();
    fs::write(files.path("t/day=2/bad.data"), "id\nx\ny\n").unwrap();
    let (table, output) = (files.path("t"), files.path("out.csv"));
    let outcome = import(&table, 1, &output).run_with(&crate::options()).unwrap();
    assert_eq!((outcome.value, skipped(&outcome.report).files), ((1, 1), 1));
    assert_fails(import(&table, 2, &output).run(), &["too many bad lines"]);

    let files = Files::new(Format::Parquet, &[("day=1", None), ("day=2", None)]);
    fs::write(files.path("day=2/2.data"), "damaged").unwrap();
    let job = pipeline! {
        let (events, rejects) = read_parquet::<Event>(files.path("")).with_file().with_rejects();
        (events.filter(|(_, event)| event.day == Some(1)).len(), rejects.len())
    };
    assert_eq!(job.run().unwrap(), (1, 0));
}
