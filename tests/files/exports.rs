//! Text that other programs export, read with nothing lost or changed.

use chrono::{DateTime, Utc};
use flume_runtime::Row;
use rust_decimal::Decimal;

use super::*;

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Visit {
    id: u32,
    user_id: Option<i64>,
}

#[test]
fn a_json_key_in_another_case_is_read_and_a_near_miss_is_refused() {
    let read = |text: &str| read!("a.jsonl", text, |path| read_jsonl::<Visit>(path).collect());
    let visit = |user_id| Visit { id: 1, user_id };
    assert_eq!(read(r#"{"ID":1,"User_ID":5}"#).unwrap(), [visit(Some(5))]);
    assert_eq!(read(r#"{"USER_ID":4,"id":1,"user_id":5,"userId":6}"#).unwrap(), [visit(Some(5))]);
    assert_eq!(read(r#"{"id":1,"_id":2,"user":3}"#).unwrap(), [visit(None)]);
    assert_error(read(r#"{"id":1,"userId":6}"#), &["a.jsonl:1", "userId", "user_id", "alias"]);
    assert_error(read(r#"{"id":1,"User_Id":5,"USER_ID":6}"#), &["could both be `user_id`"]);

    let rows =
        read!("a.jsonl", r#"{"Email":"a","t":1,"T":2}"#, |path| read_jsonl::<Row>(path).collect());
    let mut row = rows.unwrap().remove(0);
    assert_eq!(row.get::<&str>("email").unwrap(), "a");
    assert!(row.remove("email") && row.remove("t"));
    assert_eq!(Vec::from_iter(row.names()), ["T"]);
}

#[test]
fn a_row_keeps_every_digit_of_a_json_number() {
    let text = "{\"wei\":123456789012345678901234,\"price\":[12345678901234567.89,0.1]}\n\
                {\"wei\":123456789012345678901235,\"price\":[12345678901234567.89,0.1]}\n";
    let folder = Folder::of(&[("in.jsonl", text.as_bytes())]);
    let [input, json, csv] = ["in.jsonl", "out.jsonl", "out.csv"].map(|name| folder.join(name));
    let rows = pipeline! {
        let rows = read_jsonl::<Row>(&input).distinct().sort_by_key(|row| row.get::<u128>("wei").unwrap());
        rows.write_jsonl(&json);
        rows.write_csv(&csv);
        rows.collect()
    };
    let rows = rows.run().unwrap();
    assert_eq!(std::fs::read_to_string(json).unwrap(), text);
    let csv = std::fs::read_to_string(csv).unwrap();
    assert!(csv.contains("\n123456789012345678901235,\"[12345678901234567.89,0.1]\""), "{csv}");
    let prices: Vec<Decimal> = rows[0].get("price").unwrap();
    assert_eq!(format!("{prices:?}"), "[12345678901234567.89, 0.1]");
    assert_eq!(rows[0].get::<f64>("wei").unwrap(), 1.234_567_890_123_456_8e23);

    #[derive(Debug, Deserialize, PartialEq)]
    struct Rest {
        price: Vec<f64>,
        #[serde(flatten)]
        rest: Row,
    }
    let wei = read!("a.jsonl", text, |path| {
        read_jsonl::<Rest>(path).map(|it| it.rest.get::<i128>("wei").unwrap() % 100).collect()
    });
    assert_eq!(wei.unwrap(), [34, 35]);
}

#[test]
fn the_csv_files_of_one_source_give_rows_that_compare_equal() {
    let distinct = |files: &[(&str, &[u8])]| {
        Folder::of(files).read("", |path, options| {
            let rows = pipeline! { read_csv::<Row>(path).distinct().collect() };
            rows.run_with(options)
        })
    };
    let rows = distinct(&[("0.csv", b"id,n\n1,5\n"), ("1.csv", b"N,ID\n5,1\n")]).unwrap();
    assert_eq!(rows.len(), 1, "{rows:?}");
    for second in [&b"2,6\n3,7\n"[..], b"2,six\n3,seven\n"] {
        let rows = distinct(&[("0.csv", b"id,n\n1,5\n"), ("1.csv", second)]);
        assert_error(rows, &["1.csv:1", ".no_header()"]);
    }
    // A year may name a column, and pandas numbers those that have no names.
    assert_eq!(csv::<Row>("country,2023,2024\nNO,1,2\n").unwrap().len(), 1);
    assert_eq!(csv::<Row>("0,1,2\n7,8,9\n").unwrap().len(), 1);
}

#[test]
fn rows_that_are_all_filtered_out_leave_their_header() {
    let folder = Folder::of(&[("t/day=1/a.csv", b"id,n\n1,5\n")]);
    let (input, output) = (folder.join("t"), folder.join("out.csv"));
    pipeline! { read_csv::<Row>(&input).filter(|_| false).distinct().write_csv(&output); }
        .run()
        .unwrap();
    assert_eq!(std::fs::read_to_string(output).unwrap(), "id,n,day\n");
}

#[test]
fn a_rows_folders_are_numbers_only_if_all_of_them_are() {
    let files = ["t/year=2024/zip=007/a.jsonl", "t/year=NULL/zip=12/a.jsonl"];
    let folder = Folder::of(&files.map(|name| (name, &b"{\"id\":1}\n"[..])));
    let (input, output) = (folder.join("t"), folder.join("out.jsonl"));
    pipeline! { read_jsonl::<Row>(&input).write_jsonl(&output); }.run().unwrap();
    assert_eq!(
        std::fs::read_to_string(output).unwrap(),
        "{\"id\":1,\"year\":2024,\"zip\":\"007\"}\n{\"id\":1,\"year\":null,\"zip\":\"12\"}\n"
    );
}

#[test]
fn duckdbs_null_folder_is_none_unless_the_field_is_text() {
    #[derive(Deserialize)]
    struct Keyed<T> {
        id: u8,
        n: Option<T>,
    }
    let folder = Folder::of(&[("n=7/a.csv", b"id\n1\n"), ("n=NULL/a.csv", b"id\n2\n")]);
    let read = folder.read("", |path, options| {
        let both = pipeline! {
            let numbers = read_csv::<Keyed<i64>>(path).map(|it| (it.id, it.n));
            (numbers.collect(), read_csv::<Keyed<String>>(path).filter_map(|it| it.n).collect())
        };
        both.run_with(options)
    });
    assert_eq!(read.unwrap(), (vec![(1, Some(7)), (2, None)], vec!["7".into(), "NULL".into()]));
}

#[derive(Deserialize)]
struct At {
    at: DateTime<Utc>,
}

#[test]
fn a_zone_name_is_never_dropped() {
    let read = |zone: &str| {
        read!("a.csv", format!("at\n2024-03-05 10:00:00.123 {zone}\n"), |path| {
            let times = read_csv::<At>(path).date_format("%F %T%.f %Z");
            times.map(|it| it.at.to_string()).collect()
        })
    };
    assert_eq!(read("UTC").unwrap(), ["2024-03-05 10:00:00.123 UTC"]);
    assert_error(read("America/New_York"), &["`%Z` takes only UTC"]);
}

#[test]
fn a_json_number_is_a_time_in_the_format_given() {
    let times = read!("a.jsonl", r#"{"at":1709632800}"#, |path| {
        let typed = read_jsonl::<At>(path).date_format("%s").map(|it| it.at.to_string());
        let rows = read_jsonl::<Row>(path).date_format("%s");
        let got = rows.map(|it| {
            (it.get::<DateTime<Utc>>("at").unwrap().to_string(), it.get::<i64>("at").unwrap())
        });
        (typed.collect(), got.collect())
    });
    let at = "2024-03-05 10:00:00 UTC".to_owned();
    assert_eq!(times.unwrap(), (vec![at.clone()], vec![(at, 1_709_632_800)]));
    let plain = read!("a.jsonl", r#"{"at":1709632800}"#, |path| read_jsonl::<At>(path).len());
    assert_error(plain, &[".date_format("]);
}

#[test]
fn the_escapes_of_databases_are_read() {
    type Cells = (u8, String, Option<String>);
    let cells =
        |text: &str, last: Option<&str>| vec![(1, text.to_owned(), last.map(str::to_owned))];
    let quoted = |text: &str| {
        read!("a.csv", text, |path| read_csv::<Cells>(path)
            .no_header()
            .escape(b'\\')
            .null("\\N")
            .collect())
    };
    assert_eq!(quoted("1,a\\,b,3\n").unwrap(), cells("a,b", Some("3")));
    assert_eq!(quoted("1,\"one\\\ntwo\",\\N\n").unwrap(), cells("one\ntwo", None));
    // Spark escapes only inside quotes.
    assert_eq!(quoted("1,C:\\temp\\,3\n").unwrap(), cells("C:\\temp\\", Some("3")));

    let bare = |text: &str| {
        read!("a.tsv", text, |path| read_csv::<Cells>(path)
            .no_header()
            .no_quotes()
            .escape(b'\\')
            .collect())
    };
    assert_eq!(bare("1\tone\\ntwo\tC:\\\\tmp\n").unwrap(), cells("one\ntwo", Some("C:\\tmp")));
    assert_eq!(bare("1\t\"a\\\tb\\\nc\t\\N\n").unwrap(), cells("\"a\tb\nc", None));
    assert_eq!(bare("1\ta\\\\\t\\\\N\n").unwrap(), cells("a\\", Some("\\N")));
}

#[test]
fn an_exponent_makes_an_integer_unless_digits_were_probably_lost() {
    assert_eq!(
        csv::<(i64,)>("n\n99999\n1e+05\n-2.5e+07\n").unwrap(),
        [(99_999,), (100_000,), (-25_000_000,)]
    );
    for rounded in ["1.23457E+11", "1.5e0", "1e+30"] {
        assert_error(csv::<(i64,)>(format!("n\n1\n{rounded}\n")), &[rounded]);
    }
}
