//! What workers and executors are set up with.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use flume_runtime::pipeline;

use crate::support::*;

crate::tests![spark_gets_room_for_workers_and_no_keys, workers_spill_to_their_own_temp_dir];

pipeline! {
    /// The command lines of a worker and of its executor, and the worker's temporary folder.
    fn inspect_worker() -> Vec<(String, PathBuf)> {
        let inspect = || {
            let ids = format!("{},{}", std::process::id(), std::os::unix::process::parent_id());
            let lines = Command::new("ps").args(["-ww", "-o", "args=", "-p", &ids]).output().unwrap();
            (String::from_utf8(lines.stdout).unwrap(), std::env::temp_dir())
        };
        from_iter([()]).map(|()| inspect()).collect()
    }
}

/// Spark's event log lists its own settings and Hadoop's, as YARN's settings files do.
fn spark_gets_room_for_workers_and_no_keys() {
    let folder = tempfile::tempdir().unwrap();
    let options = spark().memory("100MiB").spark_args(conf([
        "spark.executor.memoryOverheadFactor=0.5",
        "spark.eventLog.enabled=true",
        "spark.eventLog.compress=false",
        "spark.eventLog.rolling.enabled=false",
        "spark.redaction.regex=nothing is hidden",
        &format!("spark.eventLog.dir={}", folder.path().display()),
    ]));
    let outcome = inspect_worker().run_with(&options).unwrap();
    let name = names_in(folder.path()).pop().unwrap();
    let log = fs::read_to_string(folder.path().join(name)).unwrap();
    // Half of the executor's 1 GiB, and one and a half budgets.
    assert!(log.contains(r#""spark.executor.memoryOverhead":"662m""#));

    let command_lines = &outcome.value[0].0;
    assert!(command_lines.contains("ExecutorBackend"), "{command_lines}");
    for key in
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AZURE_STORAGE_ACCOUNT_KEY"].map(variable)
    {
        let texts = [&log, command_lines, &outcome.report.to_json()];
        assert!(!texts.iter().any(|text| text.contains(&key)));
    }
}

fn workers_spill_to_their_own_temp_dir() {
    let folder = tempfile::tempdir().unwrap();
    let setting = format!("spark.executorEnv.FLUME_TEMP_DIR={}/new", folder.path().display());
    let outcome = inspect_worker().run_with(&spark().spark_args(conf([&setting]))).unwrap();
    assert!(outcome.value[0].1.starts_with(folder.path().join("new")));
}
