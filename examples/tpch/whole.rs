//! Queries 1, 3, 5 and 10 with one owned struct for each large table, which is joined as it is.

use std::cmp::Reverse;
use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::agg::{Count, Sum};
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::common::{Nation, date, discounted};
use crate::order_tables::{LineItem, Order};
use crate::q01::Summary;
use crate::q02::Supplier;
use crate::q10::Loss;

#[derive(Serialize, Deserialize)]
struct Customer {
    c_custkey: i64,
    c_name: String,
    c_address: String,
    c_nationkey: i64,
    c_phone: String,
    c_acctbal: Decimal,
    c_mktsegment: String,
    c_comment: String,
}

pipeline!(
    use crate::common::nations_in;

    pub fn q1(data: &Path) -> Vec<Summary> {
        let last = date(1998, 9, 2);
        read_parquet::<LineItem>(data.join("lineitem.parquet"))
            .filter(|item| item.l_shipdate <= last)
            .map(|item| {
                let net = discounted(item.l_extendedprice, item.l_discount);
                let charge = net * (Decimal::ONE + item.l_tax);
                let amounts =
                    (item.l_quantity, item.l_extendedprice, net, charge, item.l_discount, ());
                ((item.l_returnflag, item.l_linestatus), amounts)
            })
            .group_by_key()
            .aggregate_values((Sum, Sum, Sum, Sum, Sum, Count))
            .map(|((flag, status), (quantity, price, net, charge, discount, count))| {
                let means = [quantity, price, discount].map(|total| total / Decimal::from(count));
                (flag, status, [quantity, price, net, charge], means, count)
            })
            .sort()
            .collect()
    }

    pub fn q3(data: &Path) -> Vec<(i64, Decimal, NaiveDate, i32)> {
        let day = date(1995, 3, 15);
        let builders = read_parquet::<Customer>(data.join("customer.parquet"))
            .filter(|customer| customer.c_mktsegment == "BUILDING")
            .map(|customer| customer.c_custkey);
        let orders = read_parquet::<Order>(data.join("orders.parquet"))
            .filter(|order| order.o_orderdate < day)
            .key_by(|order| order.o_custkey)
            .semi_join(builders)
            .values();
        read_parquet::<LineItem>(data.join("lineitem.parquet"))
            .filter(|item| item.l_shipdate > day)
            .key_by(|item| item.l_orderkey)
            .join(orders.key_by(|order| order.o_orderkey))
            .map(|(key, (item, order))| {
                let revenue = discounted(item.l_extendedprice, item.l_discount);
                ((key, order.o_orderdate, order.o_shippriority), revenue)
            })
            .reduce_by_key(|a, b| a + b)
            .map(|((order, day, priority), revenue)| (order, revenue, day, priority))
            .top_by_key(10, |&(_, revenue, day, _)| (revenue, Reverse(day)))
    }

    pub fn q5(data: &Path) -> Vec<(String, Decimal)> {
        let year = date(1994, 1, 1)..date(1995, 1, 1);
        let nations = nations_in(data, "ASIA").collect_map();
        let customers = read_parquet::<Customer>(data.join("customer.parquet"))
            .filter(|customer| nations.contains_key(&customer.c_nationkey))
            .key_by(|customer| customer.c_custkey);
        let orders = read_parquet::<Order>(data.join("orders.parquet"))
            .filter(|order| year.contains(&order.o_orderdate))
            .key_by(|order| order.o_custkey)
            .join(customers)
            .map(|(_, (order, customer))| (order.o_orderkey, customer));
        let suppliers = read_parquet::<Supplier>(data.join("supplier.parquet"))
            .key_by(|supplier| (supplier.s_suppkey, supplier.s_nationkey));
        read_parquet::<LineItem>(data.join("lineitem.parquet"))
            .key_by(|item| item.l_orderkey)
            .join(orders)
            .map(|(_, (item, customer))| ((item.l_suppkey, customer.c_nationkey), item))
            .join(suppliers)
            .map(|((_, nation), (item, _))| {
                (nation, discounted(item.l_extendedprice, item.l_discount))
            })
            .reduce_by_key(|a, b| a + b)
            .map(|(nation, revenue)| (nations[&nation].clone(), revenue))
            .sort_by_key(|(_, revenue)| Reverse(*revenue))
            .collect()
    }

    pub fn q10(data: &Path) -> Vec<Loss> {
        let quarter = date(1993, 10, 1)..date(1994, 1, 1);
        let nations = read_parquet::<Nation>(data.join("nation.parquet"))
            .map(|nation| (nation.n_nationkey, nation.n_name))
            .collect_map();
        let orders = read_parquet::<Order>(data.join("orders.parquet"))
            .filter(|order| quarter.contains(&order.o_orderdate))
            .key_by(|order| order.o_orderkey);
        let losses = read_parquet::<LineItem>(data.join("lineitem.parquet"))
            .filter(|item| item.l_returnflag == "R")
            .key_by(|item| item.l_orderkey)
            .join(orders)
            .map(|(_, (item, order))| {
                (order.o_custkey, discounted(item.l_extendedprice, item.l_discount))
            })
            .reduce_by_key(|a, b| a + b);
        read_parquet::<Customer>(data.join("customer.parquet"))
            .key_by(|customer| customer.c_custkey)
            .join(losses)
            .map(|(key, (c, loss))| {
                let nation = nations[&c.c_nationkey].clone();
                (key, c.c_name, loss, c.c_acctbal, nation, c.c_address, c.c_phone, c.c_comment)
            })
            .top_by_key(20, |(_, _, loss, ..)| *loss)
    }
);
