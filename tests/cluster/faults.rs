//! Results stay exact when executors and tasks fail, and nothing outlives the job.

use std::fs;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;

use flume_runtime::{CancelHandle, Counter, ErrorKind, Options, pipeline};
use serde::{Deserialize, Serialize};

use crate::support::*;

crate::tests![
    an_executor_is_killed_mid_shuffle,
    a_task_fails_once,
    a_straggler_is_speculated,
    a_task_that_always_fails_leaves_the_old_output,
    a_cancelled_job_leaves_no_process,
    a_killed_driver_leaves_no_process,
];

const ROWS: u64 = 40_000;

static RELAYED: Counter = Counter::new("relayed");

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Fault {
    None,
    KillExecutor,
    PanicOnce,
    Straggle,
    PanicAlways,
}

impl Fault {
    fn strike(self, marker: &Path) {
        match self {
            Self::KillExecutor if is_first(marker) => {
                // A worker's parent is the executor that this test's application started.
                assert!(std::env::args().any(|word| word == "--flume-spark-task"));
                Command::new("kill").args(["-9", &parent_id().to_string()]).status().unwrap();
                sleep_forever(marker);
            }
            Self::PanicOnce if is_first(marker) => panic!("a passing fault"),
            Self::Straggle if is_first(marker) => sleep_forever(marker),
            Self::PanicAlways => panic!("row of \"doom\""),
            _ => {}
        }
    }
}

/// Leaves this process's id in `marker`.
fn sleep_forever(marker: &Path) {
    fs::write(marker, process::id().to_string()).unwrap();
    std::thread::sleep(Duration::from_secs(600));
}

fn sleeper(marker: &Path) -> String {
    wait_until("a worker sleeps", || fs::metadata(marker).is_ok_and(|file| file.len() > 0));
    fs::read_to_string(marker).unwrap()
}

pipeline! {
    /// The fault strikes after a shuffle, in a task that has already written rows.
    fn relay(input: &str, out: &Path, marker: &Path, fault: Fault) -> u64 {
        let rows = read_csv::<(String, u64)>(input).reshuffle();
        rows.map(|(_, number)| number).write_lines(out.join("early/"));
        let relayed = rows.group_by_key().flat_map(|(_, numbers)| numbers);
        let struck = relayed.distinct().inspect(|number| {
            RELAYED.add(1);
            if *number == ROWS / 2 {
                fault.strike(marker);
            }
        });
        struck.write_lines(out.join("late.txt"));
        struck.map(|number| number % 10).count().write_csv(out.join("digits.csv"));
        struck.len()
    }

    pub fn hang(marker: &Path) -> u64 {
        from_iter(0..1).inspect(|_| sleep_forever(marker)).len()
    }
}

/// Returns the marker's text.
fn assert_exact_despite(fault: Fault, options: &Options) -> String {
    let folder = tempfile::tempdir().unwrap();
    let input = write_pairs(folder.path(), ROWS);
    let [expected, out, marker] = ["expected", "out", "marker"].map(|n| folder.path().join(n));
    let control = relay(&input, &expected, &marker, Fault::None).run_with(&local()).unwrap();
    let options = options.clone().split_size("50KB");
    let outcome = relay(&input, &out, &marker, fault).run_with(&options).unwrap();
    assert_eq!((outcome.value, outcome.report.counter("relayed")), (ROWS, ROWS));
    assert_eq!(sorted_lines(&out), sorted_lines(&expected));
    assert_eq!(names_in(&out), ["digits.csv", "early", "late.txt"]);
    assert_eq!(row_counts(&outcome.report), row_counts(&control.report));
    fs::read_to_string(marker).expect("the fault has struck")
}

fn an_executor_is_killed_mid_shuffle() {
    let orphan = assert_exact_despite(Fault::KillExecutor, &spark());
    assert!(!is_running(&orphan));
}

fn a_task_fails_once() {
    assert_exact_despite(Fault::PanicOnce, &spark());
}

fn a_straggler_is_speculated() {
    let settings = ["spark.speculation=true", "spark.speculation.quantile=0.5"];
    let options = spark().spark_args(conf(settings));
    let loser = assert_exact_despite(Fault::Straggle, &options);
    assert!(!is_running(&loser));
}

fn a_task_that_always_fails_leaves_the_old_output() {
    let folder = tempfile::tempdir().unwrap();
    let [out, marker] = ["out", "marker"].map(|name| folder.path().join(name));
    relay(&write_pairs(folder.path(), 10), &out, &marker, Fault::None).run_with(&local()).unwrap();
    let before = sorted_lines(&out);

    let input = write_pairs(folder.path(), ROWS);
    let error = relay(&input, &out, &marker, Fault::PanicAlways).run_with(&spark()).unwrap_err();
    let message = error.to_string();
    assert_eq!(error.kind(), ErrorKind::Panic, "{message}");
    for expected in ["key 20000: panicked: row of \"doom\"", "inspect", "faults.rs"] {
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(sorted_lines(&out), before);
    assert_eq!(names_in(&out), ["digits.csv", "early", "late.txt"]);
}

fn a_cancelled_job_leaves_no_process() {
    let folder = tempfile::tempdir().unwrap();
    let (marker, handle) = (folder.path().join("marker"), CancelHandle::new());
    std::thread::scope(|scope| {
        let job = scope.spawn(|| hang(&marker).run_with(&spark().cancel_handle(&handle)));
        let worker = sleeper(&marker);
        handle.cancel();
        assert_eq!(job.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
        assert!(!is_running(&worker));
    });
}

fn a_killed_driver_leaves_no_process() {
    let folder = tempfile::tempdir().unwrap();
    let marker = folder.path().join("marker");
    let mut command = this_program(&["--hang", marker.to_str().unwrap()]);
    let mut driver = command.env("FLUME_TEMP_DIR", folder.path()).spawn().unwrap();
    let worker = sleeper(&marker);
    let children = Command::new("pgrep").args(["-P", &driver.id().to_string()]).output().unwrap();
    let jvm = String::from_utf8(children.stdout).unwrap();
    assert!(is_running(jvm.trim()));
    driver.kill().unwrap();
    driver.wait().unwrap();
    wait_until("the JVM and the worker end", || !is_running(jvm.trim()) && !is_running(&worker));
    assert!(!names_in(folder.path()).iter().any(|name| name.starts_with("flume-spark-")));
}
