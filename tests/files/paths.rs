//! Which files a path names.

use super::*;

fn tree() -> Folder {
    Folder::of(&[
        ("data[1].csv", b"literal"),
        ("data1.csv", b"matched"),
        ("d[2]/b.txt", b"b"),
        ("d[2]/a.txt", b"a"),
        ("d[2]/_SUCCESS", b"marker"),
        ("d[2]/.hidden.txt", b"hidden"),
        ("d[2]/_work/x.txt", b"work"),
        ("d[2]/day=1/c.txt.gz", &gzip("c")),
    ])
}

fn lines(pattern: &str) -> Result<String, String> {
    let lines =
        tree().read(pattern, |path, o| pipeline! { read_lines(path).collect() }.run_with(o));
    lines.map(|lines| lines.join(" "))
}

#[test]
fn a_name_that_exists_is_never_a_glob() {
    assert_eq!(lines("data[1].csv").unwrap(), "literal");
    assert_eq!(lines("data[0-9].csv").unwrap(), "matched");
    assert_eq!(lines("d[2]/*.txt").unwrap(), "a b");
}

#[test]
fn a_directory_is_read_in_order_without_markers() {
    for pattern in ["d[2]", "d[2]/", "d[2]/*", "d[2]/**"] {
        assert_eq!(lines(pattern).unwrap(), "a b c", "{pattern}");
    }
    assert_eq!(lines("d[2]/**/*.gz").unwrap(), "c");
}

#[test]
fn no_wildcard_leads_into_work_in_progress() {
    for pattern in ["d[2]/**/*", "d[2]/**/*.txt*", "d[2]/{*.txt,*/*}"] {
        assert_eq!(lines(pattern).unwrap(), "a b c", "{pattern}");
    }
    assert_eq!(lines("d[2]/_w*/*").unwrap(), "work");
}

#[test]
fn braces_are_either_of_their_choices() {
    assert_eq!(lines("d[2]/{b,a,absent,a}.txt").unwrap(), "a b");
    assert_eq!(lines("d[2]/{a.txt,day={1,2}/c*}").unwrap(), "a c");
    assert_eq!(lines("data{1}.csv").unwrap(), "matched");
    assert_error(lines("d[2]/{x,y}.txt"), &[".allow_empty()"]);
    let endless = pipeline! { read_lines("{a,b}".repeat(40)).len() }.run();
    assert_error(endless.map_err(|error| error.to_string()), &["choices"]);
    assert_eq!(read!("{a,b}", "literal", |path| read_lines(path).len()), Ok(1));
}

#[test]
fn an_unknown_scheme_is_no_local_folder() {
    for path in ["ftp://host/key", "hdfs:///data"] {
        let error = pipeline! { read_lines(path).allow_empty().len() }.run().unwrap_err();
        assert!(error.to_string().contains("is not supported"), "{error}");
    }
}

#[test]
fn no_match_is_an_error_unless_allowed() {
    assert_error(lines("absent.txt"), &["absent.txt", ".allow_empty()"]);
    assert_error(lines("*.json"), &["*.json", ".allow_empty()"]);
    let count = tree().read("*.json", |path, options| {
        pipeline! { read_lines(path).allow_empty().len() }.run_with(options)
    });
    assert_eq!(count, Ok(0));
}

#[test]
fn a_list_keeps_its_order_and_each_entry_must_match() {
    let folder = tree();
    let read = |names: [&str; 2]| {
        let paths = names.map(|name| folder.join(name));
        pipeline! { read_lines(&paths).collect() }.run().map_err(|error| error.to_string())
    };
    assert_eq!(read(["data1.csv", "d[2]/a.*"]).unwrap(), ["matched", "a"]);
    assert_error(read(["data1.csv", "absent"]), &["absent"]);
}

#[test]
fn records_can_be_paired_with_their_files() {
    let pairs = tree().read("d[2]/*.txt", |path, options| {
        pipeline! {
            read_lines(path).with_file().map(|(file, line)| (&file[file.len() - 5..], line)).collect()
        }
        .run_with(options)
    });
    assert_eq!(format!("{pairs:?}"), r#"Ok([("a.txt", "a"), ("b.txt", "b")])"#);
}

#[test]
fn whole_files_come_in_order() {
    let folder = Folder::of(&[("a", b"\xff\n\0"), ("b", b""), ("c.gz", &gzip("c"))]);
    let files = folder.read("", |path, options| {
        pipeline! {
            read_files(path).map(|(path, bytes)| (path.ends_with("b"), bytes)).collect()
        }
        .run_with(options)
    });
    assert_eq!(files, Ok(vec![(false, vec![255, 10, 0]), (true, vec![]), (false, vec![b'c'])]));
    let count = read!("big", "12345", |path| read_files(path).max_record_size(4).len());
    assert_error(count, &["big", ".max_record_size("]);
}

#[test]
fn many_small_files_keep_their_order() {
    let names: Vec<_> = (0..500).map(|n| format!("{n:03}")).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), name.as_bytes())).collect();
    let lines =
        Folder::of(&files).read("", |path, o| pipeline! { read_lines(path).collect() }.run_with(o));
    assert_eq!(lines, Ok(names));
}
