//! Keys with their own idea of equality, and types that need a self-describing format.

use std::hash::{Hash, Hasher};

use chrono::NaiveDate;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::check;

#[derive(Clone, Serialize, Deserialize)]
struct Caseless(String);

impl PartialEq for Caseless {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl Eq for Caseless {}

impl Hash for Caseless {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_ascii_lowercase().hash(state);
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Colliding(u8);

impl Hash for Colliding {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<Option<String>>,
    #[serde(flatten)]
    details: Details,
    wide: i128,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Details {
    day: NaiveDate,
    price: Decimal,
    payload: Payload,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Payload {
    Number(u64),
    Json(Value),
}

fn record(n: u32) -> Record {
    let note = [None, Some(None), Some(Some(n.to_string()))][n as usize % 3].clone();
    let payload = match n % 2 {
        0 => Payload::Number(n.into()),
        _ => Payload::Json(json!({"n": [n, -1.5, null]})),
    };
    let day = NaiveDate::from_yo_opt(2000, n % 366 + 1).unwrap();
    let details = Details { day, price: Decimal::new(n.into(), 2), payload };
    Record { note, details, wide: i128::MIN + i128::from(n) }
}

/// Each of `keys` keys, in two spellings.
fn spelled(n: u64, keys: u64) -> (Caseless, Decimal) {
    let (key, upper) = (n % keys, (n / keys).is_multiple_of(2));
    let name = Caseless(format!("{}{key}", if upper { "KEY" } else { "key" }));
    (name, if upper { Decimal::new(10, 1) } else { Decimal::new(100, 2) })
}

pipeline! {
    fn group_spellings(keys: u64) -> (u64, u64, u64) {
        let rows = from_iter(0..4 * keys).map(|n| (spelled(n, keys), ()));
        let counted = rows.keys().count().filter(|(_, n)| *n == 4).len();
        let grouped = rows.group_by_key().filter(|(_, values)| values.len() == 4).len();
        let joined = rows.join(from_iter(0..keys).map(|n| (spelled(n, keys), ()))).len();
        (counted, grouped, joined)
    }

    fn group_collisions(rows: u64) -> Vec<(u8, usize)> {
        from_iter(0..rows)
            .map(|n| (Colliding((n % 5) as u8), n))
            .group_by_key()
            .map(|(key, values)| (key.0, values.len()))
            .sort()
            .collect()
    }

    fn shuffle_records(rows: u32) -> Vec<(u32, Record)> {
        from_iter(0..rows)
            .map(|n| (n, record(n)))
            .group_by_key()
            .flat_map(|(n, records)| records.map(move |record| (n, record)))
            .sort_by_key(|row| row.0)
            .collect()
    }
}

#[test]
fn keys_group_by_their_own_equality() {
    check(&(3_000, 3_000, 12_000), |options| group_spellings(3_000).run_with(options));
}

#[test]
fn keys_that_all_hash_alike_stay_apart() {
    let expected = (0..5).map(|key| (key, 4_000)).collect();
    check(&expected, |options| group_collisions(20_000).run_with(options));
}

#[test]
fn serde_attributes_dates_and_decimals_come_back_equal() {
    let expected = (0..2_000).map(|n| (n, record(n))).collect();
    check(&expected, |options| shuffle_records(2_000).run_with(options));
}
