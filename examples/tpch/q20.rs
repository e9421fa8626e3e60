//! Query 20: suppliers with too much of some parts.

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::date;

#[derive(Deserialize)]
struct Part<'a> {
    p_partkey: i64,
    p_name: &'a str,
}

#[derive(Deserialize)]
struct Supplier<'a> {
    s_suppkey: i64,
    s_name: &'a str,
    s_address: &'a str,
    s_nationkey: i64,
}

#[derive(Deserialize)]
struct Supply {
    ps_partkey: i64,
    ps_suppkey: i64,
    ps_availqty: i32,
}

#[derive(Deserialize)]
struct Item {
    l_partkey: i64,
    l_suppkey: i64,
    l_quantity: Decimal,
    l_shipdate: NaiveDate,
}

pipeline!(
    use crate::common::nation_named;

    pub fn query(data: &Path) -> Vec<(String, String)> {
        let year = date(1994, 1, 1)..date(1995, 1, 1);
        let parts = read_parquet::<Part>(data.join("part.parquet"))
            .filter(|part| part.p_name.starts_with("forest"))
            .map(|part| part.p_partkey);
        let stock = read_parquet::<Supply>(data.join("partsupp.parquet"))
            .map(|supply| (supply.ps_partkey, (supply.ps_suppkey, supply.ps_availqty)))
            .semi_join(parts)
            .map(|(part, (supplier, available))| ((part, supplier), available));
        let overstocked = read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| year.contains(&item.l_shipdate))
            .map(|item| ((item.l_partkey, item.l_suppkey), item.l_quantity))
            .join(stock)
            .reduce_by_key(|(a, available), (b, _)| (a + b, available))
            .filter(|(_, (shipped, available))| Decimal::from(*available) * Decimal::TWO > *shipped)
            .map(|((_, supplier), _)| supplier);
        read_parquet::<Supplier>(data.join("supplier.parquet"))
            .map(|supplier| {
                (supplier.s_nationkey, (supplier.s_suppkey, (supplier.s_name, supplier.s_address)))
            })
            .semi_join(nation_named(data, "CANADA"))
            .values()
            .semi_join(overstocked)
            .values()
            .sort()
            .collect()
    }
);
