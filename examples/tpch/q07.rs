//! Query 7: trade between two nations.

use std::path::Path;

use chrono::{Datelike, NaiveDate};
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::{Customer, Nation, Supplier, date, discounted};

#[derive(Deserialize)]
struct Order {
    o_orderkey: i64,
    o_custkey: i64,
}

#[derive(Deserialize)]
struct Item {
    l_orderkey: i64,
    l_suppkey: i64,
    l_extendedprice: Decimal,
    l_discount: Decimal,
    l_shipdate: NaiveDate,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<(String, String, i32, Decimal)> {
        let years = date(1995, 1, 1)..=date(1996, 12, 31);
        let nations = read_parquet::<Nation>(data.join("nation.parquet"))
            .filter(|nation| nation.n_name == "FRANCE" || nation.n_name == "GERMANY")
            .map(|nation| (nation.n_nationkey, nation.n_name))
            .collect_map();
        let suppliers = read_parquet::<Supplier>(data.join("supplier.parquet"))
            .filter(|supplier| nations.contains_key(&supplier.s_nationkey))
            .map(|supplier| (supplier.s_suppkey, supplier.s_nationkey));
        let customers = read_parquet::<Customer>(data.join("customer.parquet"))
            .filter(|customer| nations.contains_key(&customer.c_nationkey))
            .map(|customer| (customer.c_custkey, customer.c_nationkey));
        let orders = read_parquet::<Order>(data.join("orders.parquet"))
            .map(|order| (order.o_custkey, order.o_orderkey))
            .join(customers)
            .values();
        read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| years.contains(&item.l_shipdate))
            .map(|item| {
                let sale = (item.l_shipdate.year(), item.l_extendedprice, item.l_discount);
                (item.l_suppkey, (item.l_orderkey, sale))
            })
            .join(suppliers)
            .map(|(_, ((order, sale), from))| (order, (from, sale)))
            .join(orders)
            .filter(|(_, ((from, _), to))| from != to)
            .map(|(_, ((from, (year, price, discount)), to))| {
                ((from, to, year), discounted(price, discount))
            })
            .reduce_by_key(|a, b| a + b)
            .map(|((from, to, year), revenue)| {
                (nations[&from].clone(), nations[&to].clone(), year, revenue)
            })
            .sort()
            .collect()
    }
);
