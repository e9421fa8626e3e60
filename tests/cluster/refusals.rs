//! A job that cannot run on the cluster gets an error that says what to do.

use std::hash::{BuildHasher, RandomState};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use flume_runtime::{ErrorKind, Result, pipeline};
use serde::{Deserialize, Serialize};

use crate::support::*;

crate::tests![
    without_spark_submit,
    without_init,
    with_an_unreachable_master,
    in_cluster_deploy_mode,
    with_a_setting_that_spark_rejects,
    a_job_that_cannot_be_shipped_still_runs_locally,
    with_a_variable_that_would_not_be_the_same,
    with_a_path_that_workers_cannot_see,
    on_executors_of_another_architecture,
    with_more_items_than_the_driver_holds,
];

struct Handle(u64);

struct Tally(AtomicU64);

#[derive(PartialEq, Serialize, Deserialize)]
struct Step(u64, #[serde(skip)] u64);

pipeline! {
    fn by_skipped_field(step: &Step) -> u64 {
        from_iter(0..3).map(|n| n + step.0 + step.1).sum()
    }

    fn by_skipping_items(hidden: u64) -> u64 {
        from_iter((1..4).map(|n| Step(n, hidden))).map(|step| step.0).sum()
    }

    fn by_atomic(seen: &AtomicU64) -> u64 {
        from_iter(0..4).inspect(|_| _ = seen.fetch_add(1, Relaxed)).sum()
    }

    fn by_lock() -> u64 {
        let seen = Arc::new(Mutex::new(0));
        from_iter(0..4).inspect(|_| *seen.lock().unwrap() += 1).sum()
    }

    fn by_hidden_atomic() -> u64 {
        let tally = Tally(AtomicU64::new(0));
        from_iter(0..4).inspect(|_| _ = tally.0.fetch_add(1, Relaxed)).sum()
    }

    fn by_random_hasher() -> u64 {
        let state = RandomState::new();
        let hash = |n: u64| state.hash_one(n % 6);
        from_iter(0..60).map(|n| hash(n + 1)).distinct().len()
    }

    pub fn count_to(limit: u64) -> u64 {
        from_iter(0..limit).len()
    }

    fn by_parameter(handle: Handle) -> u64 {
        from_iter(0..3).map(|n| n + handle.0).sum()
    }

    fn by_mutable_variable() -> u64 {
        let mut changed = Handle(0);
        changed.0 += 1;
        from_iter(0..3).map(|n| n + changed.0).sum()
    }

    fn by_way_of_a_parameter(origin: &Handle) -> u64 {
        let copy = Handle(origin.0);
        from_iter(0..3).map(|n| n + copy.0).sum()
    }

    fn by_items() -> u64 {
        from_iter((1..4).map(Handle)).map(|handle| handle.0).sum()
    }

    fn between_shuffles(numbers: PCollection<u64>, change: impl Fn(u64) -> u64) -> u64 {
        numbers.reshuffle().map(|n| change(n)).reshuffle().sum()
    }

    fn by_capturing_argument(step: u64) -> u64 {
        between_shuffles(from_iter(0..3), |n| n + step)
    }

    fn count_megabytes(count: usize) -> u64 {
        from_iter((0..count).map(|_| "x".repeat(1 << 20))).len()
    }

    fn count_lines(input: &Path) -> u64 {
        read_lines(input).len()
    }
}

fn assert_says(message: &str, phrases: &[&str]) {
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
}

fn assert_fails<T>(result: Result<T>, kind: ErrorKind, phrases: &[&str]) {
    let error = result.err().expect("the job fails");
    assert_says(&error.to_string(), phrases);
    assert_eq!(error.kind(), kind, "{error}");
}

fn stderr_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

fn without_spark_submit() {
    let empty = tempfile::tempdir().unwrap();
    let mut command = this_program(&["--count"]);
    let message = stderr_of(command.env_remove("SPARK_HOME").env("PATH", empty.path()));
    assert_says(&message, &["spark-submit", "SPARK_HOME"]);
}

fn without_init() {
    let message = stderr_of(&mut this_program(&["--without-init"]));
    assert_says(&message, &["flume_runtime::init();", "first line of `main`"]);
}

fn with_an_unreachable_master() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let master = format!("spark://{closed}");
    let result = count_to(3).run_with(&spark().spark_master(&master));
    assert_fails(result, ErrorKind::Cluster, &[&master, "FLUME_SPARK_MASTER"]);
}

fn in_cluster_deploy_mode() {
    let result = count_to(3).run_with(&spark().spark_args(["--deploy-mode", "cluster"]));
    assert_fails(result, ErrorKind::Config, &["deploy mode"]);
}

/// The value comes back as it was given: split at no space, and expanded by no shell.
fn with_a_setting_that_spark_rejects() {
    let mut command = this_program(&["--count"]);
    let message = stderr_of(command.env("FLUME_SPARK_ARGS", "--conf 'spark.task.cpus=$HOME; two'"));
    assert_says(&message, &["Spark did not start", "$HOME; two"]);
}

macro_rules! assert_local_only {
    ($job:expr, $($phrase:literal),*) => {
        assert_eq!($job.run_with(&local()).unwrap().value, 6);
        assert_fails($job.run_with(&spark()), ErrorKind::Config, &[$($phrase),*]);
    };
}

fn with_a_variable_that_would_not_be_the_same() {
    assert_eq!(by_skipped_field(&Step(1, 0)).run_with(&spark()).unwrap().value, 6);
    assert_local_only!(by_skipped_field(&Step(0, 1)), "`step`", "differs from its copy");
    assert_local_only!(by_atomic(&AtomicU64::new(0)), "`seen`", "its own `Atomic");
    assert_local_only!(by_lock(), "`seen`", "its own `Mutex`");
    assert_local_only!(by_hidden_atomic(), "`tally`", "its own `AtomicU64`");
    assert_local_only!(by_random_hasher(), "`state`", "its own `RandomState`");
    assert_eq!(by_skipping_items(0).run_with(&spark()).unwrap().value, 6);
    assert_fails(
        by_skipping_items(1).run_with(&spark()),
        ErrorKind::Data,
        &["differs from its copy"],
    );
}

fn a_job_that_cannot_be_shipped_still_runs_locally() {
    assert_local_only!(by_parameter(Handle(1)), "`handle`", "Handle", "does not serialize");
    assert_local_only!(by_mutable_variable(), "`changed`", "immutable `let`");
    assert_local_only!(by_way_of_a_parameter(&Handle(1)), "`origin`");
    assert_local_only!(by_items(), "the source", "Handle");
    assert_local_only!(by_capturing_argument(1), "`change`", "does not serialize");
    let expression = || pipeline! { from_iter(0..4_u64).sum() };
    assert_local_only!(expression(), "write the job as a `fn`");
}

/// The link means this process's own open file, so on one machine a worker still lacks it.
fn with_a_path_that_workers_cannot_see() {
    use std::os::fd::AsRawFd;
    let folder = tempfile::tempdir().unwrap();
    let input = write_pairs(folder.path(), 3);
    let files: Vec<_> = (0..64).map(|_| std::fs::File::open(&input).unwrap()).collect();
    let path = format!("/proc/self/fd/{}", files[63].as_raw_fd());
    let result = count_lines(path.as_ref()).run_with(&spark());
    assert_fails(result, ErrorKind::Io, &[&path, "Spark worker", "every machine"]);
}

fn on_executors_of_another_architecture() {
    let options = spark().spark_args(["--driver-java-options", "-Dos.arch=riscv64"]);
    assert_fails(
        count_to(3).run_with(&options),
        ErrorKind::Cluster,
        &["built for Linux on riscv64"],
    );
}

fn with_more_items_than_the_driver_holds() {
    let result = count_megabytes(600).run_with(&spark().spark_args(["--driver-memory", "500m"]));
    assert_fails(result, ErrorKind::Cluster, &["driver ran out of memory", "--driver-memory"]);
}
