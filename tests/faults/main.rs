//! Whatever goes wrong, each output is the old one or the new one, and nothing else is left.
//!
//! Faults are injected below the library, by standing in for the C library's calls.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod errors;
mod extensions;
#[path = "../outputs/folder.rs"]
mod folder;
mod inputs;
mod kills;
mod limits;
mod many_sinks;
mod permissions;
mod tables;
mod trap;

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use flume_runtime::{Options, pipeline};

use crate::folder::Folder;

const OUTPUTS: [&str; 4] = ["a.csv", "parts/", "by_rest/", "new/b.jsonl"];

pipeline! {
    fn four_outputs(root: &str, count: u32) {
        let numbers = from_iter(0..count);
        numbers.map(|n| (n, count)).write_csv(format!("{root}a.csv")).header(["n", "of"]);
        numbers.write_lines(format!("{root}parts/"));
        numbers.write_lines(format!("{root}by_rest/")).partition_by(|n| n % 2 + count).overwrite();
        numbers.write_jsonl(format!("{root}new/b.jsonl"));
    }
}

fn write_outputs(root: &str, count: u32) -> flume_runtime::Result<()> {
    four_outputs(root, count).run_with(&Options::new().threads(2)).map(drop)
}

/// A folder in which three of the four outputs exist.
fn with_old_outputs() -> Folder {
    let folder = Folder::new();
    folder.write("a.csv", "old\n");
    for directory in ["parts", "by_rest"] {
        folder.write(&format!("{directory}/part-00007.txt"), "old\n");
        folder.write(&format!("{directory}/_SUCCESS"), "");
    }
    folder
}

fn new_outputs(count: u32) -> BTreeMap<String, String> {
    let folder = Folder::new();
    write_outputs(&folder.path(""), count).unwrap();
    assert_eq!(folder.read("a.csv").lines().count(), count as usize + 1);
    folder.contents()
}

/// A process that runs the calling test again, in which [`child_argument`] gives `argument`.
fn child(argument: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command.env("FAULTS_CHILD", argument).stdout(Stdio::null());
    command
}

fn child_argument() -> Option<String> {
    std::env::var("FAULTS_CHILD").ok()
}
