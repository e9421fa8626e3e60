//! Query 11: the parts that make up most of a nation's stock.

use std::cmp::Reverse;
use std::path::Path;

use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::Supplier;

#[derive(Deserialize)]
struct Supply {
    ps_partkey: i64,
    ps_suppkey: i64,
    ps_availqty: i32,
    ps_supplycost: Decimal,
}

pipeline!(
    use crate::common::nation_named;

    pub fn query(data: &Path) -> Vec<(i64, Decimal)> {
        let suppliers = read_parquet::<Supplier>(data.join("supplier.parquet"))
            .map(|supplier| (supplier.s_nationkey, supplier.s_suppkey))
            .semi_join(nation_named(data, "GERMANY"))
            .values();
        let stock = read_parquet::<Supply>(data.join("partsupp.parquet"))
            .map(|supply| {
                (supply.ps_suppkey, (supply.ps_partkey, supply.ps_supplycost, supply.ps_availqty))
            })
            .semi_join(suppliers)
            .map(|(_, (part, cost, quantity))| (part, cost * Decimal::from(quantity)))
            .reduce_by_key(|a, b| a + b);
        let least = stock.values().sum() * Decimal::new(1, 4);
        stock
            .filter(|(_, value)| *value > least)
            .sort_by_key(|&(part, value)| (Reverse(value), part))
            .collect()
    }
);
