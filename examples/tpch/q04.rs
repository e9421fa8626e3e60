//! Query 4: late orders by priority.

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use serde::Deserialize;

use crate::common::date;

#[derive(Deserialize)]
struct Order<'a> {
    o_orderkey: i64,
    o_orderdate: NaiveDate,
    o_orderpriority: &'a str,
}

#[derive(Deserialize)]
struct Item {
    l_orderkey: i64,
    l_commitdate: NaiveDate,
    l_receiptdate: NaiveDate,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<(String, u64)> {
        let quarter = date(1993, 7, 1)..date(1993, 10, 1);
        let late = read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| item.l_commitdate < item.l_receiptdate)
            .map(|item| item.l_orderkey);
        read_parquet::<Order>(data.join("orders.parquet"))
            .filter(|order| quarter.contains(&order.o_orderdate))
            .map(|order| (order.o_orderkey, order.o_orderpriority))
            .semi_join(late)
            .values()
            .count()
            .sort()
            .collect()
    }
);
