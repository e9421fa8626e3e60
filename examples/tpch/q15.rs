//! Query 15: the supplier with the most revenue in a quarter.

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::{date, discounted};

#[derive(Deserialize)]
struct Supplier<'a> {
    s_suppkey: i64,
    s_name: &'a str,
    s_address: &'a str,
    s_phone: &'a str,
}

#[derive(Deserialize)]
struct Item {
    l_suppkey: i64,
    l_extendedprice: Decimal,
    l_discount: Decimal,
    l_shipdate: NaiveDate,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<(i64, String, String, String, Decimal)> {
        let quarter = date(1996, 1, 1)..date(1996, 4, 1);
        let revenues = read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| quarter.contains(&item.l_shipdate))
            .map(|item| (item.l_suppkey, discounted(item.l_extendedprice, item.l_discount)))
            .reduce_by_key(|a, b| a + b);
        let most = revenues.values().max();
        read_parquet::<Supplier>(data.join("supplier.parquet"))
            .map(|supplier| {
                (supplier.s_suppkey, (supplier.s_name, supplier.s_address, supplier.s_phone))
            })
            .join(revenues.filter(|(_, revenue)| Some(*revenue) == most))
            .map(|(key, ((name, address, phone), revenue))| (key, name, address, phone, revenue))
            .sort()
            .collect()
    }
);
