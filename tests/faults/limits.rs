//! Outputs that are far larger than memory, or have more files than may be open.

#![allow(unsafe_code)]

use std::fs;

use flume_runtime::{Options, pipeline};

use crate::folder::Folder;
use crate::{child, child_argument};

/// The most memory that this process has held, in bytes.
fn peak_memory() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10
}

/// Runs `job` in a process of its own with few files open, and checks its growth in memory.
fn within_limits(job: impl FnOnce(&str, &Options)) -> Option<Folder> {
    const BUDGET: u64 = 32 << 20;
    let Some(root) = child_argument() else {
        let folder = Folder::new();
        assert!(child(&folder.path("")).status().unwrap().success());
        return Some(folder);
    };
    let files = libc::rlimit { rlim_cur: 48, rlim_max: 48 };
    // SAFETY: the pointer is to a live `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &files) }, 0);
    let before = peak_memory();
    job(&root, &Options::new().threads(4).memory(BUDGET).split_size(1));
    assert!(peak_memory() - before < BUDGET, "grew by {}", peak_memory() - before);
    None
}

#[test]
fn rows_that_each_emit_more_than_the_budget_keep_their_order() {
    const ROWS: usize = 40_000;
    let written = within_limits(|root, options| {
        let (input, output) = (format!("{root}in.txt"), format!("{root}out.txt"));
        fs::write(&input, "a\nb\nc\n").unwrap();
        let job = pipeline! {
            read_lines(&input).flat_map(|line| std::iter::repeat_n(line.repeat(999), ROWS)).write_lines(&output);
        };
        job.run_with(options).unwrap();
    });
    if let Some(folder) = written {
        let expected = ["a", "b", "c"].map(|letter| (letter.repeat(999) + "\n").repeat(ROWS));
        assert!(folder.read("out.txt") == expected.concat());
    }
}

#[test]
fn thousands_of_folders_need_few_open_files_and_little_memory() {
    let written = within_limits(|root, options| {
        let output = format!("{root}out/");
        let job = pipeline! {
            from_iter(0..2000 * 30).map(|n| (n % 2000).to_string() + &" ".repeat(1000)).write_lines(&output).partition_by(|line| line[..4].trim().to_owned());
        };
        job.run_with(options).unwrap();
    });
    if let Some(folder) = written {
        for name in 0..2000 {
            let line = format!("{name}{}\n", " ".repeat(1000));
            assert!(folder.read(&format!("out/{name}/part-00000.txt")) == line.repeat(30));
        }
    }
}
