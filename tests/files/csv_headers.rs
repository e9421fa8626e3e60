//! Which rows of a CSV file may be dropped as a header or a title.

use std::collections::BTreeMap;
use std::net::IpAddr;

use chrono::NaiveDate;
use flume_runtime::Row;

use super::*;

const AMBIGUOUS: &[&str] = &["in.csv:1:", "could be a record", ".no_header()", ".header(["];

fn pairs(rows: &[(&str, &str)]) -> Vec<(String, String)> {
    rows.iter().map(|&(a, b)| (a.to_owned(), b.to_owned())).collect()
}

#[test]
fn tuples_of_text_that_were_written_with_no_header_lose_no_row() {
    let folder = Folder::of(&[]);
    let path = folder.join("in.csv");
    for rows in [&[("a", "x"), ("b", "y")], &[("a", "x"), ("b", "1")], &[("a", ""), ("", "y")]] {
        let rows = pairs(rows);
        let written = rows.clone();
        pipeline! { from_iter(written).write_csv(&path); }.run().unwrap();
        assert_error(csv::<(String, String)>(std::fs::read(&path).unwrap()), AMBIGUOUS);
        let back = pipeline! { read_csv::<(String, String)>(&path).no_header().collect() };
        assert_eq!(back.run().unwrap(), rows);
    }
}

#[test]
fn a_first_row_that_may_be_a_record_is_refused_whatever_the_types() {
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    enum Size {
        Small,
        Large,
    }
    assert_error(csv::<String>("a\nb\nc\n"), AMBIGUOUS);
    assert_error(csv::<Vec<String>>("a,b\nc,d\n"), AMBIGUOUS);
    assert_error(csv::<Vec<u8>>("1,2\n3,4\n"), AMBIGUOUS);
    assert_error(csv::<(String, bool)>("a,yes\nb,no\n"), AMBIGUOUS);
    assert_error(csv::<(String, char)>("a,x\nb,y\n"), AMBIGUOUS);
    assert_error(csv::<(String, f64)>("a,NaN\nb,1\nc,2\n"), AMBIGUOUS);
    assert_error(csv::<(String, Size)>("a,Small\nb,Large\n"), AMBIGUOUS);
    assert_error(csv::<(String, Option<u8>)>("a,\nb,1\nc,2\n"), AMBIGUOUS);
    assert_error(csv::<(String, NaiveDate)>("a,2024-01-01\nb,2024-01-02\n"), AMBIGUOUS);
    assert_error(csv::<(IpAddr, String)>("10.0.0.1,a\n10.0.0.2,b\n10.0.0.3,c\n"), AMBIGUOUS);
    assert_error(csv::<(String, String)>("a,NA\nb,1\nc,2\n"), AMBIGUOUS);
    assert_error(csv::<(String, String)>("2024-01-01,x\n2024-01-02,1\n2024-01-03,2\n"), AMBIGUOUS);
}

#[test]
fn a_bad_first_record_is_no_header() {
    for first in ["a,NA", "a,$5", "a,5kg", "a,"] {
        assert_error(csv::<(String, u8)>(format!("{first}\nb,1\n")), AMBIGUOUS);
    }
    assert_error(csv::<(NaiveDate, u8)>("2024-01-01,many\n2024-01-02,1\n"), AMBIGUOUS);
}

#[test]
fn a_header_is_known_by_its_types_or_by_the_rows_under_it() {
    assert_eq!(csv("name,n\na,1\n"), Ok(vec![("a".to_owned(), 1)]));
    assert_eq!(csv::<(String, u8)>("name,n\n"), Ok(vec![]));
    assert_eq!(csv("id,y\n0,true\n"), Ok(vec![(0, true)]));
    assert_eq!(csv("a,b\n1,2\n"), Ok(vec![vec![1, 2]]));
    assert_eq!(csv("id,name\n1,a\n,b\n2,c\n"), Ok(pairs(&[("1", "a"), ("", "b"), ("2", "c")])));
    let days = pairs(&[("a", "2024-01-01"), ("b", "2024-01-02")]);
    assert_eq!(csv("name,day\na,2024-01-01\nb,2024-01-02\n"), Ok(days));
    assert_eq!(csv("x,y,unread\na,b,1\nc,d,2\n"), Ok(pairs(&[("a", "b"), ("c", "d")])));
    let hosts = [1, 2].map(|last| (IpAddr::from([10, 0, 0, last]), "a".to_owned()));
    assert_eq!(csv("ip,host\n10.0.0.1,a\n10.0.0.2,a\n"), Ok(hosts.to_vec()));
}

#[test]
fn the_advice_on_an_ambiguous_header_reads_the_file() {
    let text = "name,city\nAnn,Oslo\n";
    assert_error(csv::<(String, String)>(text), &[r#"`.header(["name", "city"])`"#]);
    let rows = read!("in.csv", text, |path| {
        read_csv::<(String, String)>(path).header(["name", "city"]).collect()
    });
    assert_eq!(rows, Ok(pairs(&[("Ann", "Oslo")])));
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Note {
    id: u8,
    note: Option<String>,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Person {
    name: String,
    city: Option<String>,
}

#[test]
fn a_row_above_the_header_that_reads_as_a_record_is_no_title() {
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    struct Daily {
        day: u8,
        n: u8,
    }
    let parts = ["in.csv:1:", "reads as a record", "line 3", ".skip_rows(2)"];
    assert_error(csv::<Daily>("1,10\n2,20\nday,n\n"), &parts);
    assert_error(csv::<Note>("id\n1\n2\nid,note\n3,x\n"), &["in.csv:2:", ".skip_rows(3)"]);
    assert_error(csv::<Note>("1,,\n\nid,note,x\n3,x,y\n"), &["in.csv:1:"]);
    assert_error(csv::<Town>("Towns\n1;Bonn;\npeople;city\n2;Oslo\n"), &["in.csv:2:"]);
    assert_error(csv::<Person>("Ann,Oslo\nname,city\nzoe,Rome\n"), &["in.csv:1:"]);
    assert_error(csv::<Person>("Ann,\nname,city\nzoe,Rome\n"), &["in.csv:1:"]);

    let rows = read!("in.csv", "id\n1\n2\nid,note\n3,x\n", |path| {
        read_csv::<Note>(path).skip_rows(3).collect()
    });
    assert_eq!(rows, Ok(vec![Note { id: 3, note: Some("x".to_owned()) }]));
}

#[test]
fn a_title_is_still_skipped() {
    for title in ["Towns", "Towns,", "Made by,Ann", "Towns\nof 2024\n"] {
        assert_eq!(csv(format!("{title}\ncity,people\na,1\n")), Ok(vec![town("a", 1)]));
    }
    for text in ["Staff,\n,\nname,city\na,b\n", "Staff,,\nname,city,age\na,b,1\n"] {
        assert_eq!(csv(text), Ok(vec![Person { name: "a".into(), city: Some("b".into()) }]));
    }
}

#[test]
fn a_blank_line_is_the_missing_value_of_a_files_only_column() {
    let folder = Folder::of(&[("t/id=7/a.csv", b"note\nx\n\ny\n")]);
    let notes = folder.read("t", |path, options| csv_rows::<Note>(path).run_with(options));
    let notes: Vec<_> = notes.unwrap().into_iter().map(|row| row.note).collect();
    assert_eq!(notes, [Some("x".to_owned()), None, Some("y".to_owned())]);

    let rows = csv::<Row>("n\n1\n\n2\n").unwrap();
    let cells: Vec<Option<u8>> = rows.iter().map(|row| row.get("n").unwrap()).collect();
    assert_eq!(cells, [Some(1), None, Some(2)]);
    assert_eq!(csv::<BTreeMap<String, Option<u8>>>("n\n1\n\n2\n").unwrap().len(), 3);
    assert_eq!(csv::<Note>("id\n1\n\n2\n").unwrap().len(), 2);
}
