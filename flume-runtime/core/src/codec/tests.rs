use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::*;

fn round_trip<T: Portable + PartialEq + Debug>(value: T) {
    let mut bytes = Vec::new();
    serialize(&value, &mut bytes).unwrap();
    let mut input = &bytes[..];
    assert_eq!(deserialize_next::<T>(&mut input).unwrap(), value);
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
