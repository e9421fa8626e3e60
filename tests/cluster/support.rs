//! What the cluster tests share.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use flume_runtime::{Options, Report, pipeline};

pub fn local() -> Options {
    Options::new()
}

pub fn spark() -> Options {
    let master = variable("FLUME_SPARK_MASTER");
    // Short-lived JVMs start sooner without the optimizing compiler.
    let quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
    Options::new()
        .runner("spark")
        .spark_master(master)
        .spark_args(["--driver-java-options", quick])
        .spark_args(["--conf", &format!("spark.executor.extraJavaOptions={quick}")])
}

/// This binary, set to run its job on Spark.
pub fn this_program(arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(arguments).env("FLUME_RUNNER", "spark");
    command
}

pub fn exit_code<T>(result: flume_runtime::Result<T>) -> ExitCode {
    result.map_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)
}

/// Writes `rows` lines of `key,number` with 100 keys, and returns the file's path.
pub fn write_pairs(folder: &Path, rows: u64) -> String {
    let lines: String = (0..rows).map(|n| format!("key{},{n}\n", n * 7 % 100)).collect();
    let path = folder.join("pairs.csv");
    fs::write(&path, format!("key,number\n{lines}")).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Every line of a file, or of a folder's files, each after its subfolder's name.
pub fn sorted_lines(path: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    if path.is_dir() {
        for entry in fs::read_dir(path).unwrap().map(Result::unwrap) {
            let folder = entry.path().is_dir().then(|| entry.file_name());
            lines.extend(sorted_lines(&entry.path()).iter().map(|l| format!("{folder:?} {l}")));
        }
    } else {
        lines.extend(fs::read_to_string(path).unwrap().lines().map(str::to_owned));
    }
    lines.sort();
    lines
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// True for exactly one caller, in any process.
pub fn is_first(marker: &Path) -> bool {
    File::create_new(marker).is_ok()
}

pub fn is_running(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    !state.is_empty() && !state.trim_ascii().starts_with(b"Z")
}

pub fn wait_until(what: &str, is_true: impl Fn() -> bool) {
    for _ in 0..1800 {
        if is_true() {
            return;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("gave up waiting until {what}");
}

/// The rows into and out of each operator.
pub fn row_counts(report: &Report) -> Vec<(Option<u64>, Option<u64>)> {
    report.operators.iter().map(|operator| (operator.rows_in, operator.rows_out)).collect()
}

pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is set by `cluster/test-cluster`"))
}

/// The arguments of `spark-submit` that make these settings.
pub fn conf<const N: usize>(settings: [&str; N]) -> Vec<&str> {
    settings.into_iter().flat_map(|setting| ["--conf", setting]).collect()
}

pub fn new_s3_folder() -> String {
    format!("s3://{}/cluster-{}", variable("FLUME_TEST_BUCKET"), fastrand::u64(..))
}

/// Copies a file or a folder to the S3 server of the separate hosts.
pub fn upload(path: &Path, url: &Path) {
    if path.is_dir() {
        return names_in(path).iter().for_each(|name| upload(&path.join(name), &url.join(name)));
    }
    let key = url.to_str().unwrap().strip_prefix("s3://").unwrap().replace('=', "%3D");
    let user = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(variable).join(":");
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--fail", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"]);
    curl.args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--user", &user]);
    curl.arg("--upload-file").arg(path).arg(format!("{}/{key}", variable("AWS_ENDPOINT_URL_S3")));
    assert!(curl.status().unwrap().success(), "cannot upload {key}");
}

/// Every line of the files below a folder, here or on S3, sorted.
pub fn lines_under(folder: &Path) -> Vec<String> {
    let job = pipeline! { read_lines(folder).allow_empty().sort().collect() };
    job.run_with(&local()).unwrap().value
}

/// Gives what `work` gives for a folder on this machine, and then for one on S3 with Spark.
pub fn here_and_there<T>(work: impl Fn(&Path, &Options) -> T) -> [T; 2] {
    let folder = tempfile::tempdir().unwrap();
    [work(folder.path(), &local()), work(new_s3_folder().as_ref(), &spark())]
}
