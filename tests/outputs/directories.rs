//! Outputs whose path ends in `/`.

use flume_runtime::{Options, pipeline};

use crate::folder::{Folder, assert_fails};

pipeline! {
    fn parts(count: u32, output: &str) {
        from_iter(0..count).write_csv(output).header(["n"]);
    }

    fn by_rest(count: u32, folders: u32, output: &str) {
        from_iter(0..count).write_csv(output).header(["n"]).partition_by(|n| format!("rest={}", n % folders));
    }

    fn by_name(names: Vec<&str>, output: &str) {
        from_iter(names).write_lines(output).partition_by(|name| name.to_string());
    }
}

#[test]
fn a_directory_has_parts_and_a_marker_even_when_empty() {
    let folder = Folder::new();
    for (count, text) in [(2, "n\n0\n1\n"), (0, "n\n")] {
        parts(count, &folder.path("out/")).run().unwrap();
        assert_eq!(folder.names(), ["out/_SUCCESS", "out/part-00000.csv"]);
        assert_eq!(folder.read("out/part-00000.csv"), text);
    }
}

#[test]
fn a_rerun_leaves_nothing_of_the_earlier_output() {
    let folder = Folder::new();
    by_rest(9, 2, &folder.path("out/")).run().unwrap();
    folder.write("out/rest=1/part-00001.csv", "n\n9\n");
    by_rest(4, 2, &folder.path("out/")).run().unwrap();
    let names = ["out/_SUCCESS", "out/rest=0/part-00000.csv", "out/rest=1/part-00000.csv"];
    assert_eq!(folder.names(), names);
    assert_eq!(folder.read(names[2]), "n\n1\n3\n");
}

#[test]
fn a_directory_that_holds_anything_else_is_refused() {
    for name in ["notes.txt", ".git/HEAD", "rest=0/part-1.csv", "rest=0/_SUCCESS"] {
        let folder = Folder::new();
        folder.write("out/_SUCCESS", "");
        folder.write(&format!("out/{name}"), "mine");
        let before = folder.contents();
        assert_fails(parts(1, &folder.path("out/")).run(), &format!("it holds {name}"));
        assert_eq!(folder.contents(), before);
    }
}

#[test]
fn a_file_that_arrives_during_the_job_is_not_lost() {
    let folder = Folder::new();
    let output = folder.path("out/");
    let job = pipeline! { from_iter([1]).map(|_| folder.write("out/late.txt", "")).write_lines(&output); };
    assert_fails(job.run(), "it holds late.txt");
    assert_eq!(folder.names(), ["out/late.txt"]);
}

#[test]
fn any_name_stays_inside_and_is_read_again() {
    let folder = Folder::new();
    let (output, outside) = (folder.path("a/out/"), folder.path("outside"));
    let mut names = vec!["../x", "..", ".", "", &outside, "_SUCCESS", "y=1/m=2", "a\\b", "a\0b"];
    by_name(names.clone(), &output).run().unwrap();
    assert!(folder.names().iter().all(|name| name.starts_with("a/out/")));
    assert_eq!(folder.names().len(), names.len() + 1);
    assert_eq!(folder.read("a/out/y=1/m=2/part-00000.txt"), "y=1/m=2\n");
    names.sort();
    assert_eq!(pipeline! { read_lines(&output).sort().collect() }.run().unwrap(), names);
    assert_fails(by_name(vec!["a"], &folder.path("file.txt.gz")).run(), "end the path in `/`");
    by_name(vec!["a"], &folder.path("no_slash")).run().unwrap();
    assert_eq!(folder.read("no_slash/a/part-00000.txt"), "a\n");
}

#[test]
fn more_folders_than_a_worker_can_hold_each_keep_their_order() {
    let folder = Folder::new();
    let options = Options::new().threads(4).memory("16MB");
    by_rest(7500, 1500, &folder.path("out/")).run_with(&options).unwrap();
    let contents = folder.contents();
    assert_eq!(contents.len(), 1501);
    for rest in 0..1500 {
        let rows: String = (rest..7500).step_by(1500).map(|n| format!("{n}\n")).collect();
        assert_eq!(contents[&format!("out/rest={rest}/part-00000.csv")], format!("n\n{rows}"));
    }
}
