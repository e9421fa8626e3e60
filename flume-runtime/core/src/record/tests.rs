#![allow(dead_code, reason = "the types are only described")]

use std::collections::HashMap;

use chrono::{DateTime, NaiveDate, Utc};
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer};

use super::*;

/// A description in a line. `!` marks what is not standard.
fn sketch(description: &Description) -> String {
    let list = |parts: Vec<String>| parts.join(" ");
    let parts = || list(description.parts().into_iter().map(sketch).collect());
    let body = match &description.structure {
        Structure::Scalar(scalar) => format!("{scalar:?}"),
        Structure::Option(_) => format!("{}?", parts()),
        Structure::List(_) => format!("[{}]", parts()),
        Structure::Map(..) => format!("<{}>", parts()),
        Structure::Tuple(_) => format!("({})", parts()),
        Structure::Enum(variants) => format!("enum{}({})", variants.len(), parts()),
        Structure::Struct(fields) => {
            let field = |field: &Field| format!("{}:{}", field.name, sketch(&field.value));
            format!("{{{}}}", list(fields.iter().map(field).collect()))
        }
        other => format!("{other:?}"),
    };
    if description.is_standard { body } else { format!("!{body}") }
}

fn never<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    u32::deserialize(input)?;
    panic!("a parser was given a value")
}

#[derive(Deserialize)]
struct Id(u64);

#[derive(Deserialize)]
enum Event {
    Open,
    Move { x: i8 },
    Say(String),
}

#[derive(Deserialize)]
struct Sale<'a, T> {
    #[serde(rename = "key", alias = "a", alias = "z")]
    id: Id,
    shop: &'a str,
    #[serde(skip)]
    cache: u8,
    #[serde(deserialize_with = "never")]
    price: f64,
    at: Option<DateTime<Utc>>,
    lines: Vec<(NaiveDate, Decimal, Event, T)>,
    tags: HashMap<String, Option<Id>>,
    extra: serde_json::Value,
}

#[test]
fn a_struct_shows_its_fields_without_running_a_parser() {
    let sale = describe::<Sale<'_, bool>>();
    assert_eq!(
        sketch(sale),
        "{key:U64 shop:Text price:!U32 at:DateTimeUtc? \
         lines:[(Date Decimal enum3({x:I8} Text) Bool)] tags:<Text U64?> extra:!Any}"
    );
    let fields = sale.fields().unwrap();
    assert_eq!(fields[0].names, ["a", "key", "z"]);
    assert_eq!(fields.iter().position(|field| !field.is_plain), Some(2));
    assert!(fields[0].value.is::<Id>() && fields[1].value.is::<&str>());
}

#[test]
fn a_type_that_may_change_what_it_is_given_is_not_standard() {
    #[derive(Deserialize)]
    #[serde(remote = "Self")]
    struct Wrapped {
        n: u8,
    }
    impl<'de> Deserialize<'de> for Wrapped {
        fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
            Self::deserialize(input)
        }
    }
    #[derive(Deserialize)]
    #[serde(from = "u8")]
    struct Converted(u8);
    impl From<u8> for Converted {
        fn from(_: u8) -> Self {
            panic!("a conversion was given a value")
        }
    }
    #[derive(Deserialize)]
    struct Cents(#[serde(deserialize_with = "never")] f64);

    assert_eq!(sketch(describe::<Wrapped>()), "!{n:U8}");
    assert_eq!(sketch(describe::<Cents>()), "!U32");
    assert_eq!(sketch(describe::<(Option<Converted>, Converted, u8)>()), "(!U8? !U8 !Unknown)");
}

#[test]
fn recursive_and_flattened_types_end() {
    #[derive(Deserialize)]
    struct Tree {
        children: Vec<Tree>,
        next: Option<Box<Tree>>,
    }
    #[derive(Deserialize)]
    struct Open {
        #[serde(flatten)]
        rest: HashMap<String, u8>,
    }
    assert_eq!(sketch(describe::<Tree>()), "{children:[!Unknown] next:!Unknown?}");
    assert_eq!(describe::<Tree>().width(), None);
    assert_eq!(sketch(describe::<Open>()), "Flattened");
    assert_eq!(describe::<(u8, Option<(Id, Id)>)>().width(), Some(3));
}

#[test]
fn casts_keep_the_value_and_refuse_other_types() {
    let day = NaiveDate::from_ymd_opt(1969, 12, 31).unwrap();
    assert_eq!((DateOrDecimal::date(-1), days_of(day)), (Some(DateOrDecimal::Date(day)), -1));
    assert_eq!(DateOrDecimal::make::<Option<NaiveDate>>(DateOrDecimal::date(-1)), Some(Some(day)));
    assert_eq!(DateOrDecimal::make::<NaiveDate>(None), None);
    assert_eq!(DateOrDecimal::make::<Decimal>(DateOrDecimal::date(-1)), None);
    assert_eq!(DateOrDecimal::take(&&day), Some(DateOrDecimal::date(-1)));
    assert_eq!(DateOrDecimal::take(&None::<Decimal>), Some(None));
    assert_eq!(DateOrDecimal::take("1969-12-31"), None);
    assert_eq!(make::<String, String>("kept".to_owned()), "kept");
    assert_eq!(take::<u32, i32>(&1), None);
    assert_eq!(
        DateOrDecimal::timestamp(-1_000_000, true).unwrap().to_string(),
        "1969-12-31T23:59:59.999Z"
    );
    assert_eq!(
        DateOrDecimal::decimal(10_i128.pow(33), 30).unwrap(),
        DateOrDecimal::Decimal(1000.into())
    );
    assert_eq!(DateOrDecimal::decimal(10_i128.pow(33) + 1, 30), None);
}

#[test]
fn names_are_spelled_as_expected() {
    assert!(is_option::<Option<u8>>() && !is_option::<Vec<Option<u8>>>());
    assert!(is_decimal::<Decimal>() && !is_decimal::<Option<Decimal>>());
    assert!(is_unordered::<&HashMap<u8, u8>>() && !is_unordered::<Vec<u8>>());
    assert_eq!(tuple_width::<Option<(u8, Option<(u8, HashMap<u8, u8>)>, (u8,))>>(), 4);
}
