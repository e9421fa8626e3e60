//! Sources and sinks on the Azure server of `cluster/test-cluster`.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flume_io::store::{self, IfExists};
use flume_runtime::pipeline;

use crate::folder::assert_fails;
use crate::{by_rest, child_argument, count, in_child, numbers, proxy, read};

const KEY: &str = "AZURE_STORAGE_ACCOUNT_KEY";

fn server() -> String {
    let url =
        std::env::var("AZURE_STORAGE_ENDPOINT").expect("`cluster/test-cluster env` should be set");
    let port = url.strip_prefix("http://127.0.0.1:").and_then(|rest| rest.strip_suffix("/flume"));
    format!("127.0.0.1:{}", port.unwrap())
}

fn new_root() -> String {
    server();
    flume_runtime::init();
    format!("az://flume/{:x}", fastrand::u64(..))
}

fn with_account(path: &str) -> String {
    path.replace("az://flume/", "abfss://flume@flume.dfs.core.windows.net/")
}

fn put(path: &str, text: &str) {
    store::of(path.as_ref()).put(path.as_ref(), text.as_bytes(), IfExists::Replace).unwrap();
}

/// Runs the child through a relay, and gives its error.
fn through(
    rule: impl Fn(&str, &dyn Fn(&str) -> String) -> String + Send + Sync + 'static,
) -> Option<String> {
    let endpoint = format!("{}/flume", proxy::intercept(server(), rule));
    in_child(&new_root(), &[("AZURE_STORAGE_ENDPOINT", &endpoint)])
}

#[test]
fn azure_is_a_store() {
    crate::store::check_contract(new_root().as_ref());
}

#[test]
fn files_and_folders_are_written_and_read() {
    crate::check_formats(new_root());
    crate::check_large_objects(new_root());
    crate::check_replaced_input(new_root());
}

#[test]
fn runs_that_race_to_a_delta_table_lose_nothing() {
    let table = new_root();
    let upsert = |run: u32| {
        let rows = (0..10).map(|n| (n * run, format!("a b/{}%", n % 2), run));
        let job = pipeline! {
            let rows = from_iter(rows.clone());
            rows.write_delta(with_account(&table)).header(["id", "part", "run"]).partition_by_columns(["part"]).upsert_by(["id"]);
        };
        job.run().unwrap();
    };
    std::thread::scope(|scope| (1..=11).for_each(|run| drop(scope.spawn(move || upsert(run)))));
    let ids =
        pipeline! { read_delta::<(u32, String, u32)>(&table).map(|row| row.0).sort().collect() };
    let products = std::collections::BTreeSet::from_iter((0..110).map(|n| n % 10 * (n / 10 + 1)));
    assert_eq!(ids.run().unwrap(), Vec::from_iter(products));
    assert_eq!(count(&format!("{table}/_delta_log/*.checkpoint.parquet")), 1);
}

#[test]
fn partitions_are_replaced_and_added_to() {
    crate::tables::check_partitions(with_account(&new_root()));
}

#[test]
fn a_folder_is_overwritten_and_globbed() {
    let root = new_root();
    by_rest(12, 12, &format!("{root}/out/")).run().unwrap();
    assert_eq!(read(&format!("{root}/out/rest=1*")), "1 10 11");
    by_rest(4, 2, &format!("{root}/out/")).run().unwrap();
    assert_eq!(read(&format!("{root}/out")), "0 2 1 3");
    assert_eq!(read(&format!("{root}/out/*/part-00000.txt")), "0 2 1 3");
    assert_eq!(read(&format!("{root}/out/rest=0/part-00000.txt*")), "0 2");
    numbers(0, &format!("{root}/empty.txt")).run().unwrap();
    assert_eq!(count(&format!("{root}/empty.txt")), 1);
    assert_fails(numbers(1, "az://no-such-container/a.txt").run(), "ContainerNotFound");
}

#[test]
fn an_input_is_known_by_either_form_of_its_path() {
    let path = format!("{}/a.txt", new_root());
    numbers(2, &path).run().unwrap();
    for (input, output) in [(path.clone(), with_account(&path)), (with_account(&path), path)] {
        let in_place = pipeline! { read_lines(&input).write_lines(&output); };
        assert_fails(in_place.run(), "Azure has no lock");
    }
}

#[test]
fn an_empty_blob_that_marks_a_folder_is_no_file() {
    let root = new_root();
    for (name, text) in [("t", ""), ("t/day=1", ""), ("t/day=1/a.txt", "a")] {
        put(&format!("{root}/{name}"), text);
    }
    assert_eq!(read(&format!("{root}/t")), "a");
    assert_eq!(count(&format!("{root}/t")), 1);
}

#[test]
fn an_upload_outlasts_another_writer_of_its_blob() {
    let path = format!("{}/a.txt", new_root());
    let (store, folder) = (store::of(path.as_ref()), tempfile::tempdir().unwrap());
    let [first, second, third] = ["first", "second", "third"].map(|text| {
        std::fs::write(folder.path().join(text), text).unwrap();
        store.stage(&folder.path().join(text), path.as_ref()).unwrap()
    });
    store.complete(&first).unwrap();
    store.complete(&second).unwrap();
    assert_eq!(read(&path), "second");
    std::fs::write(folder.path().join("third"), "another file").unwrap();
    assert_fails(
        store.complete(&third).map_err(|cause| flume_runtime::Error::io("write", cause)),
        "discarded this upload",
    );
    assert_eq!(read(&path), "second");
}

#[test]
fn a_job_commits_although_another_has_just_written_its_files() {
    if let Some(root) = child_argument() {
        for output in [format!("{root}/a.txt"), format!("{root}/parts/")] {
            numbers(2, &output).run().unwrap();
            assert_eq!(read(&output), "0 1");
        }
        return;
    }
    let commits = Arc::new(AtomicUsize::new(0));
    let seen = Arc::clone(&commits);
    let error = through(move |head, pass_on| {
        let commit =
            head.strip_prefix("PUT /flume/").and_then(|it| it.split_once("?comp=blocklist"));
        if let Some((blob, _)) = commit
            && seen.fetch_add(1, Ordering::SeqCst).is_multiple_of(2)
        {
            let (path, source) = (format!("az://{blob}"), tempfile::NamedTempFile::new().unwrap());
            std::fs::write(&source, "other").unwrap();
            let store = store::of(path.as_ref());
            store.stage(source.path(), path.as_ref()).and_then(|it| store.complete(&it)).unwrap();
        }
        pass_on(head)
    });
    assert_eq!((error, commits.load(Ordering::SeqCst)), (None, 4));
}

#[test]
fn a_write_whose_reply_is_lost_counts_once() {
    if let Some(root) = child_argument() {
        flume_runtime::init();
        let [log, data] = ["log", "data"].map(|name| format!("{root}/{name}"));
        let store = store::of(Path::new(&root));
        store.put(log.as_ref(), b"ours", IfExists::Fail).unwrap();
        // As for a worker's upload, the file is not there to be sent again.
        let source = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&source, "staged").unwrap();
        let upload = store.stage(source.path(), data.as_ref()).unwrap();
        drop(source);
        assert!(store.complete(&upload).unwrap().is_some());
        return assert_eq!(read(&format!("{root}/*")), "staged ours");
    }
    let writes = Arc::new(AtomicUsize::new(0));
    let seen = Arc::clone(&writes);
    let error = through(move |head, pass_on| {
        let answer = pass_on(head);
        let is_lost =
            head.starts_with("PUT") && seen.fetch_add(1, Ordering::SeqCst).is_multiple_of(2);
        if is_lost { String::new() } else { answer }
    });
    assert_eq!((error, writes.load(Ordering::SeqCst)), (None, 6));
}

#[test]
fn a_copy_that_the_server_gives_up_later_fails_the_job() {
    if let Some(root) = child_argument() {
        let path = format!("{root}/a.txt");
        numbers(1, &path).run().unwrap();
        assert_fails(numbers(2, &path).run(), "ended as `failed`");
        return assert_eq!(read(&path), "0");
    }
    let polls = AtomicUsize::new(0);
    let error = through(move |head, pass_on| {
        if !head.starts_with("HEAD") || !head.contains("/old-0") {
            return pass_on(head);
        }
        let status = ["pending", "failed"][polls.fetch_add(1, Ordering::SeqCst)];
        proxy::response(200, &format!("x-ms-copy-status: {status}\r\n"), "")
    });
    assert_eq!(error, None);
}

#[test]
fn a_token_serves_as_a_key_does_and_no_error_shows_either() {
    if let Some(root) = child_argument() {
        for rows in [1, 2] {
            numbers(rows, &format!("{root}/a.txt")).run().unwrap();
        }
        return assert_eq!(read(&root), "0 1");
    }
    let run = |key: &str, token: &str, endpoint: &str| {
        let variables =
            [(KEY, key), ("AZURE_STORAGE_SAS_TOKEN", token), ("AZURE_STORAGE_ENDPOINT", endpoint)];
        in_child(&new_root(), &variables)
    };
    let endpoint = format!("http://{}/flume", server());
    let token = std::env::var("FLUME_TEST_AZURE_TOKEN").unwrap();
    assert_eq!(run("", &token, &endpoint), None);

    let wrong = token.replace("sig=", "sig=c2VjcmV0");
    let echo = proxy::intercept(server(), |head, _| {
        proxy::response(403, "", head.lines().next().unwrap())
    });
    for (key, token, endpoint, expected) in [
        ("c2VjcmV0", "", &endpoint, "Authorization"),
        ("c2VjcmV0!", "", &endpoint, "ccess"),
        ("", &*wrong, &endpoint, "Authorization"),
        ("", &*wrong, &echo, "403"),
    ] {
        let error = run(key, token, endpoint).unwrap();
        assert!(error.contains(expected) && !error.contains("c2VjcmV0"), "{error}");
    }
}
