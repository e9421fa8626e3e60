//! Outputs on overlays, bind mounts and FUSE, and among other users.
//!
//! These need root, `unshare`, `bindfs` and `setfacl`. Each test mounts in a namespace of its own.

#[path = "../outputs/folder.rs"]
#[allow(dead_code)]
mod folder;
mod fuse;
mod layers;
mod users;

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use flume_runtime::pipeline;

use crate::folder::{Folder, assert_fails};

const IN_NAMESPACE: &str = "FLUME_TEST_IN_NAMESPACE";

/// How many rows this process's jobs have worked on.
static WORK: AtomicU32 = AtomicU32::new(0);

pipeline! {
    /// Writes the numbers from `first` up to `first + 2`.
    fn write(output: &str, how: &str, first: u32) {
        let rows = from_iter(first..first + 2).inspect(|_| _ = WORK.fetch_add(1, Ordering::Relaxed));
        if how == "plain" {
            rows.write_lines(output);
        } else if how == "overwrite" {
            rows.write_lines(output).partition_by(|n| format!("k={}", n % 2)).overwrite();
        } else if how == "append" {
            rows.write_lines(output).partition_by(|n| format!("k={}", n % 2)).append();
        } else {
            rows.write_lines(output).partition_by(|n| format!("k={}", n % 2)).replace_partitions();
        }
    }
}

fn read(input: &str) -> String {
    pipeline! { read_lines(input).sort().collect() }.run().unwrap().join(" ")
}

#[track_caller]
fn assert_refused_before_any_work(folder: &Folder, output: &str, how: &str, reason: &str) {
    let before = (folder.contents(), WORK.load(Ordering::Relaxed));
    assert_fails(write(&folder.path(output), how, 8).run(), reason);
    assert_eq!((folder.contents(), WORK.load(Ordering::Relaxed)), before);
}

/// Runs a command of words in `folder`, and gives what it printed.
#[track_caller]
fn run_in(folder: &Folder, command: &str) -> String {
    let words: Vec<_> = command.split(' ').collect();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(folder.path("")).output();
    let output = output.unwrap_or_else(|cause| panic!("{command}: {cause}"));
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A process that runs the calling test again, after the words of `prefix`.
fn this_test(prefix: &str) -> Command {
    let mut command = Command::new("env");
    command.args(prefix.split(' ')).arg(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command
}

/// Runs the body of the calling test where its mounts and processes end with it.
fn in_namespace(test: impl FnOnce(&Folder)) {
    if std::env::var_os(IN_NAMESPACE).is_some() {
        return test(&Folder::new());
    }
    let outer = Folder::new();
    let mut command = this_test("unshare --mount --pid --fork --mount-proc");
    let output = command.env(IN_NAMESPACE, "1").env("TMPDIR", outer.path("")).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}
