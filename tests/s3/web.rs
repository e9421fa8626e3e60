//! Sources on a web server.

use flume_runtime::{Options, pipeline};

use crate::folder::assert_fails;
use crate::proxy::response;
use crate::web_server::{Manner, Validator, WebServer};
use crate::{lines, numbers, read};

const QUERY: &str = "?list=[a]*&sig=s3cret/x.zst";
const ROWS: u32 = 300_000;

fn with(validator: Validator) -> Manner {
    Manner { validator, ..Manner::default() }
}

/// Each with whether it can be read by range.
fn manners() -> [(Manner, bool); 8] {
    [
        (with(Validator::StrongTag), true),
        (with(Validator::OldTime), true),
        (with(Validator::WeakTag), false),
        (with(Validator::RecentTime), false),
        (with(Validator::None), false),
        (Manner { ignores_ranges: true, ..Manner::default() }, false),
        (Manner { hides_length: true, ..Manner::default() }, false),
        (Manner { validator: Validator::None, ignores_ranges: true, hides_length: true }, false),
    ]
}

/// Lines of one length, 2 MB in all.
fn text(first: u32) -> String {
    (first..first + ROWS).map(|n| format!("{n:06}\n")).collect()
}

#[test]
fn every_format_is_read_from_any_server() {
    let folder = tempfile::tempdir().unwrap();
    let rows: Vec<_> = (0..5000_u32).map(|n| (n, format!("a \"{n}\"\nb"))).collect();
    let names = ["a.csv", "a.jsonl.gz", "a.parquet"];
    let write = pipeline! {
        let rows = from_iter(rows.clone());
        rows.write_csv(folder.path().join(names[0]));
        rows.write_jsonl(folder.path().join(names[1]));
        rows.write_parquet(folder.path().join(names[2]));
    };
    write.run().unwrap();
    for (manner, _) in manners() {
        let server = WebServer::start(manner);
        let [csv, jsonl, parquet] = names.map(|name| {
            server
                .put(&format!("/{name}{QUERY}"), std::fs::read(folder.path().join(name)).unwrap());
            format!("{}/moved/{name}{QUERY}", server.url)
        });
        let empty = server.put("/empty.csv", "");
        let read = pipeline! {
            let csv = read_csv::<(u32, String)>([&csv, &empty]).no_header().collect();
            let jsonl = read_jsonl::<(u32, String)>(&jsonl).collect();
            let parquet = read_parquet::<(u32, String)>(&parquet).collect();
            [csv, jsonl, parquet]
        };
        let outcome = read.run_with(&Options::new().split_size(20_000)).unwrap();
        assert!(outcome.value.iter().all(|read| *read == rows), "{manner:?}");
        assert!(!outcome.report.to_json().contains("s3cret"));
        assert!(!server.state().requests.concat().contains("referer"));
    }
}

#[test]
fn a_file_that_changes_fails_the_job_or_is_read_as_it_was() {
    for (manner, is_ranged) in manners() {
        let server = WebServer::start(manner);
        let url = server.put("/n.txt", text(0));
        let sum = |changes: bool| {
            let job = pipeline! {
                let numbers = read_lines(&url).try_map(|line| line.parse::<u64>());
                numbers.filter(|n| !(changes && *n == 0 && server.put("/n.txt", text(1)).is_empty())).sum()
            };
            job.run_with(&Options::new().threads(1).split_size("300KB"))
                .map(|outcome| outcome.value)
        };
        let expected = (0..u64::from(ROWS)).sum::<u64>();
        assert_eq!(sum(false).unwrap(), expected, "{manner:?}");
        let requests = server.state().requests.len();
        if is_ranged {
            assert!(requests > 3, "{manner:?}");
            assert_fails(sum(true), "was replaced");
        } else {
            assert!(requests <= 2, "{manner:?} got {requests} requests");
            assert_eq!(sum(true).unwrap(), expected, "{manner:?}");
        }
    }
}

#[test]
fn a_server_may_stop_giving_ranges() {
    let server = WebServer::start(Manner::default());
    let url = server.put("/n.txt", text(0));
    let job = pipeline! {
        read_lines(&url).map(|line| { server.state().manner.ignores_ranges = true; format!("{line}\n") }).collect()
    };
    assert!(job.run_with(&Options::new().threads(1)).unwrap().value.concat() == text(0));
}

#[test]
fn a_busy_server_or_a_cut_answer_is_asked_again() {
    let server = WebServer::start(with(Validator::None));
    let url = server.put("/a.txt", "a\nb\n");
    let cut = response(200, "", "a\nb\n").replace("b\n", "");
    server.state().script = vec![response(503, "", ""), cut, String::new()];
    assert_eq!(read(&url), "a b");
}

#[test]
fn addresses_that_differ_only_in_their_queries_are_different_files() {
    let server = WebServer::start(with(Validator::None));
    let urls = ["1", "2"].map(|page| server.put(&format!("/export?page={page}"), page));
    let files = pipeline! {
        read_files(&urls).map(|(path, bytes)| (path.display().to_string(), bytes.to_vec())).collect()
    };
    let name = format!("{}/export", server.url);
    assert_eq!(files.run().unwrap(), [(name.clone(), b"1".to_vec()), (name, b"2".to_vec())]);
}

#[test]
fn errors_say_what_is_wrong_and_show_no_secret() {
    let server = WebServer::start(Manner::default());
    server.put(&format!("/a.csv{QUERY}"), "n\nx\n");
    let url = |path: &str| format!("{}{path}{QUERY}", server.url.replace("//", "//me:s3cret@"));
    let check = |error: flume_runtime::Error, expected: &str| {
        let error = format!("{error} {error:?}");
        assert!(error.contains(expected) && !error.contains("s3cret"), "{error}");
    };
    let count = |path| pipeline! { read_csv::<(u32,)>(url(path)).len() }.run().unwrap_err();
    check(count("/a.csv"), &format!("{}/a.csv:2", server.url));
    assert!(server.state().requests[0].contains("authorization: Basic"));
    check(count("/none.csv"), "no such file");
    assert_eq!(read(&url("/none.csv")), "");
    check(lines(&url("/*.csv")).run().unwrap_err(), "no folders or globs");
    check(
        pipeline! { read_parquet::<(u32,)>(url("/a.csv")).len() }.run().unwrap_err(),
        "as Parquet",
    );
    let endless = response(302, &format!("location: /a.csv{QUERY}\r\n"), "");
    for (path, script, expected) in [
        ("/a.csv", vec![response(403, "", QUERY)], "403 Forbidden"),
        ("/a.csv", vec![response(200, "content-encoding: br\r\n", "?")], "the encoding `br`"),
        ("/a.csv", vec![endless; 11], "too many redirects"),
        ("/data/", vec![response(200, "content-type: text/html\r\n", "<p>")], "no folders"),
    ] {
        server.state().script = script;
        check(count(path), expected);
    }

    let asked = server.state().requests.len();
    check(numbers(1, &url("/out.txt")).run().unwrap_err(), "can only be read");
    let append =
        pipeline! { from_iter([(1,)]).write_parquet(format!("{}/out/", server.url)).append(); };
    check(append.run().unwrap_err(), "can only be read");
    assert_eq!(server.state().requests.len(), asked);
}
