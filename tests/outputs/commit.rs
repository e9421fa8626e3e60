//! Which paths a sink takes, and what it leaves there.

use std::fs;
use std::sync::atomic::{AtomicU32, Ordering};

use flume_runtime::pipeline;

use crate::folder::{Folder, assert_fails};

pipeline! {
    fn numbers(count: u32, output: &str) {
        from_iter(0..count).write_lines(output);
    }

    fn copy(input: &str, output: &str) {
        read_lines(input).write_lines(output);
    }

    fn two_sinks(first: &str, second: &str, calls: &AtomicU32) {
        let numbers = from_iter(0..3).inspect(|_| {
            calls.fetch_add(1, Ordering::Relaxed);
        });
        numbers.write_lines(first);
        numbers.write_jsonl(second);
    }
}

#[test]
fn missing_parents_are_created_and_nothing_else_is_left() {
    let folder = Folder::new();
    numbers(2, &folder.path("a/b/out.txt")).run().unwrap();
    assert_eq!(folder.names(), ["a/b/out.txt"]);
    assert_eq!(folder.read("a/b/out.txt"), "0\n1\n");
}

#[test]
fn an_empty_output_replaces_the_old_one() {
    let folder = Folder::new();
    numbers(0, &folder.write("out.txt", "old")).run().unwrap();
    assert_eq!(folder.read("out.txt"), "");
}

#[test]
fn two_sinks_on_one_path_are_refused_before_any_work() {
    let (folder, calls) = (Folder::new(), AtomicU32::new(0));
    for second in ["new/out", "new/./out", "new/other/../out", "new/out/", "new/out/inner", "new/"]
    {
        let (first, second) = (folder.path("new/out"), folder.path(second));
        assert_fails(two_sinks(&first, &second, &calls).run(), "two sinks");
        assert!(folder.names().is_empty());
    }
    assert_eq!(calls.into_inner(), 0);
}

#[test]
fn a_sink_on_an_input_is_refused() {
    let folder = Folder::new();
    folder.write("data/part-00000.txt", "kept\n");
    for input in ["data/part-00000.txt", "data/*.txt", "data"] {
        for output in ["data/part-00000.txt", "data/../data/part-00000.txt", "data/"] {
            assert_fails(copy(&folder.path(input), &folder.path(output)).run(), "an input");
        }
    }
    assert_eq!(folder.read("data/part-00000.txt"), "kept\n");
    assert_eq!(folder.names().len(), 1);
}

#[test]
fn a_file_and_a_directory_do_not_replace_each_other() {
    let folder = Folder::new();
    folder.write("data/notes.txt", "");
    assert_fails(numbers(1, &folder.path("data")).run(), "it is a directory");
    assert_fails(numbers(1, &folder.path("data/notes.txt/")).run(), "it is a file");
    assert_fails(numbers(1, "").run(), "path is empty");
}

#[cfg(unix)]
#[test]
fn links_are_followed() {
    let folder = Folder::new();
    let (real, link) = (folder.path("real.txt"), folder.path("link.txt"));
    std::os::unix::fs::symlink("real.txt", &link).unwrap();
    for count in [1, 2] {
        numbers(count, &link).run().unwrap();
        assert_eq!(folder.read("real.txt").lines().count(), count as usize);
        assert!(fs::symlink_metadata(&link).unwrap().is_symlink());
    }
    assert_fails(copy(&real, &link).run(), "an input");
    assert_fails(copy(&link, &real).run(), "an input");
}

#[cfg(unix)]
#[test]
fn a_new_file_has_the_usual_mode_and_a_replaced_one_keeps_its_own() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    let mode = |path: &str| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let output = folder.path("out.txt");
    numbers(1, &output).run().unwrap();
    assert_eq!(mode(&output), mode(&folder.write("plain.txt", "")));

    fs::set_permissions(&output, fs::Permissions::from_mode(0o640)).unwrap();
    numbers(2, &output).run().unwrap();
    assert_eq!(mode(&output), 0o640);
}

#[cfg(unix)]
#[test]
fn what_is_no_regular_file_is_not_replaced() {
    let folder = Folder::new();
    let _socket = std::os::unix::net::UnixListener::bind(folder.path("socket")).unwrap();
    assert_fails(numbers(1, &folder.path("socket")).run(), "not a regular file");
}

#[cfg(not(feature = "s3"))]
#[test]
fn an_s3_path_names_the_feature_that_it_needs() {
    assert_fails(numbers(1, "s3://bucket/out.txt").run(), "the `s3` feature");
}

#[test]
fn another_scheme_is_refused_rather_than_taken_for_a_folder() {
    for output in ["oss://bucket/out.txt", "hdfs:///out/", "wasbs://box@account/out/"] {
        assert_fails(numbers(1, output).run(), "is not supported");
    }
}
