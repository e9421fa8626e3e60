//! Query 8: one nation's share of a market.

use std::path::Path;

use chrono::Datelike;
use flume_runtime::agg::Sum;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::{Customer, Order, Supplier, date, discounted};

#[derive(Deserialize)]
struct Part<'a> {
    p_partkey: i64,
    p_type: &'a str,
}

#[derive(Deserialize)]
struct Item {
    l_orderkey: i64,
    l_partkey: i64,
    l_suppkey: i64,
    l_extendedprice: Decimal,
    l_discount: Decimal,
}

pipeline!(
    use crate::common::{nation_named, nations_in};

    pub fn query(data: &Path) -> Vec<(i32, Decimal)> {
        let years = date(1995, 1, 1)..=date(1996, 12, 31);
        let brazilian = read_parquet::<Supplier>(data.join("supplier.parquet"))
            .map(|supplier| (supplier.s_nationkey, supplier.s_suppkey))
            .semi_join(nation_named(data, "BRAZIL"))
            .values()
            .collect_set();
        let customers = read_parquet::<Customer>(data.join("customer.parquet"))
            .map(|customer| (customer.c_nationkey, customer.c_custkey))
            .join(nations_in(data, "AMERICA"))
            .map(|(_, (customer, _))| customer);
        let orders = read_parquet::<Order>(data.join("orders.parquet"))
            .filter(|order| years.contains(&order.o_orderdate))
            .map(|order| (order.o_custkey, (order.o_orderkey, order.o_orderdate.year())))
            .semi_join(customers)
            .values();
        let parts = read_parquet::<Part>(data.join("part.parquet"))
            .filter(|part| part.p_type == "ECONOMY ANODIZED STEEL")
            .map(|part| part.p_partkey);
        read_parquet::<Item>(data.join("lineitem.parquet"))
            .map(|item| {
                (
                    item.l_partkey,
                    (item.l_orderkey, (item.l_suppkey, item.l_extendedprice, item.l_discount)),
                )
            })
            .semi_join(parts)
            .values()
            .join(orders)
            .map(|(_, ((supplier, price, discount), year))| {
                let volume = discounted(price, discount);
                (year, (if brazilian.contains(&supplier) { volume } else { Decimal::ZERO }, volume))
            })
            .group_by_key()
            .aggregate_values((Sum, Sum))
            .map_values(|(own, all)| own / all)
            .sort()
            .collect()
    }
);
