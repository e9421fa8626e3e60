//! Sources and sinks on remote stores: the servers of `cluster/test-cluster`, and those that tests
//! start on loopback. A module that names no store is about S3.

mod azure;
#[path = "../outputs/folder.rs"]
#[allow(dead_code)]
mod folder;
mod gcs;
mod mock;
mod outages;
mod profiles;
mod proxy;
mod refusals;
mod servers;
#[path = "../../flume-runtime/io/tests/contracts/store.rs"]
mod store;
mod tables;
mod web;
mod web_server;
mod workers;

use std::process::Command;

use flume_runtime::{Options, pipeline};

use crate::folder::assert_fails;

/// The server's address. These tests talk to loopback only.
fn server() -> String {
    let url = std::env::var("AWS_ENDPOINT").expect("`cluster/test-cluster env` should be set");
    assert!(url.starts_with("http://127.0.0.1:"));
    url["http://".len()..].to_owned()
}

fn new_root() -> String {
    server();
    format!("s3://{}/{:x}", std::env::var("FLUME_TEST_BUCKET").unwrap(), fastrand::u64(..))
}

pipeline! {
    fn numbers(count: u32, output: &str) {
        from_iter(0..count).write_lines(output);
    }

    fn by_rest(count: u32, folders: u32, output: &str) {
        from_iter(0..count).write_lines(output).partition_by(|n| format!("rest={}", n % folders)).overwrite();
    }

    fn lines(input: &str) -> Vec<String> {
        read_lines(input).allow_empty().collect()
    }
}

fn read(input: &str) -> String {
    lines(input).run().unwrap().join(" ")
}

/// The number of objects that a glob matches.
fn count(glob: &str) -> u64 {
    pipeline! { read_files(glob).allow_empty().len() }.run().unwrap()
}

#[test]
fn s3_is_a_store() {
    flume_runtime::init();
    store::check_contract(new_root().as_ref());
}

#[test]
fn every_format_is_written_and_read() {
    check_formats(new_root());
}

fn check_formats(root: String) {
    let rows: Vec<_> = (0..5000_u32).map(|n| (n, format!("a \"{n}\"\nb"))).collect();
    let write = pipeline! {
        let rows = from_iter(rows.clone());
        rows.write_csv(format!("{root}/a b+%.csv"));
        rows.write_jsonl(format!("{root}/a.jsonl.gz"));
        rows.write_parquet(format!("{root}/parquet/"));
    };
    write.run().unwrap();
    let read = pipeline! {
        let csv = read_csv::<(u32, String)>(format!("{root}/a b+%.csv")).no_header().collect();
        let jsonl = read_jsonl::<(u32, String)>(format!("{root}/*.gz")).collect();
        let parquet = read_parquet::<(u32, String)>(format!("{root}/parquet")).collect();
        [csv, jsonl, parquet]
    };
    let read = read.run_with(&Options::new().split_size(20_000)).unwrap().value;
    assert!(read.iter().all(|read| *read == rows));
    assert_eq!(count(&format!("{root}/parquet/_SUCCESS")), 1);
    assert_eq!(
        count(&format!("{root}/.flume-staging")) + count(&format!("{root}/parquet/.flume-staging")),
        0
    );
}

#[test]
fn a_large_object_goes_up_in_parts_and_comes_down_in_ranges() {
    check_large_objects(new_root());
}

fn check_large_objects(root: String) {
    for path in [format!("{root}/large.txt"), format!("{root}/large/")] {
        pipeline! { from_iter(0..20_000).map(|n| format!("{n:01000}")).write_lines(&path); }
            .run()
            .unwrap();
        let read = pipeline! { read_lines(&path).try_map(|line| line.parse::<u32>()).collect() };
        let read = read.run_with(&Options::new().split_size("3MB")).unwrap().value;
        assert!(read.into_iter().eq(0..20_000));
    }
}

#[test]
fn globs_and_folders_go_past_one_page_of_a_listing() {
    let root = new_root();
    by_rest(1010, 1010, &format!("{root}/out/")).run().unwrap();
    assert_eq!(lines(&format!("{root}/out/")).run().unwrap().len(), 1010);
    assert_eq!(read(&format!("{root}/out/rest=100[89]/*.txt")), "1008 1009");
    assert_eq!(read(&format!("{root}/**/rest=?")), "0 1 2 3 4 5 6 7 8 9");
    assert_eq!(read(&format!("{root}/ou")), "");

    by_rest(4, 2, &format!("{root}/out/")).run().unwrap();
    assert_eq!(read(&format!("{root}/out/*")), "0 2 1 3");
    assert_eq!(count(&format!("{root}/out/*")), 2);
}

#[test]
fn paths_are_refused_as_on_a_disk() {
    let root = new_root();
    numbers(0, &format!("{root}/data[1].txt")).run().unwrap();
    assert_eq!(count(&format!("{root}/data[1].txt")), 1);
    assert_fails(numbers(1, &format!("{root}/")).run(), "it holds data[1].txt");
    let copy = pipeline! { read_lines(&root).write_lines(format!("{root}/data[1].txt")); };
    assert_fails(copy.run(), "an input");
    let hadoop = format!("{root}/data[1].txt").replace("s3:", "s3a:");
    assert_fails(pipeline! { read_lines(&root).write_lines(&hadoop); }.run(), "an input");
    assert_fails(pipeline! { read_lines(format!("{root}/none")).len() }.run(), "no such file");
    assert_fails(numbers(1, "s3://flume-no-such-bucket/a.txt").run(), "NoSuchBucket");
}

#[test]
fn an_object_that_is_replaced_during_the_job_fails_it() {
    check_replaced_input(new_root());
}

fn check_replaced_input(root: String) {
    let path = format!("{root}/in.txt");
    numbers(200_000, &path).run().unwrap();
    let job = pipeline! {
        read_lines(&path).filter(|line| *line == "0").try_map(|_| numbers(200_001, &path).run()).len()
    };
    assert_fails(job.run_with(&Options::new().threads(1).split_size("100KB")), "was replaced");
}

/// Runs the calling test again in a process with other settings, in which [`child_argument`] gives
/// `argument`. Returns what the process printed, if it failed.
fn in_child(argument: &str, variables: &[(&str, &str)]) -> Option<String> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    let output =
        command.env("S3_CHILD", argument).envs(variables.iter().copied()).output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

fn child_argument() -> Option<String> {
    std::env::var("S3_CHILD").ok()
}
