//! Whatever serde may lose of a record is compared on every record, or refused.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering};

use chrono::{DateTime, NaiveDate, Utc};
use flume_runtime::{Options, Result, Row, agg, pipeline};
use rust_decimal::Decimal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

const ROWS: u32 = 1_000;
/// The only row that serde would change. No sample of the first rows, or of every so many, has it.
const RARE: u32 = 997;

const DIFFERS: &str = "differs from its copy";
const NOT_COMPARABLE: &str = "Derive `PartialEq`";

/// Shuffles `make(is_rare)` for every row. The rare one is among them if `$has_rare`.
macro_rules! shuffle {
    ($make:expr) => {
        |has_rare: bool| {
            let make = $make;
            let job = pipeline! {
                from_iter(0..ROWS).map(|n| make(has_rare && n == RARE)).reshuffle().len()
            };
            job.run_with(&Options::new().threads(1))
        }
    };
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, phrases: &[&str]) {
    let message = outcome.err().expect("the job fails").to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
}

/// The job runs while nothing is lost, and fails for the one record that loses something.
#[track_caller]
fn assert_compared<T>(run: impl Fn(bool) -> Result<T>, name: &str) {
    run(false).unwrap();
    assert_fails(run(true), &[name, DIFFERS]);
}

#[track_caller]
fn assert_refused<T>(run: impl Fn(bool) -> Result<T>, name: &str) {
    assert_fails(run(true), &[name, NOT_COMPARABLE, "`map` it to a plain struct"]);
}

fn rounded<S: Serializer>(price: &f64, output: S) -> Result<S::Ok, S::Error> {
    output.serialize_f64(price.round())
}

fn is_small(count: &u32) -> bool {
    *count < 10
}

fn half(is_rare: bool) -> f64 {
    if is_rare { 0.5 } else { 0.0 }
}

/// Each way to lose something, with the given derives.
macro_rules! lossy_types {
    ($module:ident, $assert:ident, $($derive:ident),*) => {
        #[allow(dead_code, reason = "what serde skips is not read")]
        mod $module {
            use super::*;

            #[derive(Serialize, Deserialize, $($derive),*)]
            pub struct Skip { pub id: u64, #[serde(skip)] pub total: u64 }

            #[derive(Serialize, Deserialize, $($derive),*)]
            struct SkipSerializing { id: u64, n: u32, #[serde(skip_serializing, default)] total: u32 }

            #[derive(Serialize, Deserialize, $($derive),*)]
            struct SkipIf { #[serde(skip_serializing_if = "is_small", default)] count: u32 }

            #[derive(Serialize, Deserialize, $($derive),*)]
            struct Rounded { #[serde(serialize_with = "rounded")] price: f64 }

            #[derive(Serialize, Deserialize, $($derive),*)]
            struct Seconds { #[serde(with = "chrono::serde::ts_seconds")] at: DateTime<Utc> }

            #[derive(Serialize, Deserialize, $($derive),*)]
            #[serde(into = "i64", from = "i64")]
            struct Whole(f64);

            impl From<Whole> for i64 {
                fn from(whole: Whole) -> Self { whole.0 as i64 }
            }

            impl From<i64> for Whole {
                fn from(whole: i64) -> Self { Self(whole as f64) }
            }

            #[derive(Deserialize, $($derive),*)]
            struct ByHand { price: f64 }

            impl Serialize for ByHand {
                fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                    use serde::ser::SerializeStruct;
                    let mut fields = output.serialize_struct("ByHand", 1)?;
                    fields.serialize_field("price", &self.price.round())?;
                    fields.end()
                }
            }

            #[derive(Serialize, Deserialize, $($derive),*)]
            #[serde(untagged)]
            enum Untagged { Text(String), Day(NaiveDate) }

            #[derive(Serialize, Deserialize, $($derive),*)]
            enum Event { Start, Stop { at: u64, #[serde(skip)] total: u64 } }

            #[derive(Serialize, Deserialize, $($derive),*)]
            struct Pair(u64, #[serde(skip)] u64);

            #[derive(Serialize, Deserialize, $($derive),*)]
            struct Trailing(u32, #[serde(skip_serializing_if = "is_small", default)] u32);

            #[derive(Serialize, Deserialize, $($derive),*)]
            #[serde(transparent)]
            struct Transparent { id: u64, #[serde(skip)] total: u64 }

            #[derive(Serialize, Deserialize, $($derive),*)]
            struct Flat { #[serde(flatten)] rest: BTreeMap<String, u8>, #[serde(skip)] total: u64 }

            #[derive(Serialize, Deserialize, $($derive),*)]
            struct Nest { inner: Option<Vec<(u8, HashMap<u8, Box<Skip>>)>> }

            #[test]
            fn attributes_of_fields() {
                $assert(shuffle!(|rare: bool| Skip { id: 1, total: rare.into() }), "Skip");
                $assert(shuffle!(|rare: bool| SkipSerializing { id: 1, n: 2, total: rare.into() }), "SkipSerializing");
                $assert(shuffle!(|rare| SkipIf { count: if rare { 3 } else { 30 } }), "`count`");
                $assert(shuffle!(|rare| Rounded { price: half(rare) }), "`price`");
                let at = |rare: bool| DateTime::from_timestamp(9, rare.into()).unwrap();
                $assert(shuffle!(|rare| Seconds { at: at(rare) }), "`at`");
                $assert(shuffle!(|rare: bool| Pair(1, rare.into())), "Pair");
                $assert(shuffle!(|rare| Trailing(1, if rare { 3 } else { 30 })), "Trailing");
                $assert(shuffle!(|rare: bool| Flat { rest: [("a".into(), 1)].into(), total: rare.into() }), "Flat");
            }

            #[test]
            fn conversions() {
                $assert(shuffle!(|rare| Whole(half(rare))), "Whole");
                $assert(shuffle!(|rare| ByHand { price: half(rare) }), "ByHand");
                $assert(shuffle!(|rare: bool| Transparent { id: 1, total: rare.into() }), "Transparent");
                let (day, text) = (|| Untagged::Day(NaiveDate::MIN), || Untagged::Text("a".into()));
                $assert(shuffle!(|rare| if rare { day() } else { text() }), "Untagged");
            }

            #[test]
            fn parts_that_only_the_rare_record_has() {
                $assert(shuffle!(|rare| if rare { Event::Stop { at: 1, total: 1 } } else { Event::Start }), "Event");
                let deep = || vec![(1, HashMap::from([(2, Box::new(Skip { id: 1, total: 1 }))]))];
                $assert(shuffle!(|rare: bool| Nest { inner: rare.then(deep) }), "Skip");
            }
        }
    };
}

lossy_types!(with_equality, assert_compared, Clone, PartialEq);
lossy_types!(with_debug, assert_compared, Clone, Debug);
lossy_types!(with_neither, assert_refused, Clone);

#[test]
fn a_skipped_field_in_what_could_be_padding_is_found() {
    #[derive(Serialize, Deserialize, PartialEq)]
    struct Equal(u64, u32, #[serde(skip)] u32);
    #[derive(Serialize, Deserialize, Debug)]
    struct Printed {
        name: String,
        count: u32,
        #[serde(skip)]
        #[allow(dead_code)]
        is_late: bool,
    }
    #[derive(Serialize, Deserialize)]
    #[allow(dead_code)]
    struct Flagged(u64, u32, #[serde(skip)] bool);
    #[derive(Serialize, Deserialize, Debug)]
    #[serde(rename_all = "snake_case")]
    #[allow(dead_code)]
    enum Roomy {
        Long(String),
        VeryShort(#[serde(skip)] u8),
    }
    assert_compared(shuffle!(|rare: bool| Equal(1, 2, rare.into())), "Equal");
    let printed = |is_late| Printed { name: "a, b".into(), count: 1, is_late };
    assert_compared(shuffle!(printed), "Printed");
    assert_compared(shuffle!(|rare: bool| Roomy::VeryShort(rare.into())), "Roomy");
    assert_refused(shuffle!(|rare| Flagged(1, 2, rare)), "Flagged");
}

#[test]
fn a_debug_that_hides_the_field_is_no_comparison() {
    #[derive(Serialize, Deserialize)]
    #[allow(dead_code)]
    struct Login(u64, #[serde(skip)] String);
    impl std::fmt::Debug for Login {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.debug_tuple("Login").field(&self.0).finish()
        }
    }
    assert_refused(shuffle!(|_| Login(1, "secret".into())), "Login");
}

#[test]
fn a_skipped_variant_is_an_error() {
    #[derive(Serialize, Deserialize, PartialEq)]
    enum State {
        Idle,
        #[serde(skip)]
        Busy,
    }
    let run = shuffle!(|rare| if rare { State::Busy } else { State::Idle });
    run(false).unwrap();
    assert_fails(run(true), &["State::Busy"]);
}

#[test]
fn a_nan_is_no_loss_and_hides_none() {
    #[derive(Serialize, Deserialize, PartialEq)]
    struct Padded(f64, u8);
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct Scored(f64, #[serde(skip)] u64);
    assert_eq!(shuffle!(|_| Padded(f64::NAN, 1))(false).unwrap().value, u64::from(ROWS));
    assert_compared(shuffle!(|rare: bool| Scored(f64::NAN, rare.into())), "Scored");
}

#[test]
fn every_place_that_encodes_checks() {
    use with_equality::Skip;
    #[derive(Clone, Hash, PartialEq, Eq, Serialize, Deserialize)]
    struct Key(u32, #[serde(skip)] bool);
    #[derive(Clone, Serialize, Deserialize, PartialEq)]
    struct Lent<'a>(&'a str, #[serde(skip)] u64);
    let skip = |n: u32| Skip { id: n.into(), total: (n == RARE).into() };
    let sorted = pipeline! { from_iter(0..ROWS).map(skip).sort_by_key(|row| row.id).map(|row| row.total).sum() };
    let stored = pipeline! {
        let rows = from_iter(0..ROWS).map(skip);
        let count = rows.len();
        rows.map(|row| row.total * count).sum()
    };
    let keyed = pipeline! { from_iter(0..ROWS).map(|n| Key(n, n == RARE)).count().len() };
    let combined =
        pipeline! { from_iter(0..ROWS).map(|n| (n, skip(n))).reduce_by_key(|a, _| a).len() };
    let lent = pipeline! {
        from_iter(0..ROWS).map(|n| (n, n.to_string())).flat_map_ref(|(n, text)| [Lent(text, (*n == RARE).into())]).reshuffle().len()
    };
    for outcome in [sorted.run(), stored.run(), keyed.run(), combined.run(), lent.run()] {
        assert_fails(outcome, &[DIFFERS]);
    }
}

pipeline! {
    fn spread_values<V: Serialize + DeserializeOwned + Send + Sync + 'static>(
        rows: PTable<u32, V>,
    ) -> u64 {
        rows.reshuffle().values().reshuffle().len()
    }

    fn spread_passed(has_rare: bool) -> u64 {
        spread_values(from_iter(0..ROWS).map(|n| (n, Passed(1, 2, (has_rare && n == RARE).into()))))
    }
}

#[derive(Serialize, Deserialize, PartialEq)]
struct Passed(u64, u32, #[serde(skip)] u32);

#[test]
fn a_generic_transform_compares_as_its_caller_can() {
    assert_compared(|has_rare| spread_passed(has_rare).run(), "Passed");
}

#[test]
fn faithful_types_need_no_derive() {
    #[derive(Serialize, Deserialize)]
    #[repr(C)]
    struct Ordered(u8, u64, u8);
    #[derive(Serialize, Deserialize)]
    #[repr(u32)]
    enum Level {
        Low,
        High,
    }
    #[derive(Serialize, Deserialize)]
    enum Tree {
        Leaf,
        Fork { level: Level, branches: Vec<Tree>, last: Option<Box<Tree>> },
    }
    #[derive(Serialize, Deserialize)]
    #[serde(try_from = "String")]
    struct Checked(String);
    impl TryFrom<String> for Checked {
        type Error = &'static str;
        fn try_from(text: String) -> Result<Self, Self::Error> {
            if text.is_empty() { Err("empty") } else { Ok(Self(text)) }
        }
    }
    #[derive(Serialize, Deserialize)]
    struct Open {
        text: String,
        #[serde(flatten)]
        other: serde_json::Map<String, serde_json::Value>,
    }
    #[derive(Serialize, Deserialize)]
    struct Wide {
        id: u32,
        #[serde(flatten)]
        rest: Row,
    }
    #[derive(Serialize, Deserialize)]
    struct Everything {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<u8>,
        libraries: (DateTime<Utc>, Decimal, serde_json::Value, Row, IpAddr, std::time::Duration),
        ordered: [std::cmp::Reverse<Ordered>; 1],
        tree: std::result::Result<Tree, Level>,
        checked: Checked,
        open: Vec<Open>,
        wide: Wide,
    }
    let make = |is_rare: bool| {
        let mut row = Row::new();
        row.set("n", 1).unwrap();
        let json = serde_json::json!({"a": [1.5]});
        let other = json.as_object().filter(|_| is_rare).cloned().unwrap_or_default();
        let (branches, last) = (vec![Tree::Leaf], Some(Box::new(Tree::Leaf)));
        let (at, address) = (DateTime::UNIX_EPOCH, [10, 0, 0, 1].into());
        Everything {
            note: is_rare.then_some(1),
            libraries: (at, Decimal::ONE, json, row.clone(), address, Default::default()),
            ordered: [std::cmp::Reverse(Ordered(1, 2, 3))],
            tree: if is_rare {
                Err(Level::Low)
            } else {
                Ok(Tree::Fork { level: Level::High, branches, last })
            },
            checked: Checked("a".into()),
            open: vec![Open { text: "b".into(), other }],
            wide: Wide { id: 1, rest: row },
        }
    };
    assert_eq!(shuffle!(make)(true).unwrap().value, u64::from(ROWS));
    let sketched = pipeline! {
        from_iter(0..ROWS).map(|n| (n % 2, n % 10)).group_by_key().aggregate_values(agg::ApproxDistinct).values().sum()
    };
    assert_eq!(sketched.run().unwrap(), 10);
}

#[test]
fn a_variable_whose_type_is_inferred_later_needs_no_derive() {
    // Whether it can be shipped is decided before its type is known.
    #[cfg_attr(feature = "spark", derive(Deserialize))]
    #[derive(Clone, Serialize)]
    struct Best(u64);
    pipeline! {
        fn rounds() -> u64 {
            let mut best = None;
            let mut total = 0;
            for _ in 0..2 {
                let count = from_iter(0..3).filter(|_| best.is_none()).len();
                total += count;
                best = Some(Best(count));
            }
            total
        }
    }
    assert_eq!(rounds().run().unwrap(), 3);
}

#[test]
fn a_plain_struct_is_written_once_and_read_once() {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    static DROPS: AtomicU64 = AtomicU64::new(0);
    thread_local!(static IS_SECOND_CALL: Cell<bool> = const { Cell::new(false) });

    /// A derived `Serialize` asks this twice: for the number of fields, and for the field.
    fn count_write(_: &u32) -> bool {
        WRITES.fetch_add(IS_SECOND_CALL.replace(!IS_SECOND_CALL.get()).into(), Ordering::Relaxed);
        false
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    enum Kind {
        Sale,
        Refund(u16),
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct Point(u8, u32);
    macro_rules! assert_once {
        ($($field:ident: $type:ty = $value:expr),*; $($derive:ident),*) => {{
            #[derive(Serialize, Deserialize, $($derive),*)]
            struct Plain {
                #[serde(skip_serializing_if = "count_write")]
                id: u32,
                $($field: $type),*
            }
            impl Drop for Plain {
                fn drop(&mut self) {
                    DROPS.fetch_add(1, Ordering::Relaxed);
                }
            }
            let turn = AtomicU64::new(0);
            shuffle!(|_| Plain { id: 1, $($field: $value(turn.fetch_add(1, Ordering::Relaxed))),* })(false).unwrap();
            let (rows, writes) = (u64::from(ROWS), WRITES.swap(0, Ordering::Relaxed));
            // The first records are looked at, until each struct and variant has been.
            assert!((rows..rows + 4).contains(&writes), "{writes}");
            assert_eq!(DROPS.swap(0, Ordering::Relaxed), 2 * rows, "an original and one copy");
        }};
    }
    // The fields of the benchmarks' structs, which have padding and derive neither means to compare.
    assert_once!(
        key: i64 = |_| 1, price: Decimal = |_| Decimal::ONE, day: NaiveDate = |_| NaiveDate::MIN,
        mode: String = |_| String::new(), amount: f64 = |_| 0.5, status: u16 = |_| 1;
    );
    assert_once!(
        kind: Kind = |n: u64| if n.is_multiple_of(2) { Kind::Sale } else { Kind::Refund(1) },
        points: Vec<Point> = |_| vec![Point(1, 2)], note: Option<String> = |_| None;
        PartialEq, Debug
    );
}
