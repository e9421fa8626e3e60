//! `Row`, by itself and through jobs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use flume_runtime::{Options, Row, pipeline};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

fn row_of(value: impl Serialize) -> Row {
    let mut row = Row::new();
    row.set("it", value).unwrap();
    row
}

#[test]
fn setting_and_removing_agree_with_a_list_of_pairs() {
    let mut random = fastrand::Rng::with_seed(13);
    let (mut row, mut model) = (Row::new(), Vec::<(String, Value)>::new());
    for _ in 0..2_000 {
        let name = format!("c{}", random.u8(..40));
        let at = model.iter().position(|(other, _)| *other == name);
        if random.u8(..4) == 0 {
            assert_eq!(row.remove(&name), at.map(|at| model.remove(at)).is_some());
        } else {
            let value = match random.u8(..5) {
                0 => json!(null),
                1 => json!(random.i64(..) >> random.u8(..64)),
                2 => json!(random.u64(..)),
                3 => json!("\u{e9}".repeat(random.usize(..200))),
                _ => json!({"list": [random.f64(), true, []]}),
            };
            row.set(&name, &value).unwrap();
            match at {
                Some(at) => model[at].1 = value,
                None => model.push((name, value)),
            }
        }
        let held = row.names().map(|name| (name.to_owned(), row.get::<Value>(name).unwrap()));
        assert_eq!(held.collect::<Vec<_>>(), model);
    }
}

#[test]
fn a_value_converts_only_where_nothing_is_lost() {
    assert_eq!(row_of(7.0).get::<u8>("it").unwrap(), 7);
    assert_eq!(row_of(Decimal::new(1049, 2)).get::<f64>("it").unwrap(), 10.49);
    assert_eq!(row_of(Decimal::new(-5, 3)).get::<String>("it").unwrap(), "-0.005");
    assert_eq!(row_of(i128::MIN).get::<i128>("it").unwrap(), i128::MIN);
    assert_eq!(row_of(None::<u8>).get::<Option<u8>>("it").unwrap(), None);
    assert!(row_of(7.5).get::<u8>("it").is_err());
    assert!(row_of(1e300).get::<f32>("it").is_err());
    assert!(row_of(i128::MAX).get::<Decimal>("it").is_err());
    assert!(row_of(None::<u8>).get::<u8>("it").is_err());
    let message = row_of(300).get::<u8>("it").unwrap_err().to_string();
    assert!(message.contains("300 from the column `it` as `u8`"), "{message}");
}

#[test]
fn dates_keep_their_kind() {
    let local = NaiveDate::from_ymd_opt(1600, 3, 5).unwrap().and_hms_nano_opt(1, 2, 3, 4).unwrap();
    assert_eq!(row_of(local).get::<NaiveDateTime>("it").unwrap(), local);
    assert_eq!(row_of(local.and_utc()).get::<DateTime<Utc>>("it").unwrap(), local.and_utc());
    assert_eq!(row_of(local.date()).get::<String>("it").unwrap(), "1600-03-05");
    assert_eq!(row_of("1600-03-05").get::<NaiveDate>("it").unwrap(), local.date());
    assert!(row_of(local).get::<DateTime<Utc>>("it").is_err());
}

#[test]
fn nested_values_come_back() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Event {
        Open,
        Paid(Decimal),
        Moved { to: (i8, i8), tags: BTreeMap<u8, Option<String>> },
    }
    let moved =
        Event::Moved { to: (1, -1), tags: BTreeMap::from([(1, None), (2, Some("b".into()))]) };
    let events = vec![Event::Open, Event::Paid(Decimal::TEN), moved];
    assert_eq!(row_of(&events).get::<Vec<Event>>("it").unwrap(), events);
}

#[test]
fn a_missing_column_is_none_or_an_error() {
    let row = row_of(1);
    assert_eq!(row.get::<Option<u8>>("other").unwrap(), None);
    let message = row.get::<u8>("other").unwrap_err().to_string();
    assert!(message.contains("no column `other`") && message.contains("\"it\""), "{message}");
    let message = row.get::<Option<u8>>("i_t").unwrap_err().to_string();
    assert!(message.contains("did you mean `it`"), "{message}");
}

#[test]
fn json_keeps_its_order_and_its_types() {
    let text = r#"{"z":1,"a":{"y":[1.5,null],"b":"7"},"m":18446744073709551615}"#;
    let row: Row = serde_json::from_str(text).unwrap();
    assert_eq!(serde_json::to_string(&row).unwrap(), text);
    assert!(format!("{row:?}").starts_with(r#"{"z": 1, "a": {"y": [1.5, null], "b": "7"}"#));
}

/// Rows with three different lists of columns.
fn varied(n: u32) -> Row {
    let mut row = Row::new();
    row.set("a column with a long name", n).unwrap();
    match n % 3 {
        0 => row.set("day", NaiveDate::from_yo_opt(2024, n % 366 + 1)).unwrap(),
        1 => row.set("ratio", f64::NAN).unwrap(),
        _ => {}
    }
    row
}

#[test]
fn rows_cross_shuffles_without_their_names() {
    for options in [Options::new(), Options::new().threads(3).memory("64KB")] {
        let job = pipeline! {
            from_iter(0..6_000).map(|n| varied(n % 3_000)).distinct().reshuffle().collect()
        };
        let mut outcome = job.run_with(&options).unwrap();
        outcome.value.sort_by_key(|row| row.get::<u32>("a column with a long name").unwrap());
        assert_eq!(outcome.value, (0..3_000).map(varied).collect::<Vec<_>>());
    }
    let job = pipeline! { from_iter(0..3_000).map(varied).reshuffle().len() };
    assert!(job.run_with(&Options::new()).unwrap().report.bytes_shuffled() < 3_000 * 24);
}

#[test]
fn rows_whose_columns_all_differ_cross_too() {
    let named = |n: u32| {
        let mut row = Row::new();
        row.set(&format!("{n:2000}"), n).unwrap();
        row
    };
    let job = pipeline! {
        from_iter(0..2_500).map(|n| (n, named(n))).reshuffle().filter(|(n, row)| *row == named(*n)).len()
    };
    assert_eq!(job.run().unwrap(), 2_500);
}

#[test]
fn a_csv_cell_keeps_its_text_through_a_shuffle() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in.csv"), folder.path().join("out.csv"));
    std::fs::write(&input, "Id,price,note,secret\n010,\"2,50\",NA,b\n007,\"1,50\",\"a,b\",a\n")
        .unwrap();
    let change = |mut row: Row| -> flume_runtime::Result<Row> {
        row.set("twice", row.get::<Decimal>("price")? * Decimal::TWO)?;
        row.set("has_note", row.get::<Option<&str>>("note")?.is_some())?;
        row.remove("secret");
        Ok(row)
    };
    let job = pipeline! {
        read_csv::<Row>(&input)
            .delimiter(b',')
            .decimal_comma()
            .null("NA")
            .sort_by_key(|row| row.get::<u32>("id").unwrap())
            .try_map(change)
            .write_csv(&output);
    };
    job.run().unwrap();
    let expected = "Id,price,note,twice,has_note\n007,\"1,50\",\"a,b\",3.00,true\n010,\"2,50\",NA,5.00,false\n";
    assert_eq!(std::fs::read_to_string(&output).unwrap(), expected);
}

fn announce(_: &Row) {
    println!("was read");
}

pipeline! {
    fn collect_rows(input: &Path) -> Vec<Row> {
        read_jsonl::<Row>(input).inspect(announce).collect()
    }
}

/// Set in a child process, to the file whose rows it is to collect and print.
const INPUT: &str = "FLUME_TEST_ROWS";

#[test]
fn another_process_reads_rows_from_a_checkpoint() {
    if let Some(input) = std::env::var_os(INPUT).map(PathBuf::from) {
        let options = Options::new().checkpoint_dir(input.with_extension("checkpoints"));
        return println!("{:?}", collect_rows(&input).run_with(&options).unwrap().value);
    }
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("rows.jsonl");
    std::fs::write(&input, "{\"a\":1}\n{\"b\":\"x\"}\n").unwrap();
    for is_resumed in [false, true] {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args(["another_process_reads_rows", "--nocapture"]).env(INPUT, &input);
        let printed = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(printed.contains(r#"[{"a": 1}, {"b": "x"}]"#), "{printed}");
        assert_eq!(printed.contains("was read"), !is_resumed, "{printed}");
    }
}

/// The lines that a job writes for the rows of `text`, each changed by `change`.
fn changed(name: &str, text: &str, change: fn(&mut Row)) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join(name), folder.path().join("output"));
    std::fs::write(&input, text).unwrap();
    let change = |mut row| {
        change(&mut row);
        row
    };
    if name.ends_with("csv") {
        pipeline! { read_csv::<Row>(&input).map(&change).write_csv(&output); }.run().unwrap();
    } else {
        pipeline! { read_jsonl::<Row>(&input).map(&change).write_jsonl(&output); }.run().unwrap();
    }
    std::fs::read_to_string(output).unwrap()
}

#[test]
fn set_remove_and_contains_find_what_get_finds_and_leave_no_copy() {
    let mask = |row: &mut Row| {
        assert!(row.contains("email"));
        row.set("email", vec![1]).unwrap();
        row.set("email", "***").unwrap();
        assert_eq!(row.get::<&str>("email").unwrap(), "***");
    };
    let remove = |row: &mut Row| {
        assert!(row.remove("email") && !row.contains("email"));
        assert_eq!(row.get::<Option<&str>>("email").unwrap(), None);
    };
    assert_eq!(changed("a.csv", "id,Email\n1,a@b\n", mask), "id,Email\n1,***\n");
    assert_eq!(
        changed("a.csv", "EMAIL,id,Email\na@b,1,a@b\n", mask),
        "EMAIL,id,Email\n***,1,***\n"
    );
    assert_eq!(changed("a.csv", "id, Email\n1, a@b\n", remove), "id\n1\n");
    assert_eq!(changed("a.csv", "Email,id,email\na@b,1,a@b\n", remove), "id\n1\n");

    let twice = "{\"email\":\"a@b\",\"id\":1,\"email\":\"c@d\"}\n";
    assert_eq!(changed("a.jsonl", twice, remove), "{\"id\":1}\n");
    assert!(!changed("a.jsonl", twice, mask).contains('@'));
    assert_eq!(changed("a.jsonl", "{\"Email\":1,\"id\":1}\n", remove), "{\"id\":1}\n");

    // Each of these has a name of its own.
    assert_eq!(changed("a.csv", "t,T\n1,2\n", |row| row.set("T", 3).unwrap()), "t,T\n1,3\n");
}

#[test]
fn a_wide_row_that_is_changed_often_agrees_with_a_list_of_pairs() {
    let mut random = fastrand::Rng::with_seed(14);
    let (mut row, mut model) = (Row::new(), Vec::<(String, String)>::new());
    for step in 0..20_000 {
        let name = format!("{}{}", ["c", "C"][random.usize(..2)], random.u8(..90));
        let at = model.iter().position(|(other, _)| other.eq_ignore_ascii_case(&name));
        assert_eq!(row.get::<Option<String>>(&name).unwrap(), at.map(|at| model[at].1.clone()));
        let value = "x".repeat(random.usize(..30));
        match (random.u8(..4), at) {
            (0, _) => assert_eq!(row.remove(&name), at.map(|at| model.remove(at)).is_some()),
            (_, Some(at)) => {
                row.set(&name, &value).unwrap();
                model[at].1 = value;
            }
            (_, None) => {
                row.set(&name, &value).unwrap();
                model.push((name, value));
            }
        }
        assert_eq!(row.len(), model.len());
        if step % 700 == 0 {
            let pairs: Vec<_> =
                model.iter().map(|(name, value)| format!("{name:?}:{value:?}")).collect();
            assert_eq!(serde_json::to_string(&row).unwrap(), format!("{{{}}}", pairs.join(",")));
        }
    }
    let rows = [row.clone(), row.clone()];
    assert_eq!(pipeline! { from_iter(rows).distinct().collect() }.run().unwrap(), [row]);
}
