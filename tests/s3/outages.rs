//! A server that is busy, stalls or loses replies. These tests start a mock and need no other.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use flume_io::store::{self, IfExists};
use flume_runtime::Options;

use crate::mock::{Mishap, Mock};
use crate::{child_argument, in_child, numbers, read};

/// In the child, writes three numbers to the path that it is given and reads them back.
fn is_child() -> bool {
    child_argument()
        .inspect(|path| {
            numbers(3, path).run().unwrap();
            assert_eq!(read(path), "0 1 2");
        })
        .is_some()
}

/// Gives the child's error, if it failed.
fn write_to(mock: &Mock, key: &str) -> Option<String> {
    let variables = [
        ("AWS_ENDPOINT_URL_S3", &*mock.url),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_ACCESS_KEY_ID", "mock-key"),
        ("AWS_SECRET_ACCESS_KEY", "mock-secret"),
    ];
    in_child(&format!("s3://bucket/{key}"), &variables)
}

#[track_caller]
fn assert_writes_a_directory(mock: &Mock) {
    assert_eq!(write_to(mock, "out/"), None);
    let expected = [("out/_SUCCESS", ""), ("out/part-00000.txt", "0\n1\n2\n")];
    assert_eq!(mock.objects(), BTreeMap::from(expected.map(|(k, v)| (k.to_owned(), v.to_owned()))));
}

fn is_part(line: &str) -> bool {
    line.contains("partNumber=")
}

fn is_completion(line: &str) -> bool {
    line.starts_with("POST") && line.contains("uploadId=")
}

#[test]
fn a_dry_run_only_reads() {
    if let Some(root) = child_argument() {
        let Some(root) = root.strip_suffix("dry") else { return assert!(is_child()) };
        let preview = |path: &str| {
            let mut report =
                numbers(5, path).run_with(&Options::new().dry_run(true)).unwrap().report;
            report.outputs.remove(0)
        };
        assert_eq!(preview(root).replaced, [format!("{root}part-00000.txt")]);
        return assert_eq!(preview(&format!("{root}a.txt")).added, [format!("{root}a.txt")]);
    }
    let mock = Mock::start(|_| None);
    assert_writes_a_directory(&mock);
    let writes = || ["PUT ", "POST ", "DELETE "].map(|method| mock.count(method));
    let before = writes();
    assert_eq!((write_to(&mock, "out/dry"), writes()), (None, before));
}

/// A server where the first request that `is_chosen` has a mishap.
fn once(is_chosen: fn(&str) -> bool, mishap: Mishap) -> Mock {
    let mut mishap = Some(mishap);
    Mock::start(move |line| mishap.take_if(|_| is_chosen(line)))
}

#[test]
fn twenty_seconds_of_slow_down_are_waited_out_with_few_requests() {
    if is_child() {
        return;
    }
    let mut since = None;
    let mock = Mock::start(move |line| {
        let is_busy = is_part(line)
            && since.get_or_insert_with(Instant::now).elapsed() < Duration::from_secs(20);
        is_busy.then_some(Mishap::Error(503, "SlowDown"))
    });
    assert_writes_a_directory(&mock);
    assert!((2..=13).contains(&mock.count("partNumber=")), "{}", mock.count("partNumber="));
}

#[test]
fn a_part_that_the_server_timed_out_is_sent_again() {
    if is_child() {
        return;
    }
    let mock = once(is_part, Mishap::Error(400, "RequestTimeout"));
    assert_writes_a_directory(&mock);
    assert_eq!(mock.count("partNumber="), 2);
}

/// It waits for a minute, since the limit that users get is what it tests.
#[test]
fn a_stalled_part_is_sent_again() {
    if is_child() {
        return;
    }
    let mock = once(is_part, Mishap::Stall);
    assert_writes_a_directory(&mock);
    assert_eq!(mock.count("partNumber="), 2);
}

#[test]
fn a_completion_whose_reply_was_lost_counts() {
    if is_child() {
        return;
    }
    let mock = once(is_completion, Mishap::LostReply);
    assert_writes_a_directory(&mock);
    assert_eq!(mock.count("HEAD /bucket/out/part-00000.txt"), 1);
}

#[test]
fn a_put_if_absent_whose_reply_was_lost_counts_and_a_second_writer_fails() {
    if let Some(path) = child_argument() {
        flume_runtime::init();
        return store::of(path.as_ref()).put(path.as_ref(), b"first", IfExists::Fail).unwrap();
    }
    let mock = once(|line| line.starts_with("PUT"), Mishap::LostReply);
    assert_eq!((write_to(&mock, "log"), mock.count("PUT")), (None, 2));
    let error = write_to(&mock, "log").unwrap();
    assert!(error.contains("AlreadyExists"), "{error}");
}

#[test]
fn an_old_object_is_not_taken_for_an_upload_that_the_server_lost() {
    if is_child() {
        return;
    }
    let mut completions = 0;
    let mock = Mock::start(move |line| {
        completions += usize::from(is_completion(line));
        (is_completion(line) && completions > 1).then_some(Mishap::Error(404, "NoSuchUpload"))
    });
    assert_eq!(write_to(&mock, "one.txt"), None);
    let error = write_to(&mock, "one.txt").unwrap();
    assert!(error.contains("NoSuchUpload"), "{error}");
}

#[test]
fn any_request_may_meet_any_passing_mishap() {
    if is_child() {
        return;
    }
    let mishaps: [fn() -> Mishap; 4] = [
        || Mishap::LostReply,
        || Mishap::CutReply,
        || Mishap::Error(500, "InternalError"),
        || Mishap::Error(400, "RequestTimeout"),
    ];
    for mishap in mishaps {
        // Each request fails, and then succeeds. An answer to HEAD has no body to give a code in.
        let mut has_failed = BTreeMap::<String, bool>::new();
        let mock = Mock::start(move |line| {
            let fails = has_failed.entry(line.to_owned()).or_default();
            *fails = !*fails;
            let can_happen =
                !line.starts_with("HEAD") || !matches!(mishap(), Mishap::Error(400, _));
            (*fails && can_happen).then(mishap)
        });
        assert_writes_a_directory(&mock);
        assert_writes_a_directory(&mock);
    }
}

#[test]
fn a_completion_that_fails_under_the_status_200_is_made_again() {
    if is_child() {
        return;
    }
    assert_writes_a_directory(&once(is_completion, Mishap::Error(200, "InternalError")));
}

#[test]
fn a_refusal_is_not_asked_again() {
    if is_child() {
        return;
    }
    let mock = once(is_part, Mishap::Error(403, "AccessDenied"));
    let error = write_to(&mock, "out/").unwrap();
    assert!(error.contains("AccessDenied"), "{error}");
    assert_eq!((mock.count("partNumber="), mock.objects().len()), (1, 0));
}
