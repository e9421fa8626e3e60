//! A dry run touches nothing, and foretells what a real one does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use flume_runtime::{BoxError, ErrorKind, Options, Sink, pipeline};

use crate::assert_mentions;

/// Keeps the names of the calls that end it.
struct Calls<'a>(&'a Mutex<Vec<&'static str>>);

impl Sink for Calls<'_> {
    type Record<'r> = (u32, u32);
    type Batch = ();
    type Receipt = ();

    fn begin(&self) -> Result<(), BoxError> {
        Ok(())
    }
    fn write(&self, (): &mut (), _: &(u32, u32)) -> Result<(), BoxError> {
        Ok(())
    }
    fn stage(&self, (): ()) -> Result<(), BoxError> {
        Ok(())
    }
    fn commit(&self, _: Vec<()>) -> Result<(), BoxError> {
        self.0.lock().unwrap().push("commit");
        Ok(())
    }
    fn abort(&self, _: Vec<()>) {
        self.0.lock().unwrap().push("abort");
    }
}

pipeline! {
    fn write(root: &str, mode: &str, days: Vec<u32>, calls: &Mutex<Vec<&'static str>>) {
        let (rows, table) = (from_iter(days).map(|day| (day, day)), format!("{root}/t/"));
        if mode == "plain" {
            rows.write_csv(&table).partition_by(|row| format!("day={}", row.0));
            rows.write_csv(format!("{root}/new/all.csv"));
            rows.write(Calls(calls));
        } else if mode == "overwrite" {
            rows.write_csv(&table).partition_by(|row| format!("day={}", row.0)).overwrite();
        } else if mode == "partitions" {
            rows.write_csv(&table).partition_by(|row| format!("day={}", row.0)).replace_partitions();
        } else {
            rows.write_csv(&table).partition_by(|row| format!("day={}", row.0)).append();
        }
    }
}

/// When `folder` and each thing in it last changed.
fn times(folder: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let inside =
        fs::read_dir(folder).into_iter().flatten().flat_map(|it| times(&it.unwrap().path()));
    inside.chain([(folder.to_owned(), folder.metadata().unwrap().modified().unwrap())]).collect()
}

#[test]
fn it_checks_and_lists_what_it_would_change() {
    let (folder, calls) = (tempfile::tempdir().unwrap(), Mutex::default());
    let root = folder.path().to_str().unwrap();
    let dry = Options::new().dry_run(true).checkpoint_dir(folder.path().join("saved"));
    let preview = |mode, days: &[u32]| {
        let before = times(folder.path());
        let outcome = write(root, mode, days.to_vec(), &calls).run_with(&dry);
        assert_eq!(
            times(folder.path()).into_keys().collect::<Vec<_>>(),
            Vec::from_iter(before.keys().cloned())
        );
        assert!(!cfg!(target_os = "linux") || times(folder.path()) == before);
        outcome.map(|outcome| outcome.report)
    };
    let changes = |mode, days| {
        let output = preview(mode, days).unwrap().outputs.remove(0);
        let lists = [output.added, output.replaced, output.deleted];
        lists.map(|paths| paths.join(" ").replace(&format!("{root}/t/"), ""))
    };
    let day = |day| format!("day={day}/ day={day}/part-00000.csv");

    let first = preview("plain", &[1, 2]).unwrap();
    let lines =
        [format!("would add partition {root}/t/day=2/"), format!("would add {root}/new/all.csv")];
    assert_mentions(&first, &["dry run", &lines[0], &lines[1], "would commit the sink of write"]);
    let real = write(root, "plain", vec![1, 2], &calls).run_with(&Options::new()).unwrap().report;
    assert_eq!(*calls.lock().unwrap(), ["abort", "commit"]);
    for (real, dry) in real.outputs.iter().zip(&first.outputs) {
        assert_eq!((&real.path, real.files, real.bytes), (&dry.path, dry.files, dry.bytes));
        assert!(dry.added.iter().all(|path| Path::new(path).exists()));
    }

    assert_eq!(
        preview("plain", &[1, 2]).unwrap().outputs[1].replaced,
        [format!("{root}/new/all.csv")]
    );
    assert_eq!(changes("overwrite", &[2, 3]), [day(3), day(2), day(1)]);
    assert_eq!(changes("partitions", &[2, 3]), [day(3), day(2), String::new()]);
    let [added, replaced, deleted] = changes("append", &[2]);
    assert!(added.starts_with("day=2/part-00001-") && (replaced + &deleted).is_empty(), "{added}");
    let refusal = preview("plain", &[2]).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Config);
    assert_mentions(refusal, &["would delete the partition day=1"]);
}
