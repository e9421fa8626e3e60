//! Query 5: revenue from suppliers in the customer's own nation.

use std::cmp::Reverse;
use std::path::Path;

use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::{Customer, Order, Supplier, date, discounted};

#[derive(Deserialize)]
struct Item {
    l_orderkey: i64,
    l_suppkey: i64,
    l_extendedprice: Decimal,
    l_discount: Decimal,
}

pipeline!(
    use crate::common::nations_in;

    pub fn query(data: &Path) -> Vec<(String, Decimal)> {
        let year = date(1994, 1, 1)..date(1995, 1, 1);
        let nations = nations_in(data, "ASIA").collect_map();
        let customers = read_parquet::<Customer>(data.join("customer.parquet"))
            .filter(|customer| nations.contains_key(&customer.c_nationkey))
            .map(|customer| (customer.c_custkey, customer.c_nationkey));
        let orders = read_parquet::<Order>(data.join("orders.parquet"))
            .filter(|order| year.contains(&order.o_orderdate))
            .map(|order| (order.o_custkey, order.o_orderkey))
            .join(customers)
            .values();
        let suppliers = read_parquet::<Supplier>(data.join("supplier.parquet"))
            .map(|supplier| (supplier.s_suppkey, supplier.s_nationkey));
        read_parquet::<Item>(data.join("lineitem.parquet"))
            .map(|item| {
                (item.l_orderkey, (item.l_suppkey, (item.l_extendedprice, item.l_discount)))
            })
            .join(orders)
            .map(|(_, ((supplier, sale), nation))| ((supplier, nation), sale))
            .semi_join(suppliers)
            .map(|((_, nation), (price, discount))| (nation, discounted(price, discount)))
            .reduce_by_key(|a, b| a + b)
            .map(|(nation, revenue)| (nations[&nation].clone(), revenue))
            .sort_by_key(|(_, revenue)| Reverse(*revenue))
            .collect()
    }
);
