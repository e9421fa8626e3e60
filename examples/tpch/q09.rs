//! Query 9: profit on a line of parts, by nation and year.

use std::cmp::Reverse;
use std::path::Path;

use chrono::{Datelike, NaiveDate};
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::{Nation, Supplier, discounted};

#[derive(Deserialize)]
struct Part<'a> {
    p_partkey: i64,
    p_name: &'a str,
}

#[derive(Deserialize)]
struct Supply {
    ps_partkey: i64,
    ps_suppkey: i64,
    ps_supplycost: Decimal,
}

#[derive(Deserialize)]
struct Order {
    o_orderkey: i64,
    o_orderdate: NaiveDate,
}

#[derive(Deserialize)]
struct Item {
    l_orderkey: i64,
    l_partkey: i64,
    l_suppkey: i64,
    l_quantity: Decimal,
    l_extendedprice: Decimal,
    l_discount: Decimal,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<(String, i32, Decimal)> {
        let nations = read_parquet::<Nation>(data.join("nation.parquet"))
            .map(|nation| (nation.n_nationkey, nation.n_name));
        let suppliers = read_parquet::<Supplier>(data.join("supplier.parquet"))
            .map(|supplier| (supplier.s_suppkey, supplier.s_nationkey));
        let parts = read_parquet::<Part>(data.join("part.parquet"))
            .filter(|part| part.p_name.contains("green"))
            .map(|part| part.p_partkey);
        let supplies = read_parquet::<Supply>(data.join("partsupp.parquet"))
            .map(|supply| (supply.ps_partkey, (supply.ps_suppkey, supply.ps_supplycost)))
            .semi_join(parts)
            .map(|(part, (supplier, cost))| (supplier, (part, cost)))
            .join(suppliers)
            .map(|(supplier, ((part, cost), nation))| ((part, supplier), (cost, nation)));
        let years = read_parquet::<Order>(data.join("orders.parquet"))
            .map(|order| (order.o_orderkey, order.o_orderdate.year()));
        read_parquet::<Item>(data.join("lineitem.parquet"))
            .map(|item| {
                let sale =
                    (item.l_orderkey, item.l_quantity, item.l_extendedprice, item.l_discount);
                ((item.l_partkey, item.l_suppkey), sale)
            })
            .join(supplies)
            .map(|(_, ((order, quantity, price, discount), (cost, nation)))| {
                (order, (nation, discounted(price, discount) - cost * quantity))
            })
            .join(years)
            .map(|(_, ((nation, profit), year))| ((nation, year), profit))
            .reduce_by_key(|a, b| a + b)
            .map(|((nation, year), profit)| (nation, (year, profit)))
            .join(nations)
            .map(|(_, ((year, profit), nation))| (nation, year, profit))
            .sort_by_key(|(nation, year, _)| (nation.clone(), Reverse(*year)))
            .collect()
    }
);
