//! Each spelling of a comparison, on each type of column.

#![allow(
    clippy::neg_cmp_op_on_partial_ord,
    clippy::nonminimal_bool,
    reason = "they are under test"
)]

use std::collections::BTreeSet;
use std::sync::LazyLock;

use chrono::{NaiveDate, TimeDelta};
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::filters;
use crate::table::Record;

const COLORS: [&str; 2] = ["green", "blue"];
const NOT_A_NUMBER: f64 = f64::NAN;
const MICROSECOND: TimeDelta = TimeDelta::microseconds(1);
static LAZY: LazyLock<BTreeSet<i64>> = LazyLock::new(|| [3, 250].into());

filters! {
    integers, Record, [low, high],
    Skips |row| row.id >= low.id && row.id < high.id;
    Skips |row| low.id > row.id || high.id <= row.id;
    Skips |row| !(row.id > low.id && row.reversed > high.reversed);
    Skips |row| row.id != low.id && row.id < 5_000_000_000;
    Skips |row| (low.id + 2..=high.id - 2).contains(&row.id);
    Skips |row| ![low.id, high.id].contains(&row.id);
    Skips |row| matches!(row.id, -5..=3 | 77 | 390..);
    Skips |row| row.word > low.word && row.big <= high.big;
    Skips |row| row.big >= 1 << 63;
    Skips |Record { id: number, flag, .. }| *number < high.id && !flag;
    Skips |row: &Record| row.flag || row.id == low.id;
}

filters! {
    floats_with_nan_and_two_zeros, Record, [low, high],
    Skips |row| row.ratio > low.ratio && row.ratio <= high.ratio;
    Skips |row| !(row.ratio < high.ratio);
    Skips |row| row.ratio != low.ratio;
    Skips |row| row.ratio == 0.0;
    Skips |row| row.ratio <= -0.0 && row.ratio > f64::NEG_INFINITY;
    Skips |row| !(low.single..high.single).contains(&row.single);
    Skips |row| row.single == 1.1 || row.single >= f32::INFINITY;
    ReadsAll |row| row.ratio != NOT_A_NUMBER;
}

filters! {
    nulls, Record, [low, high],
    Skips |row| row.maybe.is_none();
    Skips |row| row.maybe.is_some() && row.note.is_some();
    Skips |row| row.maybe < high.maybe;
    Skips |row| row.maybe >= low.maybe;
    Skips |row| row.maybe != Some(3);
    Skips |row| row.maybe.is_some_and(|maybe| maybe < 0);
    Skips |row| !row.maybe.is_some_and(|maybe| maybe < 0);
    Skips |row| row.maybe.is_none_or(|maybe| maybe > 15);
    Skips |row| !matches!(row.maybe, Some(0..10) | None);
    Skips |row| row.note.as_deref() == Some("");
    Skips |row| row.note.as_deref().is_some_and(|note| COLORS.contains(&note));
    Skips |row| low.note.is_none() || row.note == low.note;
}

filters! {
    text_with_truncated_statistics, Record, [low, high],
    Skips |row| row.name == high.name;
    Skips |row| row.name > low.name && row.name <= high.name;
    Skips |row| row.name.as_str() >= "a long shared prefix 380";
    Skips |row| row.name.starts_with("a long shared prefix 37");
    Skips |row| !row.name.starts_with('a');
    Skips |row| row.name.starts_with("\u{10FFFF}\u{10FFFF}5");
    Skips |row| row.name.is_empty();
}

filters! {
    dates_and_decimals, Record, [low, high],
    Skips |row| (low.day..high.day).contains(&row.day);
    Skips |row| row.day < NaiveDate::from_ymd_opt(1969, 12, 31).unwrap();
    Skips |row| row.at > low.at - MICROSECOND && row.at < high.at + MICROSECOND;
    Skips |row| row.price >= low.price && row.wide < high.wide;
    Skips |row| row.price > Decimal::new(-1051, 3) && row.price != Decimal::ONE;
    Skips |row| row.price <= Decimal::new(-1051, 3);
}

/// Its fields have other types than their columns.
#[derive(Deserialize)]
struct Converted<'a> {
    id: i64,
    reversed: Decimal,
    word: f64,
    ratio: f32,
    single: f64,
    price: f64,
    day: String,
    name: &'a str,
}

filters! {
    fields_that_are_converted_as_they_are_read, Converted, [low, high],
    Skips |row| row.reversed < Decimal::new(1005, 1);
    Skips |row| row.word >= low.word as f64;
    Skips |row| row.ratio <= low.ratio as f32 || row.ratio == 1.1;
    Skips |row| row.single > 1.1;
    Skips |row| row.price == 0.35 || row.price <= -8.15;
    Skips |row| row.name < low.name.as_str();
    ReadsAll |row| row.day.as_str() < "1970-01-01";
}

/// Equal to every other number, which no statistics could tell.
struct Even;

impl PartialEq<Even> for i64 {
    fn eq(&self, _: &Even) -> bool {
        self % 2 == 0
    }
}

impl Even {
    fn contains(&self, number: &i64) -> bool {
        *number == Even
    }
}

const EVEN: Even = Even;

filters! {
    what_is_not_understood_costs_only_speed, Record, [low, high],
    ReadsAll |row| row.id == EVEN;
    ReadsAll |row| EVEN.contains(&row.id) || row.id < low.id;
    ReadsAll |row| LAZY.contains(&row.id);
    ReadsAll |row| row.id < low.id || row.id % 7 == 0;
    ReadsAll |row| !(row.id < low.id && row.name.ends_with('1'));
    ReadsAll |row| row.id.pow(2) > 9 && row.id < low.id;
    ReadsAll |row| { let low = row; row.id <= low.id };
    Skips |row| row.id == EVEN && row.id < low.id;
    Skips |row| row.id < row.reversed && row.name.ends_with('1') && row.id > low.id;
    Skips |row| row.id < high.id && row.id.pow(2) > 9;
}
