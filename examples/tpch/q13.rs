//! Query 13: customers by their number of orders.

use std::cmp::Reverse;
use std::path::Path;

use flume_runtime::pipeline;
use serde::Deserialize;

use crate::common::has_in_order;

#[derive(Deserialize)]
struct Customer {
    c_custkey: i64,
}

#[derive(Deserialize)]
struct Order<'a> {
    o_custkey: i64,
    o_comment: &'a str,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<(u64, u64)> {
        let orders = read_parquet::<Order>(data.join("orders.parquet"))
            .filter(|order| !has_in_order(order.o_comment, "special", "requests"))
            .map(|order| order.o_custkey)
            .count();
        read_parquet::<Customer>(data.join("customer.parquet"))
            .map(|customer| (customer.c_custkey, ()))
            .left_join(orders)
            .map(|(_, ((), orders))| orders.unwrap_or(0))
            .count()
            .sort_by_key(|&(orders, customers)| Reverse((customers, orders)))
            .collect()
    }
);
