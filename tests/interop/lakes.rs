//! Parquet as other programs leave it, read and copied with its meaning kept.

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime};
use flume_runtime::{Row, pipeline};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::folder::{Folder, assert_fails};
use crate::python;

fn inputs() -> Folder {
    let folder = Folder::new();
    python("lake_files.py", &["write", &folder.path("")]);
    folder
}

fn describe(path: &str) -> Value {
    serde_json::from_slice(&python("lake_files.py", &["describe", path])).unwrap()
}

pipeline! {
    fn copy(input: &str, output: &str, keeps_rows: bool) {
        read_parquet::<Row>(input).filter(|_| keeps_rows).write_parquet(output);
    }

    fn append(input: &str, table: &str) {
        read_parquet::<Row>(input).write_parquet(table).append();
    }

    fn to_json(input: &str, output: &str) {
        read_parquet::<Row>(input).write_jsonl(output);
    }
}

#[test]
fn a_copy_keeps_arrows_types_and_the_metadata_even_with_no_rows() {
    let folder = inputs();
    let output = folder.path("copy.parquet");
    for name in ["types/0.parquet", "geo.parquet"] {
        let (input, parse) = (folder.path(name), |mut about: Value| {
            if let Some(geo) = about["metadata"].get_mut("geo") {
                *geo = serde_json::from_str(geo.as_str().unwrap()).unwrap();
            }
            about
        });
        let mut expected = parse(describe(&input));
        copy(&input, &output, true).run().unwrap();
        assert_eq!(parse(describe(&output)), expected);
        expected["rows"] = json!([]);
        copy(&input, &output, false).run().unwrap();
        assert_eq!(parse(describe(&output)), expected);
    }
    // The order of a copy's categories would be that of its rows.
    copy(&folder.path("ranked.parquet"), &output, true).run().unwrap();
    assert!(describe(&output)["types"]["size"].as_str().unwrap().ends_with("ordered=0>"));
    for keeps_rows in [true, false] {
        copy(&folder.path("years"), &output, keeps_rows).run().unwrap();
        assert_eq!(describe(&output)["types"], json!({"id": "int16", "year": "int64"}));
    }
}

#[test]
fn an_append_has_the_tables_arrow_types_or_is_refused() {
    let folder = inputs();
    let (table, more) = (folder.path("types/"), folder.path("more.parquet"));
    let before = describe(&table);
    copy(&table, &more, true).run().unwrap();
    append(&more, &table).run().unwrap();
    assert_fails(append(&folder.path("milliseconds.parquet"), &table).run(), "two units");
    let (after, rows) = (describe(&table), before["rows"].as_array().unwrap());
    assert_eq!(after["types"], before["types"]);
    assert_eq!(after["rows"], json!([&rows[..], rows].concat()));
}

#[test]
fn the_files_of_one_source_may_differ_in_their_columns() {
    #[derive(Deserialize)]
    struct New {
        n: Option<i64>,
    }
    let folder = inputs();
    let (cases, grown) = (folder.path("cases"), folder.path("grown"));
    let read = pipeline! {
        (read_parquet::<Row>(&cases).distinct().len(), read_parquet::<New>(&grown).map(|it| it.n).collect())
    };
    assert_eq!(read.run().unwrap(), (1, vec![Some(5), None]));
    copy(&cases, &folder.path("copy.parquet"), true).run().unwrap();
    let rows = &describe(&folder.path("copy.parquet"))["rows"];
    assert_eq!(*rows, json!([{"id": 1, "n": 5}, {"id": 1, "n": 5}]));
}

#[test]
fn a_date_and_its_midnight_read_as_each_other() {
    let folder = inputs();
    let read = |name| {
        let path = folder.path(name);
        pipeline! { read_parquet::<(NaiveDate, NaiveDateTime)>(&path).collect() }.run()
    };
    assert_eq!(
        format!("{:?}", read("dates.parquet").unwrap()),
        "[(2024-03-05, 2024-03-05T00:00:00)]"
    );
    assert_fails(read("noon.parquet"), "`stamp`");
}

#[test]
fn long_decimals_and_unmarked_text_keep_their_values() {
    let folder = inputs();
    let (long, json) = (folder.path("long.parquet"), folder.path("out.jsonl"));
    let read =
        pipeline! { (read_parquet::<Decimal>(&long).sum(), read_parquet::<f64>(&long).sum()) };
    assert_eq!(read.run().unwrap(), (Decimal::new(925, 2), 9.25));
    copy(&long, &folder.path("copy.parquet"), true).run().unwrap();
    assert_eq!(
        describe(&folder.path("copy.parquet"))["rows"],
        json!([{"n": "12.25"}, {"n": "-3.00"}])
    );
    to_json(&folder.path("binary.parquet"), &json).run().unwrap();
    assert_eq!(folder.read("out.jsonl"), "{\"city\":\"Oslo\"}\n");
}

#[test]
fn json_comes_back_from_parquet_as_json() {
    let folder = Folder::new();
    let text = "{\"a\":1,\"meta\":{\"lang\":\"en\"}}\n{\"a\":\"x\",\"meta\":{\"n\":[1]}}\n";
    let (input, parquet) = (folder.write("in.jsonl", text), folder.path("a.parquet"));
    let undeclared = pipeline! { read_jsonl::<Row>(&input).write_parquet(&parquet); };
    assert_fails(undeclared.run(), ".column_type(\"a\", \"json\")");
    pipeline! { read_jsonl::<Row>(&input).write_parquet(&parquet).column_type("a", "json"); }
        .run()
        .unwrap();
    to_json(&parquet, &folder.path("out.jsonl")).run().unwrap();
    assert_eq!(folder.read("out.jsonl"), text);
}

#[test]
fn offsets_and_wrapped_decimals_are_written_as_what_they_are() {
    #[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
    #[serde(transparent)]
    struct Money(Decimal);
    #[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
    struct Sale {
        at: DateTime<FixedOffset>,
        price: Money,
    }
    let sales = [("2024-10-27T02:30:00+02:00", 95), ("2024-10-27T02:10:00+01:00", 100)].map(
        |(at, tenths)| Sale { at: at.parse().unwrap(), price: Money(Decimal::new(tenths, 1)) },
    );
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    pipeline! { from_iter(sales.clone()).write_parquet(&path); }.run().unwrap();
    let types = json!({"at": "timestamp[us, tz=UTC]", "price": "decimal128(38, 1)"});
    assert_eq!(describe(&path)["types"], types);
    assert_eq!(pipeline! { read_parquet::<Sale>(&path).collect() }.run().unwrap(), sales);
}

#[test]
fn a_table_that_has_such_columns_as_text_is_appended_to_as_text() {
    #[derive(Deserialize, Serialize)]
    #[serde(transparent)]
    struct Money(Decimal);
    #[derive(Deserialize, Serialize)]
    struct Sale<At, Price> {
        at: At,
        price: Price,
    }
    let (folder, at) = (inputs(), "2024-10-27T02:30:00+02:00");
    let (sales, years) = (folder.path("sales/"), folder.path("text-years/"));
    let old = pipeline! {
        from_iter([Sale { at, price: "9.50" }]).write_parquet(&sales);
        from_iter([(1_i16, "2024")]).write_parquet(&years).header(["id", "year"]);
    };
    old.run().unwrap();
    let new =
        Sale { at: DateTime::parse_from_rfc3339(at).unwrap(), price: Money(Decimal::new(950, 2)) };
    pipeline! { from_iter([new]).write_parquet(&sales).append(); }.run().unwrap();
    append(&folder.path("years"), &years).run().unwrap();
    assert_eq!(describe(&sales)["rows"], json!(vec![json!({"at": at, "price": "9.50"}); 2]));
    assert_eq!(describe(&years)["rows"], json!(vec![json!({"id": 1, "year": "2024"}); 2]));
}
