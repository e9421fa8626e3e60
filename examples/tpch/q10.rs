//! Query 10: the customers who return the most.

use std::path::Path;

use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::{Nation, Order, date, discounted};

#[derive(Deserialize)]
struct Customer<'a> {
    c_custkey: i64,
    c_name: &'a str,
    c_address: &'a str,
    c_nationkey: i64,
    c_phone: &'a str,
    c_acctbal: Decimal,
    c_comment: &'a str,
}

#[derive(Deserialize)]
struct Item<'a> {
    l_orderkey: i64,
    l_extendedprice: Decimal,
    l_discount: Decimal,
    l_returnflag: &'a str,
}

/// Key, name, lost revenue, balance, nation, address, phone and comment.
pub type Loss = (i64, String, Decimal, Decimal, String, String, String, String);

pipeline!(
    pub fn query(data: &Path) -> Vec<Loss> {
        let quarter = date(1993, 10, 1)..date(1994, 1, 1);
        let nations = read_parquet::<Nation>(data.join("nation.parquet"))
            .map(|nation| (nation.n_nationkey, nation.n_name))
            .collect_map();
        let orders = read_parquet::<Order>(data.join("orders.parquet"))
            .filter(|order| quarter.contains(&order.o_orderdate))
            .map(|order| (order.o_orderkey, order.o_custkey));
        let losses = read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| item.l_returnflag == "R")
            .map(|item| (item.l_orderkey, (item.l_extendedprice, item.l_discount)))
            .join(orders)
            .map(|(_, ((price, discount), customer))| (customer, discounted(price, discount)))
            .reduce_by_key(|a, b| a + b);
        read_parquet::<Customer>(data.join("customer.parquet"))
            .map(|c| {
                (
                    c.c_custkey,
                    (c.c_name, c.c_acctbal, c.c_nationkey, c.c_address, c.c_phone, c.c_comment),
                )
            })
            .join(losses)
            .map(|(key, ((name, balance, nation, address, phone, comment), loss))| {
                (key, name, loss, balance, nations[&nation].clone(), address, phone, comment)
            })
            .top_by_key(20, |(_, _, loss, ..)| *loss)
    }
);
