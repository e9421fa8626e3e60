//! The record that programs read from files and write to them.

use std::hash::{Hash, Hasher};

use chrono::NaiveDate;
use rust_decimal::Decimal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const NAMES: [&str; 8] =
    ["north", "né, à", "", " padded ", "a \"quote\"", "two\nlines", "007", "back\\slash"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sale {
    pub id: u64,
    pub name: String,
    pub note: Option<i16>,
    pub tag: Option<String>,
    pub weight: f64,
    pub price: Decimal,
    pub due: NaiveDate,
    pub is_paid: bool,
    /// The partition column, where there is one.
    pub day: u64,
}

/// Some of a sale's columns, in another order and borrowed.
#[derive(Clone, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Label<'a> {
    pub name: &'a str,
    pub day: u64,
    pub id: u64,
}

impl<'a> Label<'a> {
    pub fn of(sale: &'a Sale) -> Self {
        Self { name: &sale.name, day: sale.day, id: sale.id }
    }
}

/// Flume's `Row` or the model's.
pub trait Cells {
    fn column<T: DeserializeOwned>(&self, name: &str) -> T;
}

impl Cells for flume_runtime::Row {
    fn column<T: DeserializeOwned>(&self, name: &str) -> T {
        self.get(name).expect("a row has a sale's columns")
    }
}

impl Sale {
    pub fn new(id: u64) -> Self {
        let small = (id % 1000) as i32;
        Self {
            id,
            name: NAMES[id as usize % NAMES.len()].to_owned(),
            note: (id % 3 == 1).then_some(100 - small as i16),
            tag: (id % 5 > 1).then(|| format!("t{}", id % 7)),
            weight: f64::from(small - 20) / 7.0,
            price: Decimal::new(i64::from(small) * 35 - 500, 2),
            due: NaiveDate::from_epoch_days(small * 40 - 900).expect("the date is near"),
            is_paid: id % 2 == 1,
            day: id / 3 % 4,
        }
    }

    pub fn code(&self) -> u64 {
        self.id + self.name.len() as u64
    }

    pub fn of(row: &impl Cells) -> Self {
        Self {
            id: row.column("id"),
            name: row.column("name"),
            note: row.column("note"),
            tag: row.column("tag"),
            weight: row.column("weight"),
            price: row.column("price"),
            due: row.column("due"),
            is_paid: row.column("is_paid"),
            day: row.column("day"),
        }
    }
}

impl Hash for Sale {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self { id, name, note, tag, weight, price, due, is_paid, day } = self;
        (id, name, note, tag, weight.to_bits(), price, due, is_paid, day).hash(hasher);
    }
}
