//! Query 21: suppliers who alone kept an order waiting.

use std::cmp::Reverse;
use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use serde::Deserialize;

#[derive(Deserialize)]
struct Supplier<'a> {
    s_suppkey: i64,
    s_name: &'a str,
    s_nationkey: i64,
}

#[derive(Deserialize)]
struct Order<'a> {
    o_orderkey: i64,
    o_orderstatus: &'a str,
}

#[derive(Deserialize)]
struct Item {
    l_orderkey: i64,
    l_suppkey: i64,
    l_commitdate: NaiveDate,
    l_receiptdate: NaiveDate,
}

/// The only supplier who was late with an order that had others, and with how many items.
fn only_late(items: &[(i64, bool)]) -> Option<(i64, u64)> {
    let late = || items.iter().filter(|(_, is_late)| *is_late).map(|(supplier, _)| *supplier);
    let first = late().next()?;
    let has_others = items.iter().any(|(supplier, _)| *supplier != first);
    (has_others && late().all(|supplier| supplier == first)).then(|| (first, late().count() as u64))
}

pipeline!(
    use crate::common::nation_named;

    pub fn query(data: &Path) -> Vec<(String, u64)> {
        let names = read_parquet::<Supplier>(data.join("supplier.parquet"))
            .map(|supplier| (supplier.s_nationkey, (supplier.s_suppkey, supplier.s_name)))
            .semi_join(nation_named(data, "SAUDI ARABIA"))
            .values();
        let delayed = read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| item.l_receiptdate > item.l_commitdate)
            .map(|item| (item.l_suppkey, item.l_orderkey))
            .semi_join(names.keys())
            .values();
        let orders = read_parquet::<Order>(data.join("orders.parquet"))
            .filter(|order| order.o_orderstatus == "F")
            .map(|order| (order.o_orderkey, ()))
            .semi_join(delayed)
            .keys();
        read_parquet::<Item>(data.join("lineitem.parquet"))
            .map(|item| (item.l_orderkey, (item.l_suppkey, item.l_receiptdate > item.l_commitdate)))
            .semi_join(orders)
            .group_by_key()
            .filter_map(|(_, items)| only_late(&items.collect::<Vec<_>>()))
            .reduce_by_key(|a, b| a + b)
            .join(names)
            .map(|(_, (waits, name))| (name, waits))
            .top_by_key(100, |(name, waits)| (*waits, Reverse(name.clone())))
    }
);
