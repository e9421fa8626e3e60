//! Debugging and operating a job: the places of panics, counters, dry runs, the log and the report.

mod counters;
mod dry_run;
mod log;
mod places;

use std::fs;
use std::path::{Path, PathBuf};

fn write(folder: &Path, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    fs::write(folder.join(name), contents).unwrap();
    folder.join(name)
}

/// A file whose line `n` holds the number `n`.
fn numbers(folder: &Path, count: u64) -> PathBuf {
    write(folder, "numbers.txt", (1..=count).map(|n| format!("{n}\n")).collect::<String>())
}

#[track_caller]
fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
