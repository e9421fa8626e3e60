//! The types of a table's columns, and their changes.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use flume_runtime::{Row, pipeline};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::folder::{Folder, assert_fails};
use crate::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    city: Option<String>,
    floor: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Everything {
    pub id: u64,
    pub text: String,
    flag: bool,
    small: i8,
    ratio: f32,
    size: Option<f64>,
    price: Decimal,
    day: NaiveDate,
    at: DateTime<Utc>,
    clock: NaiveDateTime,
    opens: NaiveTime,
    tags: Vec<Option<String>>,
    counts: BTreeMap<String, u32>,
    place: Option<Place>,
    extra: Json,
}

pub fn everything(id: u64) -> Everything {
    let at =
        DateTime::from_timestamp_micros(1_714_557_600_123_456 + 3_600_000_001 * id as i64).unwrap();
    let is_odd = id % 2 == 1;
    Everything {
        id,
        text: ["São Paulo/50% +=#?!$&'()*,;@~`<[\\^{|", "", "a:b", "NULL"][id as usize % 4]
            .to_owned(),
        flag: is_odd,
        small: -(id as i8),
        ratio: 1.1 * id as f32,
        size: [Some(1e30), None, Some(f64::NEG_INFINITY), Some(-0.5)][id as usize % 4],
        price: Decimal::new(123_456_789_012_345_678 - id as i64, 2),
        day: at.date_naive(),
        at,
        clock: at.naive_utc(),
        opens: at.time(),
        tags: if is_odd { vec![None, Some("x".into())] } else { Vec::new() },
        counts: BTreeMap::from_iter(is_odd.then(|| ("k".to_owned(), u32::MAX))),
        place: is_odd.then_some(Place { city: None, floor: 200 }),
        extra: json!({ "n": id }),
    }
}

pipeline! {
    pub fn upsert_everything(table: &str, ids: std::ops::Range<u64>, by: &[&str], key: &[&str]) {
        from_iter(ids).map(everything).write_delta(table).partition_by_columns(by).upsert_by(key);
    }

    pub fn read_everything(table: &str) -> Vec<Everything> {
        read_delta::<Everything>(table).sort_by_key(|row| row.id).collect()
    }

    fn as_json(table: &str) -> Vec<String> {
        read_delta::<Row>(table).try_map(|row| serde_json::to_string(&row)).sort().collect()
    }
}

pub const SCALARS: [&str; 10] =
    ["text", "flag", "small", "ratio", "size", "price", "day", "at", "clock", "opens"];

#[test]
fn every_type_comes_back_as_a_column_a_partition_and_a_key() {
    let folder = Folder::new();
    for (name, by) in [("whole", &[][..]), ("parted", &SCALARS)] {
        let table = folder.path(name);
        upsert_everything(&table, 0..4, by, &["id"]).run().unwrap();
        upsert_everything(&table, 2..6, by, &SCALARS).run().unwrap();
        assert_eq!(read_everything(&table).run().unwrap(), Vec::from_iter((0..6).map(everything)));
        assert_eq!(actions(&table, 0, "protocol")[0]["readerFeatures"], json!(["timestampNtz"]));

        let copy = folder.path(&format!("{name}-copy"));
        pipeline! { read_delta::<Row>(&table).write_delta(&copy).partition_by_columns(by); }
            .run()
            .unwrap();
        assert_eq!(as_json(&copy).run().unwrap(), as_json(&table).run().unwrap());
        let schema = |table| actions(table, 0, "metaData")[0]["schemaString"].clone();
        assert_eq!(schema(&copy), schema(&table));
    }
}

#[test]
fn rows_of_other_types_get_the_nearest_that_a_table_has() {
    let folder = Folder::new();
    let (file, table) = (folder.path("in.parquet"), folder.path("table"));
    let row = (u32::MAX, "2024-05-01 10:00:00.123", "67e55044-10b1-426f-9247-bb680e5fe0c8");
    let write = pipeline! {
        from_iter([row]).write_parquet(&file).header(["n", "at", "id"]).column_type("at", "timestamp_int96").column_type("id", "uuid");
    };
    write.run().unwrap();
    for _ in 0..2 {
        pipeline! { read_parquet::<Row>(&file).write_delta(&table).append(); }.run().unwrap();
    }
    let expected =
        format!(r#"{{"n":4294967295,"at":"2024-05-01T10:00:00.123Z","id":"{}"}}"#, row.2);
    assert_eq!(as_json(&table).run().unwrap(), [&*expected; 2]);

    let other = folder.path("other");
    assert_fails(pipeline! { from_iter([u64::MAX]).write_delta(&other); }.run(), "decimal(20,0)");
    let fine = DateTime::from_timestamp_nanos(1);
    assert_fails(pipeline! { from_iter([fine]).write_delta(&other); }.run(), "trunc_subsecs");
    let unsigned =
        pipeline! { from_iter([1]).write_delta(&other).column_type("value", "ubigint"); };
    assert_fails(unsigned.run(), "Delta Lake has no type ubigint");
}

#[test]
fn columns_change_only_on_request() {
    let folder = Folder::new();
    let table = folder.path("visits");
    create(&table, visits(&[(1, 1, "a")])).run().unwrap();
    let add = |names: [&str; 4], is_allowed: bool| {
        let job = pipeline! {
            let rows = from_iter([(2, 2, "b", 0.5)]);
            if is_allowed {
                rows.write_delta(&table).header(names).append().allow_new_columns().allow_missing_columns();
            } else {
                rows.write_delta(&table).header(names).append();
            }
        };
        job.run()
    };
    assert_fails(add(["id", "day", "page", "score"], false), "allow_new_columns");
    assert_fails(add(["id", "day", "Page", "score"], true), "are one column to Delta Lake");
    add(["id", "day", "page", "score"], true).unwrap();
    append(&table, visits(&[(3, 3, "c")])).run().unwrap();
    let scores = pipeline! { read_delta::<(i64, u32, String, Option<f64>)>(&table).sort_by_key(|it| it.0).map(|it| it.3).collect() };
    assert_eq!(scores.run().unwrap(), [None, Some(0.5), None]);

    let again = pipeline! { read_delta::<Visit>(&table).write_delta(&table).overwrite(); };
    assert_fails(again.run(), "have a column `score`, and the new rows lack it");
    let retyped = pipeline! { from_iter(visits(&[])).write_delta(&table).column_type("id", "integer").append(); };
    assert_fails(retyped.run(), "only `.overwrite()` can make it");
    let local = pipeline! {
        from_iter([(1, NaiveDateTime::default())]).write_delta(&table).header(["day", "at"]).overwrite();
    };
    assert_fails(local.run(), "needs the feature `timestampNtz`");
}

#[test]
fn text_with_no_types_takes_the_table_s() {
    let folder = Folder::new();
    let (table, file) =
        (folder.path("visits"), folder.write("new.csv", "page,day,id\nb,01,1\n,2,2\n"));
    create(&table, visits(&[(1, 1, "a")])).run().unwrap();
    pipeline! { read_csv::<Row>(&file).write_delta(&table).upsert_by(["id"]); }.run().unwrap();
    assert_eq!(read(&table), visits(&[(1, 1, "b"), (2, 2, "")]));
    pipeline! { read_csv::<Row>(&file).write_delta(&table).overwrite(); }.run().unwrap();
    assert_eq!(
        (read(&table), actions(&table, 2, "metaData")),
        (visits(&[(1, 1, "b"), (2, 2, "")]), vec![])
    );
}

#[derive(Clone, Serialize, Deserialize)]
struct Trip {
    id: i64,
    from: Option<Stop>,
    stops: Vec<Stop>,
    fares: BTreeMap<i32, f64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stop {
    city: Option<String>,
    day: Option<NaiveDate>,
}

#[test]
fn json_objects_fill_the_table_s_structs_and_maps() {
    let folder = Folder::new();
    let (table, files) = (folder.path("trips"), folder.path("files/"));
    let first = vec![Trip { id: 1, from: None, stops: Vec::new(), fares: BTreeMap::new() }];
    let make = pipeline! {
        let rows = from_iter(first);
        rows.write_delta(&table);
        rows.write_parquet(&files);
    };
    make.run().unwrap();
    let add = |lines: &str| {
        let file = folder.write("new.jsonl", lines);
        let job = pipeline! {
            let rows = read_jsonl::<Row>(&file);
            rows.write_delta(&table).upsert_by(["id"]);
            rows.write_parquet(&files).append();
        };
        job.run()
    };
    add(r#"{"id":2,"from":{"day":"2024-05-01","city":"Oslo"},"stops":[{"city":"Moss"},{"day":"2024-05-02"}],"fares":{"7":1.5}}"#).unwrap();
    add(r#"{"id":3,"from":{},"stops":[],"fares":{}}"#).unwrap();
    let expected = [
        r#"{"id":1,"from":null,"stops":[],"fares":{}}"#,
        r#"{"id":2,"from":{"city":"Oslo","day":"2024-05-01"},"stops":[{"city":"Moss","day":null},{"city":null,"day":"2024-05-02"}],"fares":{"7":1.5}}"#,
        r#"{"id":3,"from":{"city":null,"day":null},"stops":[],"fares":{}}"#,
    ];
    let both = pipeline! {
        let trips = flatten([read_delta::<Trip>(&table), read_parquet::<Trip>(&files)]);
        trips.try_map(|trip| serde_json::to_string(&trip)).sort().collect()
    };
    assert_eq!(both.run().unwrap(), expected.map(|line| [line; 2]).concat());

    let from = |json: &str| add(&format!(r#"{{"id":4,"from":{json},"stops":[],"fares":{{}}}}"#));
    assert_fails(from(r#"{"city":"Oslo","day":"soon"}"#), "does not fit the column `from.day`");
    assert_fails(from(r#"{"city":"Oslo","day":null,"zip":1}"#), "`from.zip`");
    assert_fails(from(r#"{"city":"Oslo"}"#), "`from.day`, and the new rows lack it");
    assert_fails(from(r#""Oslo""#), "`from`");
    assert_eq!(commits(&table), 3);
}

#[test]
fn rows_that_overwrite_bring_their_own_types_and_partitions() {
    let folder = Folder::new();
    let (table, file) = (folder.path("visits"), folder.write("new.jsonl", "{\"id\":\"007\"}\n"));
    create(&table, visits(&[(1, 1, "a")])).run().unwrap();
    let none: [&str; 0] = [];
    pipeline! { read_jsonl::<Row>(&file).write_delta(&table).partition_by_columns(none).overwrite(); }.run().unwrap();
    assert_eq!(as_json(&table).run().unwrap(), [r#"{"id":"007"}"#]);
}

#[test]
fn a_past_version_does_not_lose_a_column_unasked() {
    let folder = Folder::new();
    let table = folder.path("visits");
    create(&table, visits(&[(1, 1, "a")])).run().unwrap();
    let narrow = pipeline! {
        read_delta::<Visit>(&table).version(0).map(|it| (it.id, it.day)).write_delta(&table).header(["id", "day"]).overwrite();
    };
    assert_fails(narrow.run(), "have a column `page`, and the new rows lack it");
}

#[test]
fn a_column_may_not_have_the_path_of_a_field() {
    let folder = Folder::new();
    let rows = [("007", Place { city: None, floor: 1 })];
    let job =
        pipeline! { from_iter(rows).write_delta(folder.path("t")).header(["at.floor", "at"]); };
    assert_fails(job.run(), "`at.floor` names both");
}

#[test]
fn a_delete_minds_only_the_columns_of_its_key() {
    let folder = Folder::new();
    let table = folder.path("visits");
    create(&table, visits(&[(1, 1, "a"), (2, 1, "b")])).run().unwrap();
    let keys = [(1, u64::MAX, DateTime::from_timestamp_nanos(1))];
    let unnamed = pipeline! { from_iter(keys).write_delta(&table).delete_by(["id"]); };
    assert_fails(unnamed.run(), "the key has 1 columns, and a record has 3 values");
    pipeline! { from_iter(keys).write_delta(&table).header(["id", "n", "at"]).delete_by(["id"]); }
        .run()
        .unwrap();
    assert_eq!(read(&table), visits(&[(2, 1, "b")]));
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Narrow {
    a: i32,
    b: i32,
    c: f32,
    d: Decimal,
    e: NaiveDate,
    places: Vec<Option<Place>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Zip {
    zip: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wide {
    a: f64,
    b: Decimal,
    c: f64,
    d: Decimal,
    e: NaiveDateTime,
    places: Vec<Option<Zip>>,
}

#[test]
fn old_files_are_read_as_the_widened_types_and_added_fields() {
    let folder = Folder::new();
    let table = folder.path("table");
    let (day, place) = ("2024-05-01".parse().unwrap(), Place { city: None, floor: 1 });
    let row = |a| Narrow {
        a,
        b: -7,
        c: 1.1,
        d: Decimal::new(15, 1),
        e: day,
        places: vec![None, Some(place.clone())],
    };
    pipeline! { from_iter([row(1), row(2)]).write_delta(&table).column_type("d", "decimal(4,1)"); }
        .run()
        .unwrap();
    alter(&table, features(&["typeWidening", "timestampNtz"], &[]), |_, fields| {
        for (field, kind) in fields.iter_mut().zip([
            "double",
            "decimal(12,2)",
            "double",
            "decimal(30,3)",
            "timestamp_ntz",
        ]) {
            field["type"] = kind.into();
        }
        let inner = fields[5]["type"]["elementType"]["fields"].as_array_mut().unwrap();
        inner.push(json!({"name": "zip", "type": "long", "nullable": true, "metadata": {}}));
    });
    let midnight = day.and_time(NaiveTime::MIN);
    let wide = pipeline! { read_delta::<Wide>(&table).filter(|it| it.a > 1.5 && it.c > 1.1 && it.e == midnight).collect() };
    let (b, d, places) = ((-7).into(), Decimal::new(15, 1), vec![None, Some(Zip { zip: None })]);
    assert_eq!(
        wide.run().unwrap(),
        [Wide { a: 2.0, b, c: 1.1_f32.into(), d, e: midnight, places }]
    );

    pipeline! { from_iter([2.0]).write_delta(&table).delete_by(["a"]); }.run().unwrap();
    let expected = r#"{"a":1.0,"b":"-7.00","c":1.100000023841858,"d":"1.500","e":"2024-05-01T00:00:00","places":[null,{"city":null,"floor":1,"zip":null}]}"#;
    assert_eq!(as_json(&table).run().unwrap(), [expected]);
}

#[test]
fn a_null_is_refused_where_the_table_forbids_it() {
    let folder = Folder::new();
    let table = folder.path("visits");
    create(&table, visits(&[(1, 1, "a")])).run().unwrap();
    alter(&table, None, |_, fields| {
        fields.iter_mut().for_each(|field| field["nullable"] = false.into())
    });
    assert_fails(append(&table, visits(&[(2, 1, "b"), (3, 1, "")])).run(), "no value for `page`");
    assert_fails(
        pipeline! { from_iter([(2, 1)]).write_delta(&table).header(["id", "day"]).append(); }.run(),
        "no value for `page`",
    );
    append(&table, visits(&[(2, 1, "b")])).run().unwrap();

    let table = folder.path("nested");
    upsert_everything(&table, 0..1, &[], &["id"]).run().unwrap();
    alter(&table, None, |_, fields| fields[11]["type"]["containsNull"] = false.into());
    assert_fails(
        upsert_everything(&table, 1..2, &[], &["id"]).run(),
        "no value for `tags.element`",
    );
    upsert_everything(&table, 2..3, &[], &["id"]).run().unwrap();
}
