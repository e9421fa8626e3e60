//! A filter on a partition column leaves the other partitions alone, and changes no result.

use super::*;

#[derive(Deserialize)]
struct Sale {
    day: u8,
    region: Option<String>,
    id: u8,
}

/// Listing a folder that holds a link to nothing is an error.
#[cfg(unix)]
#[test]
fn a_partition_that_is_ruled_out_is_not_listed() {
    let folder = Folder::of(&[
        ("csv/day=1/region=a/p", b"\xff"),
        ("csv/day=2/region=a/p", b"id\n1\n"),
        ("csv/day=2/region=b/p", b"\xff"),
        ("json/day=1/p", b"\xff"),
        ("json/day=2/p", b"{\"id\":2}"),
    ]);
    for link in ["csv/day=1/link", "csv/day=2/region=b/link", "json/day=1/link"] {
        std::os::unix::fs::symlink("nothing", folder.join(link)).unwrap();
    }
    let (csv, json, day) = (folder.join("csv"), folder.join("json/*/*"), 2);
    let job = pipeline! {
        let a = read_csv::<Sale>(&csv).filter(|s| s.day == day && s.region.as_deref() == Some("a"));
        let b = read_jsonl::<Sale>(&json).filter(|s| s.day >= 2);
        let none = read_csv::<Sale>(&csv).filter(|s| s.day > 5);
        (a.map(|s| s.id).collect(), b.map(|s| s.id).collect(), none.len())
    };
    assert_eq!(job.run().unwrap(), (vec![1], vec![2], 0));
    let all = pipeline! { read_csv::<Sale>(&csv).len() }.run();
    assert_error(all.map_err(|error| error.to_string()), &["link"]);
}

#[test]
fn a_files_own_column_is_not_judged_by_its_folder() {
    let folder = Folder::of(&[
        ("csv/day=0/p", b"id,day\n1,5\n2,6\n"),
        ("csv/day=6/p", b"id,day\n3,6\n"),
        ("json/day=0/p", b"{\"id\":1,\"day\":5}\n{\"id\":2,\"day\":6}"),
        ("json/day=6/p", b"{\"id\":3,\"day\":6}"),
    ]);
    let (csv, json) = (folder.join("csv"), folder.join("json"));
    for (day, expected) in [(5, vec![1]), (6, vec![2, 3])] {
        let job = pipeline! {
            let a = read_csv::<Sale>(&csv).filter(|s| s.day == day);
            let b = read_jsonl::<Sale>(&json).filter(|s| s.day == day);
            (a.map(|s| s.id).collect(), b.map(|s| s.id).collect())
        };
        assert_eq!(job.run().unwrap(), (expected.clone(), expected));
    }
}

#[test]
fn an_empty_file_does_not_hide_that_the_others_have_their_own_column() {
    // The order in which folders are listed is the file system's.
    for (empty, full) in [("day=1/p", "day=2/p"), ("day=2/p", "day=1/p")] {
        let folder = Folder::of(&[(empty, b""), (full, b"id,day\n1,5\n")]);
        let path = folder.join("");
        let job = pipeline! { read_csv::<Sale>(&path).filter(|s| s.day == 5).len() };
        assert_eq!(job.run().unwrap(), 1);
    }
}

#[test]
fn own_columns_are_found_at_every_level_of_folders() {
    let folder = Folder::of(&[("day=0/id=0/p", b"id,day\n1,5\n")]);
    let path = folder.join("");
    let job = pipeline! { read_csv::<Sale>(&path).filter(|s| s.day == 5 && s.id == 1).len() };
    assert_eq!(job.run().unwrap(), 1);
}

#[test]
fn a_value_that_an_option_respells_is_not_judged_by_its_text() {
    let folder =
        Folder::of(&[("day=1/region=NA/p", b"id\n1\n"), ("day=1/region=EU/p", b"id\n2\n")]);
    let path = folder.join("");
    let job = pipeline! {
        read_csv::<Sale>(&path).null("NA").filter(|s| s.region.is_none()).map(|s| s.id).collect()
    };
    assert_eq!(job.run().unwrap(), [1]);
}
