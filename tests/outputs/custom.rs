//! The user's own `Sink`.

use std::sync::Mutex;

use flume_runtime::{BoxError, Options, Sink, pipeline};

use crate::folder::{Folder, assert_fails};

#[path = "../../examples/custom_sink.rs"]
#[allow(dead_code)]
mod example;

/// Logs what it is asked to do, and fails at the step `fails_at`.
struct Logged<'a> {
    log: &'a Mutex<Vec<String>>,
    fails_at: &'a str,
}

impl Logged<'_> {
    fn step(&self, step: &str) -> Result<(), BoxError> {
        if step == self.fails_at { Err(format!("no {step} today").into()) } else { Ok(()) }
    }
}

impl Sink for Logged<'_> {
    type Record<'r> = &'r str;
    type Batch = String;
    type Receipt = String;

    fn begin(&self) -> Result<String, BoxError> {
        self.step("begin").map(|()| String::new())
    }

    fn write(&self, batch: &mut String, line: &&str) -> Result<(), BoxError> {
        self.step("write").map(|()| batch.push_str(line))
    }

    fn stage(&self, batch: String) -> Result<String, BoxError> {
        self.step("stage").map(|()| batch)
    }

    fn commit(&self, receipts: Vec<String>) -> Result<(), BoxError> {
        self.log.lock().unwrap().push(format!("commit {}", receipts.concat()));
        self.step("commit")
    }

    fn abort(&self, _: Vec<String>) {
        self.log.lock().unwrap().push("abort".to_owned());
    }
}

pipeline! {
    fn both(input: &str, output: &str, sink: Logged<'_>) {
        let lines = read_lines(input);
        lines.write(sink);
        lines.write_lines(output);
    }
}

fn run(folder: &Folder, input: &str, fails_at: &str) -> (flume_runtime::Result<()>, Vec<String>) {
    let (input, output) = (folder.write("in.txt", input), folder.write("out.txt", "old"));
    let (log, options) = (Mutex::default(), Options::new().threads(4).split_size(2));
    let outcome = both(&input, &output, Logged { log: &log, fails_at }).run_with(&options);
    (outcome.map(drop), log.into_inner().unwrap())
}

#[test]
fn a_sink_is_committed_once_with_its_batches_in_order() {
    for (input, call) in [("a\nb\nc\nd\ne\nf\n", "commit abcdef"), ("", "commit ")] {
        let folder = Folder::new();
        let (outcome, log) = run(&folder, input, "");
        outcome.unwrap();
        assert_eq!(log, [call]);
        assert_eq!(folder.read("out.txt"), input);
    }
}

#[test]
fn a_sink_that_fails_leaves_the_old_files() {
    for (step, call) in
        [("begin", "abort"), ("write", "abort"), ("stage", "abort"), ("commit", "commit ab")]
    {
        let folder = Folder::new();
        let (outcome, log) = run(&folder, "a\nb\n", step);
        assert_fails(outcome, &format!("no {step} today"));
        assert_eq!(log, [call]);
        assert_eq!(folder.read("out.txt"), "old");
    }
}

#[test]
fn the_example_adds_to_its_archive() {
    let folder = Folder::new();
    let input = folder.write("app.log", "ok\nERROR one\nok\nERROR two\n");
    for _ in 0..2 {
        let archive = example::Archive { directory: folder.path("archive").into() };
        example::archive_errors(&input, archive).run().unwrap();
    }
    let contents = folder.contents();
    let archived = contents.iter().filter(|(name, _)| name.starts_with("archive/batch-"));
    assert_eq!(
        archived.map(|(_, text)| &**text).collect::<String>(),
        "ERROR one\nERROR two\n".repeat(2)
    );
    assert!(contents.keys().all(|name| !name.contains("/.")));
}
