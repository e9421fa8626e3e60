//! Running jobs: options, plans, reports, faults and checkpoints.

mod checkpoints;
mod faults;
mod late_writers;
mod plans;
mod reports;
mod threads;

use std::path::{Path, PathBuf};
use std::process::Command;

use flume_runtime::pipeline;

pipeline! {
    fn word_count(input: &Path, output: &Path, min_len: usize) -> u64 {
        let words = read_lines(input).flat_map(|line| line.split(' '));
        let long = words.filter(|word| word.len() >= min_len);
        let counts = long.count();
        counts.write_csv(output);
        counts.len()
    }
}

/// Holds `in.txt`: 3 lines and 7 words, of which 5 have two letters or more, and 3 of those differ.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        std::fs::write(folder.path("in.txt"), "to be\nor a be\nI to\n").unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Runs the test `name` in a process of its own, where [`parent_folder`] gives this folder.
    fn child(&self, name: &str) -> Command {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([name, "--exact", "--nocapture"]).env("PARENT_FOLDER", self.0.path());
        command
    }
}

fn parent_folder() -> Option<PathBuf> {
    std::env::var_os("PARENT_FOLDER").map(PathBuf::from)
}

#[track_caller]
fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
