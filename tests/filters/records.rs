//! Records whose fields are not simply the columns of their names.

use std::ops::Deref;

use flume_runtime::pipeline;
use serde::{Deserialize, Deserializer};

use crate::table::Tables;
use crate::{filters, options};

#[derive(Deserialize)]
struct Swapped {
    #[serde(rename = "reversed")]
    id: i64,
    #[serde(rename = "id")]
    reversed: i64,
    #[serde(alias = "word")]
    unsigned: u32,
    #[serde(skip)]
    big: u64,
    #[serde(skip, default = "alternating")]
    coin: bool,
    flag: bool,
    #[serde(default = "seven")]
    absent: i64,
}

fn seven() -> i64 {
    7
}

fn alternating() -> bool {
    thread_local!(static LAST: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    !LAST.replace(!LAST.get())
}

filters! {
    renamed_skipped_and_missing_fields, Swapped, [low, high],
    Skips |row| row.id < low.id;
    Skips |row| row.reversed < low.id && row.flag;
    Skips |row| row.unsigned > high.word;
    ReadsAll |row| row.big == 0;
    ReadsAll |row| row.absent == 7;
    ReadsAll |row| row.coin || row.id >= 0 && row.absent > 0;
}

fn negated<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    i64::deserialize(input).map(|number| -number)
}

/// The same as its column for small numbers, which is all that a trial would show.
fn capped<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    i64::deserialize(input).map(|number| number.min(100))
}

fn year<'de, D: Deserializer<'de>>(input: D) -> Result<i32, D::Error> {
    Ok(String::deserialize(input)?[..4].parse().unwrap())
}

#[derive(Deserialize, PartialEq, PartialOrd)]
struct Descending(#[serde(deserialize_with = "negated")] i64);

#[derive(Deserialize)]
struct Parsed {
    id: i64,
    #[serde(deserialize_with = "capped")]
    reversed: i64,
    #[serde(deserialize_with = "year")]
    day: i32,
    word: Descending,
}

const ZERO: Descending = Descending(0);

filters! {
    fields_with_parsers_of_their_own, Parsed, [low, high],
    ReadsAll |row| row.reversed == 100;
    ReadsAll |row| row.day == 1969;
    ReadsAll |row| row.word < ZERO;
    Skips |row| row.reversed == 100 && row.id > low.id;
}

#[derive(Deserialize)]
struct Plain {
    id: i64,
}

#[derive(Deserialize)]
#[serde(from = "Plain")]
struct Built {
    id: i64,
}

impl From<Plain> for Built {
    fn from(plain: Plain) -> Self {
        Self { id: plain.id % 100 }
    }
}

struct ByHand {
    id: i64,
}

impl<'de> Deserialize<'de> for ByHand {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Plain::deserialize(input).map(|plain| Self { id: plain.id % 100 })
    }
}

/// Serde derives an inherent function, and the real `Deserialize` changes what that gives.
#[derive(Deserialize)]
#[serde(remote = "Self")]
struct Adjusted {
    id: i64,
}

impl<'de> Deserialize<'de> for Adjusted {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::deserialize(input).map(|derived| Self { id: derived.id % 100 })
    }
}

#[derive(Deserialize)]
struct Indirect {
    #[serde(rename = "id")]
    _own: i64,
    #[serde(skip, default = "first")]
    inner: Plain,
}

fn first() -> Plain {
    Plain { id: 0 }
}

impl Deref for Indirect {
    type Target = Plain;

    fn deref(&self) -> &Plain {
        &self.inner
    }
}

filters!(a_record_from_another_type, Built, [low, high], ReadsAll |row| row.id < 10;);
filters!(a_record_deserialized_by_hand, ByHand, [low, high], ReadsAll |row| row.id < 10;);
filters!(a_derived_record_that_is_then_changed, Adjusted, [low, high], ReadsAll |row| row.id < 10;);
filters!(a_field_reached_through_deref, Indirect, [low, high], ReadsAll |row| row.id < 10;);

#[test]
fn the_report_names_a_field_that_nothing_was_skipped_by() {
    let path = &Tables::new();
    let job =
        pipeline! { read_parquet::<Parsed>(&path.files[0]).filter(|row| row.day == 1969).len() };
    let report = job.run_with(&options()).unwrap().report.to_string();
    assert!(report.contains("skipped nothing by `day`"), "{report}");
}

#[test]
fn a_null_in_a_tested_field_that_is_no_option_still_fails() {
    #[derive(Deserialize)]
    struct Strict {
        maybe: i32,
    }
    let tables = Tables::new();
    for file in &tables.files {
        let job = pipeline! { read_parquet::<Strict>(file).filter(|row| row.maybe > 1000).len() };
        let error = job.run().unwrap_err().to_string();
        assert!(error.contains("maybe"), "{error}");
    }
}
