//! A record that is built of just its named fields, by a Parquet source or after a join.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use flume_runtime::__private::Choice;
use flume_runtime::{Counter, Options, pipeline};
use rust_decimal::Decimal;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::orders::{Order, Orders, ROWS};

fn each_way() -> [Options; 4] {
    [(true, true), (true, false), (false, true), (false, false)].map(|(is_named, is_streamed)| {
        let options = Options::new().threads(1).force(Choice::ByNamedFields, is_named);
        options.force(Choice::BroadcastJoin, is_streamed)
    })
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Kinds<'a> {
    #[serde(rename = "second")]
    first: u64,
    #[serde(rename = "first")]
    second: u64,
    small: i8,
    maybe: Option<i32>,
    float: f32,
    flag: bool,
    lent: &'a str,
    #[serde(borrow)]
    maybe_lent: Option<&'a str>,
    text: Option<String>,
    price: Option<Decimal>,
    day: NaiveDate,
    time: NaiveTime,
    moment: NaiveDateTime,
    instant: Option<DateTime<Utc>>,
    unread: String,
}

fn kinds(n: u64) -> Kinds<'static> {
    let instant = DateTime::from_timestamp(n as i64 * 99_999_989 - 4_000_000_000, 5_000).unwrap();
    let lent = ["", "é", "more than sixteen bytes"][n as usize % 3];
    Kinds {
        first: n,
        second: u64::MAX - n,
        small: (n as i8).wrapping_mul(7),
        maybe: (n % 2 == 1).then_some(-(n as i32)),
        float: n as f32 / 3.0,
        flag: n.is_multiple_of(3),
        lent,
        maybe_lent: (!n.is_multiple_of(4)).then_some(lent),
        text: (!n.is_multiple_of(5)).then(|| "x".repeat(n as usize * 3)),
        price: (!n.is_multiple_of(7)).then(|| Decimal::from_i128_with_scale((1 << n) - 50, 2)),
        day: instant.date_naive(),
        time: instant.time(),
        moment: instant.naive_utc(),
        instant: (!n.is_multiple_of(6)).then_some(instant),
        unread: n.to_string(),
    }
}

#[test]
fn a_field_of_each_type_is_read_and_joined_as_it_was_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("kinds.parquet");
    pipeline!(from_iter((0..90).map(kinds)).write_parquet(path);).run().unwrap();
    let expected = (0..90).map(kinds).map(|it| {
        let numbers = (it.first, it.second, it.small, it.maybe, it.float, it.flag, it.price);
        let others = (it.lent, it.maybe_lent, it.text, it.day, it.time, it.moment, it.instant);
        format!("{numbers:?} {others:?}")
    });
    let mut expected = Vec::from_iter(expected);
    expected.sort();
    for options in each_way() {
        let job = pipeline! {
            let all = read_parquet::<Kinds>(path).key_by(|it| it.flag);
            from_iter([(true, ()), (false, ())])
                .join(all)
                .map(|(_, ((), it))| {
                    let numbers =
                        (it.first, it.second, it.small, it.maybe, it.float, it.flag, it.price);
                    let others =
                        (it.lent, it.maybe_lent, it.text, it.day, it.time, it.moment, it.instant);
                    format!("{numbers:?} {others:?}")
                })
                .sort()
                .collect()
        };
        assert_eq!(job.run_with(&options).unwrap().value, expected);
    }
}

#[test]
fn both_sides_of_an_outer_join_come_back_with_or_without_a_partner() {
    let orders = Orders::new();
    let [first, others @ ..] = each_way().map(|options| {
        let job = pipeline! {
            let low = read_parquet::<Order>(&orders.parquet).key_by(|order| order.id / 2);
            let high = read_csv::<Order>(&orders.csv).key_by(|order| order.id / 2 + 100);
            low.full_join(high)
                .map(|(key, (low, high))| (key, low.map(|it| it.code), high.map(|it| it.price)))
                .sort()
                .collect()
        };
        job.run_with(&options).unwrap().value
    });
    assert_eq!(first.len(), 200 + 50 * 4 + 200);
    assert_eq!(first[1], (0, Some(Some("c1".to_owned())), None));
    assert_eq!(first[599], (249, None, Some(Decimal::new(299 * 25, 2))));
    assert!(others.iter().all(|other| *other == first));
}

#[test]
fn a_value_that_does_not_fit_a_named_field_gives_the_usual_error() {
    #[derive(Deserialize)]
    struct Small {
        id: u8,
    }
    let orders = Orders::new();
    let errors = each_way().map(|options| {
        let job = pipeline!(read_parquet::<Small>(&orders.parquet).map(|it| it.id).max());
        job.run_with(&options).map(drop).unwrap_err().to_string()
    });
    assert!(errors[0] == errors[3] && errors[0].contains("orders.parquet:257"), "{errors:?}");
}

static SERIALIZED: Counter = Counter::new("serialized");

#[derive(PartialEq, Deserialize)]
struct Watched {
    id: u64,
    shop: u64,
}

impl Serialize for Watched {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SERIALIZED.add(1);
        let mut fields = serializer.serialize_struct("Watched", 2)?;
        fields.serialize_field("id", &self.id)?;
        fields.serialize_field("shop", &self.shop)?;
        fields.end()
    }
}

#[test]
fn only_the_first_rows_of_a_join_go_through_serde() {
    let orders = Orders::new();
    let [named, _, whole, _] = each_way().map(|options| {
        let job = pipeline! {
            let orders = read_parquet::<Watched>(&orders.parquet).key_by(|it| it.shop);
            orders.join(from_iter((0..7).map(|shop| (shop, ())))).map(|(_, (it, ()))| it.id).sum()
        };
        let outcome = job.run_with(&options).unwrap();
        assert_eq!(outcome.value, (0..ROWS).sum::<u64>());
        outcome.report.counter("serialized")
    });
    assert!(named < 10 && whole >= ROWS, "{named} and {whole}");
}
