//! Values as other programs spell them, in CSV and JSON Lines alike.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use flume_runtime::Row;
use rust_decimal::Decimal;

use super::*;

#[derive(Deserialize, Serialize)]
struct One<T> {
    value: T,
}

pipeline! {
    fn both<T: DeserializeOwned + Serialize + Send + 'static>(csv: &Path, json: &Path)
        -> (Vec<One<T>>, Vec<String>, Vec<One<T>>, Vec<String>)
    {
        let (cells, bad_cells) = read_csv::<One<T>>(csv).with_rejects();
        let (values, bad_values) = read_jsonl::<One<T>>(json).with_rejects();
        (
            cells.collect(),
            bad_cells.map(|reject| reject.reason).collect(),
            values.collect(),
            bad_values.map(|reject| reject.reason).collect(),
        )
    }
}

/// What `json`, which is also a CSV cell, reads as. The formats must agree, and so must `Row::get`.
#[track_caller]
fn value<T: DeserializeOwned + Serialize + Debug + Send + 'static>(
    json: &str,
) -> Result<String, String> {
    let (csv, json) = (format!("value,x\n{json},x\n"), format!("{{\"value\":{json}}}"));
    let folder = Folder::of(&[("csv", csv.as_bytes()), ("json", json.as_bytes())]);
    let (cells, bad_cells, values, bad_values) =
        both::<T>(&folder.join("csv"), &folder.join("json")).run().unwrap();
    let [cell, value] =
        [cells, values].map(|read| read.first().map(|one| format!("{:?}", one.value)));
    assert_eq!(cell, value, "{json}: {bad_cells:?} {bad_values:?}");
    let rows = csv_rows::<Row>(&folder.join("csv")).run().unwrap();
    assert_eq!(cell, rows[0].get::<T>("value").ok().map(|value| format!("{value:?}")));
    cell.ok_or_else(|| bad_cells.concat())
}

fn text<T: DeserializeOwned + Serialize + Debug + Send + 'static>(
    text: &str,
) -> Result<String, String> {
    value::<T>(&format!("\"{text}\""))
}

#[test]
fn dates_that_can_mean_only_one_day_are_read() {
    for spelling in [
        "2024-03-05",
        "2024-3-5",
        "2024/03/05",
        "20240305",
        "5 Mar 2024",
        "05-MAR-2024",
        "March 5, 2024",
        "Tue, 05 Mar 2024",
        "2024-03-05 00:00:00",
    ] {
        assert_eq!(text::<NaiveDate>(spelling).unwrap(), "2024-03-05", "{spelling}");
    }
    assert_eq!(text::<NaiveDate>("0001-01-01").unwrap(), "0001-01-01");
    for spelling in ["03/05/2024", "05.03.2024", "05-03-24", "5 Mar 24", "2024111", "2023-02-29"] {
        assert_error(text::<NaiveDate>(spelling), &[".date_format("]);
    }
    assert_error(text::<NaiveDate>("2024-03-05 14:30"), &["`NaiveDateTime`"]);
}

#[test]
fn times_are_read_as_databases_write_them_and_keep_their_zones() {
    for spelling in
        ["2024-03-05 14:30:00", "2024-03-05T14:30", "2024/03/05 2:30 PM", "20240305T143000"]
    {
        assert_eq!(text::<NaiveDateTime>(spelling).unwrap(), "2024-03-05T14:30:00", "{spelling}");
    }
    for spelling in [
        "2024-03-05 14:30:00.5+00",
        "2024-03-05T16:30:00.500+02:00",
        "2024-03-05 09:30:00.5 -0500",
        "2024-03-05 14:30:00.500 UTC",
        "2024-03-05t14:30:00.5000000001z",
    ] {
        let read = text::<DateTime<Utc>>(spelling);
        assert_eq!(read.unwrap(), "2024-03-05T14:30:00.500Z", "{spelling}");
    }
    assert_eq!(text::<NaiveTime>("2:30 pm").unwrap(), "14:30:00");
    assert_error(text::<DateTime<Utc>>("2024-03-05 14:30:00"), &["no time zone"]);
    assert_error(text::<NaiveDateTime>("2024-03-05 14:30:00+02"), &["`DateTime<Utc>`"]);
}

#[test]
fn date_formats_add_to_the_usual_spellings() {
    let rows = read!("in.csv", "a,b\n03/05/2024,5.3.24 14:30\n2024-05-03,\n", |path| {
        read_csv::<(NaiveDate, Option<NaiveDateTime>)>(path)
            .date_format("%d/%m/%Y")
            .date_format("%d.%m.%y %H:%M")
            .map(|row| format!("{row:?}"))
            .collect()
    });
    assert_eq!(rows.unwrap(), ["(2024-05-03, Some(2024-03-05T14:30:00))", "(2024-05-03, None)"]);
    let json = |text: &str, format: &str| {
        read!("in.jsonl", text, |path| {
            read_jsonl::<NaiveDate>(path).date_format(format).map(|day| day.to_string()).collect()
        })
    };
    assert_eq!(json("\"03/05/2024\"", "%m/%d/%Y").unwrap(), ["2024-03-05"]);
    assert_error(json("\"03/05/24\"", "%m/%d/%Y"), &["in.jsonl:1", "%m/%d/%Y"]);
    assert_error(json("", "dd/MM/yyyy"), &["strftime"]);
}

#[test]
fn a_visitor_of_the_users_own_gets_the_text() {
    struct DayFirst;
    impl serde::de::Visitor<'_> for DayFirst {
        type Value = NaiveDate;
        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a date")
        }
        fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<NaiveDate, E> {
            NaiveDate::parse_from_str(text, "%Y-%d-%m").map_err(E::custom)
        }
    }
    struct Day(NaiveDate);
    impl<'de> Deserialize<'de> for Day {
        fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            from.deserialize_str(DayFirst).map(Self)
        }
    }
    let days = read!("in", "a\n2024-05-03\n", |path| read_csv::<Day>(path)
        .map(|d| d.0.to_string())
        .collect());
    assert_eq!(days.unwrap(), ["2024-03-05"]);
}

#[test]
fn a_whole_float_is_an_integer() {
    assert_eq!(value::<u8>("7.0").unwrap(), "7");
    assert_eq!(value::<i64>("-9007199254740993.00").unwrap(), "-9007199254740993");
    assert_eq!(value::<Option<i128>>("7.0").unwrap(), "Some(7)");
    for spelling in ["7.5", "7.01", "256.0", "7.05e1"] {
        assert_error(value::<u8>(spelling), &["u8"]);
    }
    assert_error(csv::<(u8, u32)>("a;b\n1;7.000\n"), &["7.000"]);
}

#[test]
fn booleans_are_read_as_postgres_writes_them() {
    assert_eq!(csv("a,b,c,d\nt,f,Yes,N\n"), Ok(vec![(true, false, true, false)]));
}

#[test]
fn a_decimal_is_never_rounded() {
    for spelling in ["1.23456789012345678901234567890123", "0.00000000000000000000000000000001"] {
        assert_error(value::<Decimal>(spelling), &["more digits"]);
        assert_error(text::<Decimal>(spelling), &["more digits"]);
    }
    assert_error(value::<Decimal>("123456789012345678901234567890123"), &["more digits"]);
    let most = "7.9228162514264337593543950335";
    assert_eq!(value::<Decimal>(most).unwrap(), most);
    assert!(
        value::<Decimal>("1.50000000000000000000000000000000000").unwrap().starts_with("1.500")
    );
    assert_eq!(value::<Decimal>("1.5e2").unwrap(), "150");
}

#[test]
fn floats_that_are_not_finite_are_read_as_python_writes_them() {
    for (spelling, read) in [("NaN", "NaN"), ("Infinity", "inf"), ("-Infinity", "-inf")] {
        assert_eq!(value::<f32>(spelling).unwrap(), read);
        assert_eq!(value::<Option<f64>>(spelling).unwrap(), format!("Some({read})"));
        assert_error(value::<u8>(spelling), &["u8"]);
        let text = format!(r#"{{"x":{spelling},"city":"a","y":[{spelling}],"people":1}}"#);
        assert_eq!(
            read!("in", text, |path| read_jsonl::<Town>(path).collect()),
            Ok(vec![town("a", 1)])
        );
    }
}

#[test]
fn a_row_keeps_each_cells_text_and_the_options_it_was_read_with() {
    let rows = read!("in.csv", "n;day;note;gap\n1,50;03/05/2024;\"a;b\";NA\n", |path| {
        read_csv::<Row>(path).decimal_comma().date_format("%d/%m/%Y").null("NA").collect()
    });
    let row = &rows.unwrap()[0];
    assert_eq!((row.get::<&str>("n").unwrap(), row.get::<f64>("n").unwrap()), ("1,50", 1.5));
    assert_eq!(row.get::<NaiveDate>("day").unwrap().to_string(), "2024-05-03");
    assert_eq!((row.get("note").unwrap(), row.get::<Option<u8>>("gap").unwrap()), ("a;b", None));
    let json = read!("in", r#"{"day":"03/05/2024","n":1}"#, |path| read_jsonl::<Row>(path)
        .date_format("%d/%m/%Y")
        .collect());
    assert_eq!(json.unwrap()[0].get::<NaiveDate>("day").unwrap().to_string(), "2024-05-03");
    assert!(csv::<Row>("a,b,,\n1,2,,\n").unwrap()[0].names().eq(["a", "b", "column3", "column4"]));
    let bare = read!("in.csv", "1,2\n", |path| read_csv::<Row>(path).no_header().collect());
    assert!(bare.unwrap()[0].names().eq(["column1", "column2"]));
}
