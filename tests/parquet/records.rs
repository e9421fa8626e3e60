//! A record with every kind of column.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Open,
    Shut,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub item: String,
    pub sizes: Option<Vec<Option<i8>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub id: u64,
    pub small: i16,
    pub large: u32,
    pub paid: bool,
    pub ratio: f64,
    pub note: Option<String>,
    pub status: Status,
    pub day: NaiveDate,
    pub time: NaiveTime,
    pub local: NaiveDateTime,
    pub instant: Option<DateTime<Utc>>,
    pub price: Decimal,
    pub lines: Vec<Line>,
    pub first: Option<Line>,
    pub tags: BTreeMap<String, Vec<u16>>,
}

/// Nulls, empty lists and round numbers come first, so early batches know less of the schema.
pub fn order(id: u64) -> Order {
    let (mut random, is_early) = (fastrand::Rng::with_seed(id), id < 1000);
    let line = |random: &mut fastrand::Rng| Line {
        item: "é,\"".repeat(random.usize(..3)),
        sizes: (id >= 1500 && random.bool())
            .then(|| (0..random.u8(..3)).map(|_| random.bool().then(|| random.i8(..))).collect()),
    };
    let nanos = if is_early { 0 } else { random.u32(..1_000_000) * 1000 };
    let at = DateTime::from_timestamp(random.i64(-2_000_000_000..4_000_000_000), nanos).unwrap();
    let some = |random: &mut fastrand::Rng| if is_early { 0 } else { random.u16(..3) };
    Order {
        id,
        small: random.i16(..),
        large: random.u32(..),
        paid: random.bool(),
        ratio: random.f64(),
        note: (some(&mut random) > 0).then(|| "a\n".repeat(random.usize(..2))),
        status: if random.bool() { Status::Open } else { Status::Shut },
        day: at.date_naive(),
        time: at.time(),
        local: at.naive_utc(),
        instant: (some(&mut random) > 0).then_some(at),
        price: Decimal::new(random.i64(-99_999..99_999), some(&mut random).into()),
        lines: (0..some(&mut random)).map(|_| line(&mut random)).collect(),
        first: (some(&mut random) > 0).then(|| line(&mut random)),
        tags: (0..some(&mut random)).map(|n| (format!("t{n}"), (0..n).collect())).collect(),
    }
}
