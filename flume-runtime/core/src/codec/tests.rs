use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::net::IpAddr;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::*;
use crate::record::Row;

fn encoded<'de, T: Serialize + Deserialize<'de>>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    put_record(value, &mut bytes).unwrap();
    bytes
}

fn round_trip<T: Portable + PartialEq + Debug>(value: T) {
    let mut bytes = Vec::new();
    serialize(&value, &mut bytes).unwrap();
    assert_eq!(deserialize::<T>(&bytes).unwrap(), value);
    let bytes = encoded(&value);
    let mut input = &bytes[..];
    assert_eq!(take_record::<T>(&mut input).unwrap(), value);
    assert!(input.is_empty());
    for cut in 0..bytes.len() {
        assert!(deserialize::<T>(&bytes[..cut]).is_err(), "{value:?} cut at {cut}");
    }
}

#[derive(Serialize, Deserialize, PartialEq, Debug, Clone)]
enum Shape {
    Point,
    Circle(f32),
    Line(i8, i8),
    Box { width: u16, label: Option<String> },
}

fn shapes() -> Vec<Shape> {
    let labelled = Shape::Box { width: 3, label: Some("\u{e9}".repeat(200)) };
    vec![Shape::Point, Shape::Circle(0.1), Shape::Line(-1, 1), labelled]
}

#[test]
fn plain_values_come_back() {
    round_trip((u128::MAX, i128::MIN, -0.5_f64, '\u{1f30a}', true, ()));
    round_trip([None, Some(None), Some(Some(()))]);
    round_trip((0..300).collect::<Vec<u32>>());
    round_trip(BTreeMap::from([((1, 2), c"bytes".to_owned())]));
    round_trip(shapes());
    round_trip(json!({"a": [1, -2, 3.5, null, {"b": "c"}], "": {}}));
}

#[test]
fn attributes_that_need_a_self_describing_format_work() {
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct Inner {
        address: IpAddr,
        shapes: Vec<Shape>,
        nested: Option<Option<u8>>,
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct Outer {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        first: Option<u8>,
        #[serde(flatten)]
        inner: Inner,
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    #[serde(untagged)]
    enum Untagged {
        Number(u64),
        Pair { left: char, right: Shape },
        Nothing,
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    #[serde(tag = "type")]
    enum Internal {
        Empty,
        Full(Inner),
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    #[serde(tag = "t", content = "c")]
    enum Adjacent {
        Empty,
        Pair(u8, u8),
    }

    let inner = || Inner { address: [10, 0, 0, 1].into(), shapes: shapes(), nested: Some(None) };
    for first in [None, Some(1)] {
        round_trip(Outer { first, inner: inner(), rest: BTreeMap::from([("x".into(), 2)]) });
    }
    let pair = Untagged::Pair { left: 'l', right: Shape::Line(1, 2) };
    round_trip([Untagged::Number(7), pair, Untagged::Nothing]);
    round_trip([Internal::Empty, Internal::Full(inner())]);
    round_trip([Adjacent::Empty, Adjacent::Pair(1, 2)]);
}

#[test]
fn strings_are_lent() {
    let mut bytes = Vec::new();
    serialize(&("a\"b", Some("c")), &mut bytes).unwrap();
    assert_eq!(deserialize::<(&str, Option<&str>)>(&bytes).unwrap(), ("a\"b", Some("c")));
}

#[test]
fn a_type_that_cannot_come_back_is_named() {
    #[derive(Serialize, Deserialize, Debug)]
    struct Lopsided {
        #[serde(rename(serialize = "other"))]
        field: u8,
    }
    let codec = Codec::<Lopsided>::new();
    let mut bytes = Vec::new();
    (codec.encode)(&Lopsided { field: 1 }, &mut bytes).unwrap();
    let message = (codec.decode)(&bytes).unwrap_err().to_string();
    assert!(message.contains("Lopsided") && message.contains("missing field `field`"), "{message}");
}

#[derive(Serialize, Deserialize, PartialEq, Debug, Clone)]
struct Sale {
    #[serde(alias = "a_number")]
    quantity: u32,
    day: NaiveDate,
    price: Option<Decimal>,
}

fn sale() -> Sale {
    let day = NaiveDate::from_ymd_opt(2024, 2, 29).unwrap();
    Sale { quantity: 7, day, price: Some(Decimal::new(1049, 2)) }
}

#[test]
fn a_plain_struct_has_no_names_and_no_text() {
    // Two tags around the struct, and one before each of a number, a date, `Some` and a decimal.
    assert_eq!(encoded(&sale()).len(), 2 + (1 + 4) + (1 + 4) + 1 + (1 + 9));
    let nested = encoded(&(vec![Some(Box::new(sale()))], shapes()));
    assert!(
        !["quantity", "2024", "width"]
            .iter()
            .any(|text| nested.escape_ascii().to_string().contains(text))
    );
    allow_positions(false);
    assert!(encoded(&sale()).escape_ascii().to_string().contains("quantity"));
    round_trip(sale());
}

#[test]
fn dates_and_decimals_come_back_at_their_limits() {
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct Day(NaiveDate);
    let leap = NaiveTime::from_hms_milli_opt(23, 59, 59, 1999).unwrap();
    round_trip((NaiveDate::MIN, Day(NaiveDate::MAX), leap, NaiveDate::MIN.and_time(leap)));
    round_trip([Some(Some(DateTime::<Utc>::MAX_UTC)), Some(None), None]);
    round_trip([Decimal::MAX, Decimal::MIN, Decimal::new(-1, 28)]);
    round_trip(Some(Decimal::ONE));
    let bytes = encoded(&Decimal::new(1500, 3));
    assert_eq!(take_record::<Decimal>(&mut &bytes[..]).unwrap().to_string(), "1.500");
}

#[test]
fn a_struct_keeps_its_names_where_they_are_needed() {
    fn day<'de, D: serde::Deserializer<'de>>(input: D) -> Result<NaiveDate, D::Error> {
        <&str>::deserialize(input)?.parse().map_err(serde::de::Error::custom)
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    #[serde(untagged)]
    enum Either {
        Sale(Sale),
        Row(Row),
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    #[serde(tag = "t", content = "c")]
    enum Tagged {
        Sale(Sale),
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct Mixed {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        first: Option<u8>,
        second: Option<u8>,
        plain: Sale,
        either: Vec<Either>,
        #[serde(deserialize_with = "day")]
        parsed: NaiveDate,
        // These come back in another order.
        unordered: HashMap<u8, HashSet<u8>>,
    }
    let mut row = Row::new();
    row.set("n", 1).unwrap();
    for first in [None, Some(1)] {
        let either = vec![Either::Sale(sale()), Either::Row(row.clone())];
        let unordered = (0..6).map(|n| (n, (0..n).collect())).collect::<HashMap<_, _>>();
        round_trip(Mixed {
            first,
            second: Some(2),
            plain: sale(),
            either,
            parsed: sale().day,
            unordered,
        });
    }
    round_trip(Tagged::Sale(sale()));
}

#[test]
fn a_block_takes_along_the_columns_of_its_rows() {
    let mut row = Row::new();
    row.set("a rather long name", 1).unwrap();
    let mut block = Vec::new();
    for _ in 0..100 {
        frame::put(&mut block, &encoded(&row));
    }
    let mentions = |bytes: &[u8]| bytes.escape_ascii().to_string().matches("rather").count();
    let left = leaving(&block);
    assert_eq!((mentions(&block), mentions(&left)), (0, 1));
    assert_eq!(arriving(&left).unwrap(), block);
    assert_eq!(*leaving(b"no rows"), *b"no rows");
}
