//! Jobs on hosts that share nothing, with all their data on S3.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use flume_runtime::{Options, pipeline};

use crate::support::*;

crate::tests![
    the_hosts_share_nothing,
    a_slow_worker_changes_nothing,
    a_worker_is_cut_off_mid_shuffle
];

const ROWS: u64 = 200_000;

fn host_name() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap().trim().to_owned()
}

/// Tells the test that this host has got as far as the caller, and waits for what it does about it.
fn check_in(test: SocketAddr) {
    if let Ok(mut stream) = TcpStream::connect_timeout(&test, Duration::from_secs(2)) {
        stream.set_read_timeout(Some(Duration::from_secs(2))).unwrap();
        _ = stream.write_all(host_name().as_bytes()).and_then(|()| stream.read(&mut [0]));
    }
}

pipeline! {
    /// Each host's name, whether it sees `file`, and whether it inherited a variable of the driver's.
    fn look_around(file: &Path) -> Vec<(String, bool, bool)> {
        let seen = from_iter(0..20).map(|_| {
            std::thread::sleep(Duration::from_millis(400));
            (host_name(), file.exists(), std::env::var_os("FLUME_TEST_BUCKET").is_some())
        });
        seen.distinct().sort().collect()
    }

    /// `test` hears from each task between the first shuffle and the second.
    fn relay(out: &str, test: Option<SocketAddr>) -> u64 {
        let pairs = from_iter(0..200).flat_map(|high| (0..ROWS / 200).map(move |low| (low, high)));
        let groups = pairs.group_by_key().map_init(|| test.map(check_in), |_, group| group);
        let numbers = groups.flat_map(|(low, highs)| highs.map(move |high| high * 1000 + low));
        let spread = numbers.reshuffle();
        spread.write_lines(format!("{out}/numbers/"));
        spread.map(|number| number % 10).count().write_csv(format!("{out}/digits.csv"));
        spread.len()
    }
}

/// A change to a host's link, which is undone when this is dropped.
struct Fault(String);

impl Fault {
    fn new(change: &str, undo: &str) -> Self {
        Self::on_the_switch(change);
        Self(undo.to_owned())
    }

    fn on_the_switch(command: &str) {
        let mut nsenter = Command::new("nsenter");
        nsenter
            .args(["--net", "--target", &variable("FLUME_TEST_SWITCH")])
            .args(command.split(' '));
        assert!(nsenter.status().unwrap().success(), "{command}");
    }
}

impl Drop for Fault {
    fn drop(&mut self) {
        Self::on_the_switch(&self.0);
    }
}

fn assert_exact(options: &Options, test: Option<SocketAddr>) {
    let (folder, out) = (tempfile::tempdir().unwrap(), new_s3_folder());
    let expected = relay(folder.path().to_str().unwrap(), None).run_with(&local()).unwrap();
    let outcome = relay(&out, test).run_with(options).unwrap();
    assert_eq!(outcome.value, ROWS);
    assert_eq!(lines_under(out.as_ref()), lines_under(folder.path()));
    assert_eq!(row_counts(&outcome.report), row_counts(&expected.report));
}

/// Spark starts no stage before both workers are there.
fn on_both_workers() -> Options {
    spark().spark_args(conf([
        "spark.cores.max=2",
        "spark.scheduler.minRegisteredResourcesRatio=1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime=120s",
        "spark.default.parallelism=4",
    ]))
}

fn the_hosts_share_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let seen = look_around(file.path()).run_with(&on_both_workers()).unwrap().value;
    assert_eq!(seen, [("worker1".into(), false, false), ("worker2".into(), false, false)]);
}

fn a_slow_worker_changes_nothing() {
    // The job's own binary has to get through.
    let slow = "tc qdisc add dev worker2 root tbf rate 80mbit burst 32kb latency 400ms";
    let _fault = Fault::new(slow, "tc qdisc del dev worker2 root");
    let speculation = ["spark.speculation=true", "spark.speculation.quantile=0.5"];
    assert_exact(&on_both_workers().spark_args(conf(speculation)), None);
}

/// The first worker to read the first shuffle loses its link, and with it all that it has written.
fn a_worker_is_cut_off_mid_shuffle() {
    let listener = TcpListener::bind((host_name(), 0)).unwrap();
    let address = listener.local_addr().unwrap();
    let cutter = std::thread::spawn(move || {
        let (mut stream, mut name) = (listener.accept().unwrap().0, [0; 7]);
        stream.read_exact(&mut name).unwrap();
        let link = format!("ip link set dev {}", str::from_utf8(&name).unwrap());
        Fault::new(&format!("{link} down"), &format!("{link} up"))
    });
    let impatient = conf([
        "spark.network.timeout=15s",
        "spark.network.timeoutInterval=1s",
        "spark.executor.heartbeatInterval=2s",
        "spark.shuffle.io.maxRetries=0",
    ]);
    assert_exact(&on_both_workers().spark_args(impatient), Some(address));
    assert!(cutter.is_finished(), "no worker was cut off");
    drop(cutter.join().unwrap());
}
