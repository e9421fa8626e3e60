//! Query 3: the most valuable unshipped orders.

use std::cmp::Reverse;
use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::{date, discounted};

#[derive(Deserialize)]
struct Customer<'a> {
    c_custkey: i64,
    c_mktsegment: &'a str,
}

#[derive(Deserialize)]
struct Order {
    o_orderkey: i64,
    o_custkey: i64,
    o_orderdate: NaiveDate,
    o_shippriority: i32,
}

#[derive(Deserialize)]
struct Item {
    l_orderkey: i64,
    l_extendedprice: Decimal,
    l_discount: Decimal,
    l_shipdate: NaiveDate,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<(i64, Decimal, NaiveDate, i32)> {
        let day = date(1995, 3, 15);
        let builders = read_parquet::<Customer>(data.join("customer.parquet"))
            .filter(|customer| customer.c_mktsegment == "BUILDING")
            .map(|customer| customer.c_custkey);
        let orders = read_parquet::<Order>(data.join("orders.parquet"))
            .filter(|order| order.o_orderdate < day)
            .map(|order| {
                (order.o_custkey, (order.o_orderkey, (order.o_orderdate, order.o_shippriority)))
            })
            .semi_join(builders)
            .values();
        read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| item.l_shipdate > day)
            .map(|item| (item.l_orderkey, (item.l_extendedprice, item.l_discount)))
            .join(orders)
            .map(|(order, ((price, discount), details))| {
                ((order, details), discounted(price, discount))
            })
            .reduce_by_key(|a, b| a + b)
            .map(|((order, (day, priority)), revenue)| (order, revenue, day, priority))
            .top_by_key(10, |&(_, revenue, day, _)| (revenue, Reverse(day)))
    }
);
