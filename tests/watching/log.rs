//! The plain log, and what it and the report say about threads.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use flume_runtime::{Counter, Options, pipeline};

use crate::{assert_mentions, numbers, write};

static LINES: Counter = Counter::new("two\nlines");

pipeline! {
    fn number(input: &Path, output: &Path) {
        let lines = read_lines(input).try_map(|line| {
            LINES.add(1);
            if line == "bad" { Err("not\n\x1b[31mgood") } else { Ok(line.len()) }
        });
        lines.enumerate().write_csv(output);
    }
}

#[test]
fn every_line_is_plain_and_has_its_time() {
    if let Some(input) = std::env::var_os("INPUT") {
        return drop(number(input.as_ref(), "out.csv".as_ref()).run());
    }
    let folder = tempfile::tempdir().unwrap();
    let stderr = |input: &str, variables: &[(&str, &str)]| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["log::every_line_is_plain_and_has_its_time", "--exact"]);
        child.env("INPUT", write(folder.path(), "in.txt", input)).envs(variables.iter().copied());
        String::from_utf8(child.current_dir(&folder).output().unwrap().stderr).unwrap()
    };
    let dry = stderr("a\n", &[("FLUME_DRY_RUN", "1")]);
    assert_eq!(
        dry,
        "dry run: nothing was published\nwould write out.csv: 1 file, 4 B\nwould add out.csv\n"
    );
    assert!(stderr("bad\n", &[]).is_empty() && !folder.path().join("out.csv").exists());

    let [good, bad] = ["a\nb\n", "a\nbad\n"].map(|input| stderr(input, &[("FLUME_LOG", "info")]));
    for line in good.lines().chain(bad.lines()) {
        let time = chrono::DateTime::parse_from_rfc3339(line.split(' ').next().unwrap());
        assert!(time.is_ok() && !line.contains(char::is_control), "{line:?}");
    }
    let stage = "INFO number: stage 1 (read_lines > write_csv) ended";
    assert_mentions(
        good,
        &[stage, "rows=2", r"counter two\nlines=2", "wrote out.csv: 1 file", "succeeded"],
    );
    assert_mentions(bad, &["ERROR number: failed: try_map", r"in.txt:2: not\n\u{1b}[31mgood"]);
}

#[test]
fn the_report_says_why_a_stage_had_one_thread() {
    let folder = tempfile::tempdir().unwrap();
    let plain = numbers(folder.path(), 3000);
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(&std::fs::read(&plain).unwrap()).unwrap();
    let zipped = write(folder.path(), "in.gz", zipped.finish().unwrap());
    let cases = [
        (&plain, 1, "1KB", "ran on one thread: the job has no more"),
        (&plain, 2, "1MB", "ran on one thread: its source makes only one task"),
        (&plain, 2, "1KB", "ran on one thread at a time: `enumerate`"),
        (&zipped, 2, "1KB", "in.gz is compressed, so it cannot be split"),
    ];
    for (input, threads, split, reason) in cases {
        let options = Options::new().threads(threads).split_size(split);
        let outcome = number(input, &folder.path().join("out.csv")).run_with(&options).unwrap();
        assert_mentions(outcome.report, &["stage 1: ", reason]);
    }
}
