//! Query 18: the largest orders.

use std::cmp::Reverse;
use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

#[derive(Deserialize)]
struct Customer<'a> {
    c_custkey: i64,
    c_name: &'a str,
}

#[derive(Deserialize)]
struct Order {
    o_orderkey: i64,
    o_custkey: i64,
    o_totalprice: Decimal,
    o_orderdate: NaiveDate,
}

#[derive(Deserialize)]
struct Item {
    l_orderkey: i64,
    l_quantity: Decimal,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<(String, i64, i64, NaiveDate, Decimal, Decimal)> {
        let large = read_parquet::<Item>(data.join("lineitem.parquet"))
            .map(|item| (item.l_orderkey, item.l_quantity))
            .reduce_by_key(|a, b| a + b)
            .filter(|(_, quantity)| *quantity > Decimal::from(300));
        let names = read_parquet::<Customer>(data.join("customer.parquet"))
            .map(|customer| (customer.c_custkey, customer.c_name));
        read_parquet::<Order>(data.join("orders.parquet"))
            .map(|order| {
                (order.o_orderkey, (order.o_custkey, order.o_orderdate, order.o_totalprice))
            })
            .join(large)
            .map(|(order, ((customer, day, price), quantity))| {
                (customer, (order, day, price, quantity))
            })
            .join(names)
            .map(|(customer, ((order, day, price, quantity), name))| {
                (name, customer, order, day, price, quantity)
            })
            .top_by_key(100, |(_, _, _, day, price, _)| (*price, Reverse(*day)))
    }
);
