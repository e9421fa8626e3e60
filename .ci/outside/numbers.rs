//! Decimals and JSON numbers, which must come out the same under any features of `rust_decimal` and
//! `serde_json`. `cargo test` runs this without them, and `.ci/lowest-versions` with them.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use flume_runtime::{Options, Row, pipeline};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The two round to the same float.
const LONG: &str = "12345678901234567.891";
const NEXT: &str = "12345678901234567.892";

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(transparent)]
struct Money(Decimal);

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(transparent)]
struct Meters(f64);

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Sale {
    plain: Decimal,
    maybe: Option<Decimal>,
    money: Money,
    boxed: Box<Decimal>,
    length: Meters,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Order {
    sale: Sale,
    list: Vec<Decimal>,
    moneys: Vec<Money>,
    lengths: Vec<Meters>,
    map: BTreeMap<Decimal, Option<Money>>,
}

fn decimal(text: &str) -> Decimal {
    text.parse().unwrap()
}

fn sale() -> Sale {
    Sale {
        plain: decimal(LONG),
        maybe: Some(decimal("1.10")),
        money: Money(decimal(NEXT)),
        boxed: Box::new(decimal(LONG)),
        length: Meters(0.5),
    }
}

fn order() -> Order {
    Order {
        sale: sale(),
        list: vec![decimal(LONG)],
        moneys: vec![Money(decimal(NEXT)), Money(decimal("0.00"))],
        lengths: vec![Meters(0.0)],
        map: BTreeMap::from([(decimal(LONG), Some(Money(decimal(NEXT))))]),
    }
}

/// `==` would overlook a change of scale.
#[track_caller]
fn assert_same<T: std::fmt::Debug>(found: T, expected: T) {
    assert_eq!(format!("{found:?}"), format!("{expected:?}"));
}

#[test]
fn decimals_keep_their_digits_in_csv_and_in_the_names_of_folders() {
    let folder = tempfile::tempdir().unwrap();
    let (file, table) = (folder.path().join("a.csv"), folder.path().join("table/"));
    let job = pipeline! {
        let sales = from_iter([sale()]);
        sales.write_csv(&file);
        sales.write_csv(&table).partition_by_columns(["plain", "money"]);
    };
    job.run().unwrap();
    let expected = format!("plain,maybe,money,boxed,length\n{LONG},1.10,{NEXT},{LONG},0.5\n");
    assert_eq!(fs::read_to_string(&file).unwrap(), expected);
    assert!(table.join(format!("plain={LONG}/money={NEXT}")).is_dir());
    let back = pipeline! { read_csv::<Sale>([&file, &table]).collect() };
    assert_same(back.run().unwrap(), vec![sale(), sale()]);
}

#[test]
fn decimals_keep_their_digits_in_json_lines() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.jsonl");
    pipeline! { from_iter([order()]).write_jsonl(&file); }.run().unwrap();
    let expected = concat!(
        r#"{"sale":{"plain":"LONG","maybe":"1.10","money":"NEXT","boxed":"LONG","length":0.5},"#,
        r#""list":["LONG"],"moneys":["NEXT","0.00"],"lengths":[0.0],"map":{"LONG":"NEXT"}}"#,
    );
    let expected = expected.replace("LONG", LONG).replace("NEXT", NEXT) + "\n";
    assert_eq!(fs::read_to_string(&file).unwrap(), expected);
    let unquoted = expected.replace(&format!("\"{NEXT}\""), NEXT);
    fs::write(&file, expected + &unquoted).unwrap();
    let back = pipeline! { read_jsonl::<Order>(&file).collect() };
    assert_same(back.run().unwrap(), vec![order(), order()]);
}

#[cfg(feature = "parquet")]
#[test]
fn decimals_and_json_numbers_keep_their_digits_in_parquet() {
    #[derive(Deserialize)]
    struct Wrapped {
        sale: WrappedSale,
    }
    #[derive(Deserialize)]
    struct WrappedSale {
        plain: Money,
    }
    let folder = tempfile::tempdir().unwrap();
    let (orders, values) = (folder.path().join("a.parquet"), folder.path().join("b.parquet"));
    let job = pipeline! {
        from_iter([order()]).write_parquet(&orders);
        from_iter([event()]).write_parquet(&values);
    };
    job.run().unwrap();
    let back = pipeline! {
        let wrapped = read_parquet::<Wrapped>(&orders).map(|order| order.sale.plain);
        (
            read_parquet::<Order>(&orders).collect(),
            wrapped.collect(),
            read_parquet::<Row>(&values).collect(),
        )
    };
    let (orders, wrapped, rows) = back.run().unwrap();
    // A column has one scale.
    let moneys = vec![Money(decimal(NEXT)), Money(decimal("0.000"))];
    assert_same(orders, vec![Order { moneys, ..order() }]);
    assert_same(wrapped, vec![Money(decimal(LONG))]);
    assert_eq!(format!("{rows:?}"), r#"[{"a": 1, "b": -2, "c": 0.25}]"#);
}

#[test]
fn decimals_keep_their_digits_in_a_shuffle_and_as_keys() {
    let moneys = [NEXT, LONG, NEXT].map(|text| Money(decimal(text)));
    let job = pipeline! {
        let moneys = from_iter(moneys);
        (
            from_iter([order()]).reshuffle().collect(),
            moneys.count().sort().collect(),
            moneys.sort_by_key(|money| money.0).collect(),
        )
    };
    let (orders, counts, sorted) = job.run_with(&Options::new().threads(2)).unwrap().value;
    assert_same(orders, vec![order()]);
    assert_same(counts, vec![(moneys[1], 1), (moneys[0], 2)]);
    assert_same(sorted, vec![moneys[1], moneys[0], moneys[0]]);
}

#[test]
fn a_row_keeps_decimals_and_json_numbers() {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Amount {
        Exact(Decimal),
        Rough(f64),
    }
    let mut row = Row::new();
    row.set("plain", decimal(LONG)).unwrap();
    row.set("money", Money(decimal(LONG))).unwrap();
    row.set("shared", Arc::new(decimal(LONG))).unwrap();
    row.set("exact", Amount::Exact(decimal(LONG))).unwrap();
    for name in ["plain", "money", "shared", "exact"] {
        assert_same(row.get::<Decimal>(name).unwrap(), decimal(LONG));
        assert_same(row.get::<Money>(name).unwrap(), Money(decimal(LONG)));
    }
    row.set("list", [vec![decimal(LONG)]]).unwrap();
    assert_same(row.get::<[Vec<Decimal>; 1]>("list").unwrap(), [vec![decimal(LONG)]]);
    row.set("rough", Amount::Rough(0.25)).unwrap();
    row.set("value", json!(0.25)).unwrap();
    assert_eq!((row.get::<f64>("rough").unwrap(), row.get::<f64>("value").unwrap()), (0.25, 0.25));
    row.set("event", event()).unwrap();
    assert_eq!(row.get::<Value>("event").unwrap(), event());

    let parsed: Row = serde_json::from_str(r#"{"a":0.25,"b":{"c":[1.5]},"d":{}}"#).unwrap();
    assert_eq!(format!("{parsed:?}"), r#"{"a": 0.25, "b": {"c": [1.5]}, "d": {}}"#);
}

fn event() -> Value {
    json!({ "a": 1, "b": -2, "c": 0.25 })
}

#[test]
fn the_numbers_of_a_json_value_stay_numbers() {
    let folder = tempfile::tempdir().unwrap();
    let [input, csv, jsonl, table] =
        ["in.jsonl", "a.csv", "a.jsonl", "table/"].map(|name| folder.path().join(name));
    let line = "{\"a\":1,\"b\":-2,\"c\":0.25}\n";
    fs::write(&input, line).unwrap();
    let job = pipeline! {
        let events = read_jsonl::<Value>(&input).reshuffle();
        events.write_csv(&csv);
        events.write_jsonl(&jsonl);
        events.write_csv(&table).partition_by_columns(["b"]);
        events.collect()
    };
    assert_eq!(job.run().unwrap(), [event()]);
    assert_eq!(fs::read_to_string(&csv).unwrap(), "a,b,c\n1,-2,0.25\n");
    assert_eq!(fs::read_to_string(&jsonl).unwrap(), line);
    assert!(table.join("b=-2").is_dir());
}
