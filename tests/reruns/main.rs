//! Reruns with `FLUME_CHECKPOINT_DIR`: they equal a run from nothing, and read only what changed.

mod histories;
mod job;
mod savings;

use std::fs;
use std::path::{Path, PathBuf};

use flume_runtime::Options;

use crate::job::{Event, Kind, Results};

/// Has the folders `in`, `out` and `saved`, and the other side of the job's join.
struct Folder {
    root: PathBuf,
    kind: Kind,
    _temporary: Option<tempfile::TempDir>,
}

impl Folder {
    fn new(kind: Kind) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().to_owned();
        fs::create_dir(root.join("in")).unwrap();
        fs::write(root.join("names.csv"), "user,name\n1,Ada\n2,Bo\n5,Cy\n").unwrap();
        Self { root, kind, _temporary: Some(temporary) }
    }

    fn options(&self) -> Options {
        Options::new().threads(2).checkpoint_dir(self.root.join("saved"))
    }

    fn input(&self, name: &str) -> PathBuf {
        self.root.join(format!("in/{name}.{}", self.kind.extension()))
    }

    /// Writes a file of events with these ids.
    fn write(&self, name: &str, ids: std::ops::Range<u64>) {
        self.kind.write(&self.input(name), ids.map(Event::new).collect());
    }

    fn run(&self, least: u64, options: &Options) -> Results {
        self.kind.run(&self.root, "out", least, options).unwrap()
    }

    /// Runs the job with checkpoints, and compares all that it gives with a run that has none.
    #[track_caller]
    fn check(&self, least: u64, options: &Options) -> Results {
        let found = self.run(least, options);
        let expected = self.kind.run(&self.root, "expected", least, &Options::new()).unwrap();
        assert_eq!(found.answers, expected.answers, "{:?}\n{}", self.kind, found.report);
        found
    }

    fn checkpoints(&self) -> Vec<PathBuf> {
        let mut files = files_under(&self.root.join("saved"));
        files.retain(|path| !path.ends_with("lock"));
        files
    }
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else {
        return Vec::from_iter(path.exists().then(|| path.to_owned()));
    };
    let mut files = Vec::from_iter(entries.flat_map(|entry| files_under(&entry.unwrap().path())));
    files.sort();
    files
}

#[track_caller]
fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}
