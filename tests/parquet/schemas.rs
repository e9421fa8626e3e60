//! The types that written columns get.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, NaiveDate, Utc};
use flume_runtime::{Options, Row, pipeline};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::folder::{Folder, assert_fails};
use crate::foreign::{footer, leaves};
use crate::records::{Order, order};

fn decimal(text: &str) -> Decimal {
    text.parse().unwrap()
}

fn values(path: &str) -> Vec<Value> {
    pipeline! { read_parquet::<Value>(path).collect() }.run().unwrap()
}

#[test]
fn no_rows_empty_lists_and_nones_have_the_records_types() {
    let folder = Folder::new();
    let whole = |order: Order| Order { price: order.price.trunc(), ..order };
    let expected = leaves(&file_of!(folder, (1990..2010).map(order).map(whole)).unwrap());
    assert!(expected.iter().all(|leaf| !leaf.contains("Unknown")), "{expected:?}");
    assert_eq!(leaves(&file_of!(folder, [order(1)]).unwrap()), expected);
    assert_eq!(leaves(&file_of!(folder, Vec::<Order>::new()).unwrap()), expected);
    let no_tuples =
        file_of!(folder, Vec::<(String, (u8, Option<NaiveDate>))>::new(), .header(["a", "b", "c"]));
    assert_eq!(leaves(&no_tuples.unwrap()), ["a UTF8", "b UINT_8", "c DATE"]);
}

#[test]
fn a_record_that_only_serializes_has_the_types_that_their_names_say() {
    #[derive(Default, Serialize)]
    struct Sparse {
        tags: Vec<&'static str>,
        counts: Option<BTreeMap<String, Vec<Option<u16>>>>,
        price: Option<Decimal>,
        boxed: Box<NaiveDate>,
    }
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    pipeline! { from_iter(0..2).map(|_| Sparse::default()).write_parquet(&path); }.run().unwrap();
    let expected = [
        "tags.list.element UTF8",
        "counts.key_value.key UTF8",
        "counts.key_value.value.list.element UINT_16",
        "price DECIMAL(38,0)",
        "boxed DATE",
    ];
    assert_eq!(leaves(&path), expected);
}

#[test]
fn a_maps_values_go_under_their_own_keys() {
    let folder = Folder::new();
    let maps =
        (0..200).map(|n| HashMap::from([("a", n), ("b", -n)])).chain([HashMap::from([("b", 7)])]);
    let path = file_of!(folder, maps, .header(["a", "b"])).unwrap();
    let expected = (0..200).map(|n| json!({"a": n, "b": -n})).chain([json!({"a": null, "b": 7})]);
    assert_eq!(values(&path), expected.collect::<Vec<_>>());
    assert_fails(
        file_of!(folder, [HashMap::from([("c", 1)])], .header(["a"])),
        "has `c`, which `.header(..)` does not name",
    );
}

#[test]
fn a_json_value_is_a_json_column() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Event {
        payload: Value,
        extra: Option<Value>,
    }
    let folder = Folder::new();
    let payloads = [json!({"url": "x", "score": 0.5}), json!("text"), json!([1, "a"]), json!(null)];
    let events = payloads.map(|payload| Event { extra: payload.get("url").cloned(), payload });
    let path = file_of!(folder, events.clone()).unwrap();
    assert_eq!(leaves(&path), ["payload JSON", "extra JSON"]);
    assert_eq!(pipeline! { read_parquet::<Event>(&path).collect() }.run().unwrap(), events);

    let objects = [json!({"n": 1, "inner": {"a": 1, "b": "c"}}), json!({"n": -2.5, "inner": null})];
    let path = file_of!(folder, objects.clone()).unwrap();
    assert_eq!(leaves(&path), ["inner JSON", "n DOUBLE"]);
    assert_eq!(values(&path), [json!({"n": 1.0, "inner": {"a": 1, "b": "c"}}), objects[1].clone()]);
}

#[test]
fn a_declared_column_parses_text_and_rounds_nothing() {
    let folder = Folder::new();
    macro_rules! declared {
        ($value:expr, $type_name:expr) => {
            file_of!(folder, [$value], .column_type("value", $type_name)).map(|path| (leaves(&path).join(""), values(&path)[0]["value"].clone()))
        };
    }
    let uuid = "f81d4fae-7dec-11d0-a765-00a0c91e6bf6";
    for (text, type_name, leaf, read) in [
        ("10.5", "DECIMAL(12, 2)", "DECIMAL(12,2)", json!("10.50")),
        ("-1e3", "decimal(5,1)", "DECIMAL(5,1)", json!("-1000.0")),
        ("2024-03-05", "date", "DATE", json!("2024-03-05")),
        ("2024-03-05 14:30:00.25", "timestamp_ms", "MILLIS", json!("2024-03-05T14:30:00.250")),
        ("2024-03-05T14:30:00", "timestamp", "MICROS", json!("2024-03-05T14:30:00")),
        (
            "2024-03-05T14:30:00.000000001",
            "timestamp_ns",
            "NANOS",
            json!("2024-03-05T14:30:00.000000001"),
        ),
        ("2024-03-05T14:30:00+02:00", "timestamptz", "MICROS UTC", json!("2024-03-05T12:30:00Z")),
        (uuid, "uuid", "Uuid", json!(uuid)),
        (r#"{"a": [1]}"#, "json", "JSON", json!({"a": [1]})),
        ("255", "utinyint", "UINT_8", json!(255)),
        (
            "1 month 2 days 03:04:05.600",
            "interval",
            "INTERVAL",
            json!("1 month 2 days 03:04:05.600"),
        ),
    ] {
        assert_eq!(declared!(text, type_name).unwrap(), (format!("value {leaf}"), read));
        assert_fails(declared!("x y z", type_name), "does not fit the column `value`");
    }
    assert_eq!(declared!(0.1, "decimal(4,2)").unwrap().1, json!("0.10"));
    assert_eq!(declared!(7_u64, "smallint").unwrap(), ("value INT_16".to_owned(), json!(7)));
    assert_eq!(declared!(vec![1, 2], "decimal(3,1)[]").unwrap().1, json!(["1.0", "2.0"]));
    assert_eq!(declared!(None::<String>, "date").unwrap().0, "value DATE");
    assert_fails(declared!(decimal("10.495"), "decimal(12,2)"), "10.495 does not fit");
    assert_fails(declared!(100, "decimal(4,2)"), "100 does not fit");
    assert_fails(declared!(128, "tinyint"), "128 does not fit");
    assert_fails(declared!(u64::MAX, "double"), "does not fit");
    assert_fails(declared!(vec![1], "integer"), "\"integer[]\"");
    assert_fails(declared!(1, "money"), "names no type");
    assert_fails(
        file_of!(folder, [1], .column_type("amont", "bigint")),
        "names no column; the columns are value",
    );
}

#[test]
fn nanoseconds_can_be_written_as_spark_reads_them() {
    let folder = Folder::new();
    let now = ["2024-03-05T14:30:00.123456789Z", "1969-12-31T23:59:59.000000001Z"]
        .map(|at| at.parse::<DateTime<Utc>>().unwrap());
    assert_fails(file_of!(folder, now, .column_type("value", "timestamptz")), "timestamp_int96");
    let path = file_of!(folder, now, .column_type("value", "timestamp_int96")).unwrap();
    assert_eq!(leaves(&path), ["value INT96"]);
    assert_eq!(pipeline! { read_parquet::<DateTime<Utc>>(&path).collect() }.run().unwrap(), now);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Payment {
    day: u8,
    amount: Decimal,
}

#[test]
fn each_day_of_a_table_has_the_same_types() {
    let folder = Folder::new();
    let payments =
        [(1, "10"), (2, "10.49")].map(|(day, amount)| Payment { day, amount: decimal(amount) });
    let (table, apart) = (folder.path("table/"), folder.path("apart"));
    for payment in &payments {
        let job = pipeline! {
            let payments = from_iter([payment.clone()]);
            payments.write_parquet(&table).partition_by_columns(["day"]).replace_partitions();
            payments.write_parquet(format!("{apart}/day={}/", payment.day));
        };
        job.run().unwrap();
    }
    let files: Vec<_> =
        folder.names().into_iter().filter(|name| name.ends_with(".parquet")).collect();
    assert_eq!(files.len(), 4);
    for name in files {
        let leaves = leaves(&folder.path(&name));
        assert_eq!(
            leaves[usize::from(name.starts_with("apart"))..],
            ["amount DECIMAL(38,9)"],
            "{name}"
        );
    }
    assert_eq!(pipeline! { read_parquet::<Payment>(&table).collect() }.run().unwrap(), payments);
}

#[test]
fn files_added_to_a_table_take_its_types() {
    let folder = Folder::new();
    let table = folder.path("table/");
    let first = pipeline! {
        from_iter([Payment { day: 1, amount: decimal("1") }]).write_parquet(&table).column_type("amount", "decimal(12,2)").column_type("day", "bigint");
    };
    first.run().unwrap();
    let add = |amount| {
        pipeline! { from_iter([Payment { day: 2, amount: decimal(amount) }]).write_parquet(&table).append(); }.run()
    };
    add("2.5000").unwrap();
    assert_fails(add("2.501"), "`.column_type(..)`");
    let files = folder.names().into_iter().filter(|name| name.ends_with(".parquet"));
    assert_eq!(
        files.map(|name| leaves(&folder.path(&name))).collect::<Vec<_>>(),
        [["day INT_64", "amount DECIMAL(12,2)"]; 2]
    );
}

#[test]
fn files_added_to_a_table_have_all_its_columns_and_rename_none() {
    let folder = Folder::new();
    let table = folder.path("table/");
    let add = |row: Value| pipeline! { from_iter([row]).write_parquet(&table).append(); }.run();
    add(json!({"id": 1, "n": 10, "tags": ["a"]})).unwrap();
    assert_fails(
        add(json!({"id": 2, "N": 2.5, "tags": []})),
        "column `n`, and have a new column `N`",
    );
    add(json!({"id": 3})).unwrap();
    let wider = json!({"id": 4, "n": null, "tags": null, "z": true});
    pipeline! { from_iter([wider]).write_parquet(&table).append().allow_new_columns(); }
        .run()
        .unwrap();
    let expected = [
        json!({"id": 1, "n": 10, "tags": ["a"]}),
        json!({"id": 3, "n": null, "tags": null}),
        json!({"id": 4, "n": null, "tags": null, "z": true}),
    ];
    assert_eq!(values(&table), expected);
}

#[test]
fn a_partition_column_that_a_tables_files_repeat_is_not_filled_with_nulls() {
    let folder = Folder::new();
    let (table, first) = (folder.path("table/"), folder.path("table/k=a/0.parquet"));
    pipeline! { from_iter([json!({"k": "a", "n": 1})]).write_parquet(&first); }.run().unwrap();
    let added = pipeline! {
        from_iter([json!({"k": "b", "n": 2})]).write_parquet(&table).partition_by_columns(["k"]).append();
    };
    added.run().unwrap();
    assert_eq!(values(&folder.path("table/k=b")), [json!({"n": 2})]);
}

#[test]
fn row_groups_that_saw_different_values_end_with_one_schema() {
    let record = |n: u32| match n {
        ..3000 => json!({"n": n, "late": null}),
        3000..6000 => json!({"n": -1, "late": [], "later": "x"}),
        _ => json!({"late": [[n], null], "n": 0.5}),
    };
    let folder = Folder::new();
    for (name, memory) in
        [("one.parquet", 1 << 30), ("many.parquet", 64 << 10), ("parts/", 64 << 10)]
    {
        let path = folder.path(name);
        let job = pipeline! { from_iter(0..9000).map(&record).write_parquet(&path); };
        job.run_with(&Options::new().threads(3).memory(memory)).unwrap();
        let expected = (0..9000)
            .map(record)
            .map(|row| json!({"n": row["n"].as_f64(), "late": row["late"], "later": row["later"]}));
        assert!(values(&path).into_iter().eq(expected), "{name}");
    }
}

#[test]
fn small_tasks_make_large_row_groups() {
    let folder = Folder::new();
    let ids =
        folder.write("ids.txt", &(0..300_000).map(|id| format!("{id}\n")).collect::<String>());
    let path = folder.path("a.parquet");
    let job = pipeline! { read_lines(&ids).map(|id| (id.parse::<u32>().unwrap(), id)).write_parquet(&path); };
    job.run_with(&Options::new().threads(3).memory(1 << 30).split_size(20_000)).unwrap();
    let rows: Vec<_> = footer(&path).row_groups().iter().map(|group| group.num_rows()).collect();
    assert!(rows.len() == 3 && rows[..2].iter().all(|&rows| rows >= 100_000), "{rows:?}");
    let read = pipeline! { read_parquet::<(u32, &str)>(&path).map(|(id, text)| (id, text.len())).collect() };
    assert!(read.run().unwrap().into_iter().eq((0..300_000).map(|id| (id, id.to_string().len()))));
}

#[test]
fn rows_keep_their_schema_and_values_across_a_shuffle() {
    let folder = Folder::new();
    let orders: Vec<_> = (900..2100).map(order).collect();
    let input = file_of!(folder, orders.clone(), .column_type("price", "decimal(9,3)").column_type("local", "timestamp_ns")).unwrap();
    let output = folder.path("copy.parquet");
    let job = pipeline! { read_parquet::<Row>(&input).sort_by_key(|row| row.get::<u64>("id").unwrap()).write_parquet(&output); };
    job.run().unwrap();
    assert_eq!(leaves(&output), leaves(&input));
    assert!(pipeline! { read_parquet::<Order>(&output).collect() }.run().unwrap() == orders);

    let change = |mut row: Row| {
        row.set("price", decimal("12345678.5")).and_then(|()| row.set("rank", 3_u8)).unwrap();
        row.remove("small");
        row
    };
    pipeline! { read_parquet::<Row>(&input).take(1).map(&change).write_parquet(&output); }
        .run()
        .unwrap();
    let (leaves, row) = (leaves(&output), values(&output).remove(0));
    assert_eq!(
        (leaves[1].as_str(), leaves.last().unwrap().as_str()),
        ("large UINT_32", "rank UINT_8")
    );
    assert_eq!((&row["price"], &row["rank"]), (&json!("12345678.500"), &json!(3)));
}

#[test]
fn nan_in_a_json_column_is_not_written_as_null() {
    let folder = Folder::new();
    let declared =
        file_of!(folder, [BTreeMap::from([("v", vec![f64::NAN])])], .column_type("v", "json"));
    assert_fails(declared, "JSON has no NaN");
    let mut row = Row::new();
    row.set("scores", BTreeMap::from([("a", f64::INFINITY)])).unwrap();
    assert_fails(file_of!(folder, [row]), "JSON has no inf");
}

#[test]
fn declared_columns_take_a_csv_cell_as_a_field_would() {
    let folder = Folder::new();
    let declared = |cell: &str, type_name: &str| {
        let (input, output) =
            (folder.write("in.csv", &format!("id,v\n1,{cell}\n")), folder.path("a.parquet"));
        let job = pipeline! { read_csv::<Row>(&input).write_parquet(&output).column_type("v", type_name); };
        job.run().map(|()| values(&output)[0]["v"].clone())
    };
    assert_eq!(declared("\"\"", "integer").unwrap(), json!(null));
    assert_eq!(declared("\"\"", "varchar").unwrap(), json!(""));
    assert_eq!(declared("0.10000000000000001", "double").unwrap(), json!(0.1));
    assert_eq!(declared("100000000000000000000000", "double").unwrap(), json!(1e23));
    assert_fails(declared("9007199254740993", "double"), "nothing is rounded");
    assert_fails(declared("x", "uuid"), "it does not spell a value of that type");
}
