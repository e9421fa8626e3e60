//! What several queries use.

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Nation {
    pub n_nationkey: i64,
    pub n_name: String,
    pub n_regionkey: i64,
}

#[derive(Deserialize)]
struct Region<'a> {
    r_regionkey: i64,
    r_name: &'a str,
}

#[derive(Deserialize)]
pub struct Supplier {
    pub s_suppkey: i64,
    pub s_nationkey: i64,
}

#[derive(Deserialize)]
pub struct Customer {
    pub c_custkey: i64,
    pub c_nationkey: i64,
}

#[derive(Deserialize)]
pub struct Order {
    pub o_orderkey: i64,
    pub o_custkey: i64,
    pub o_orderdate: NaiveDate,
}

pub fn date(year: i32, month: u32, day: u32) -> NaiveDate {
    NaiveDate::from_ymd_opt(year, month, day).expect("the queries name real days")
}

pub fn discounted(price: Decimal, discount: Decimal) -> Decimal {
    price * (Decimal::ONE - discount)
}

/// Whether `text` is like SQL's `%first%second%`.
pub fn has_in_order(text: &str, first: &str, second: &str) -> bool {
    text.contains(first) && text.split_once(first).is_some_and(|(_, rest)| rest.contains(second))
}

pipeline!(
    /// The names of a region's nations, by key.
    pub fn nations_in(data: &Path, name: &str) -> PTable<i64, String> {
        let region = read_parquet::<Region>(data.join("region.parquet"))
            .filter(|region| region.r_name == name)
            .map(|region| region.r_regionkey);
        read_parquet::<Nation>(data.join("nation.parquet"))
            .map(|nation| (nation.n_regionkey, (nation.n_nationkey, nation.n_name)))
            .semi_join(region)
            .values()
    }

    /// The key of one nation.
    pub fn nation_named(data: &Path, name: &str) -> PCollection<i64> {
        read_parquet::<Nation>(data.join("nation.parquet"))
            .filter(|nation| nation.n_name == name)
            .map(|nation| nation.n_nationkey)
    }
);
