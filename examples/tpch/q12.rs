//! Query 12: late deliveries by shipping mode and priority.

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::agg::Sum;
use flume_runtime::pipeline;
use serde::Deserialize;

use crate::common::date;

#[derive(Deserialize)]
struct Order<'a> {
    o_orderkey: i64,
    o_orderpriority: &'a str,
}

#[derive(Deserialize)]
struct Item<'a> {
    l_orderkey: i64,
    l_shipdate: NaiveDate,
    l_commitdate: NaiveDate,
    l_receiptdate: NaiveDate,
    l_shipmode: &'a str,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<(String, (u64, u64))> {
        let year = date(1994, 1, 1)..date(1995, 1, 1);
        let urgency = read_parquet::<Order>(data.join("orders.parquet")).map(|order| {
            (order.o_orderkey, matches!(order.o_orderpriority, "1-URGENT" | "2-HIGH"))
        });
        read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| {
                matches!(item.l_shipmode, "MAIL" | "SHIP")
                    && item.l_commitdate < item.l_receiptdate
                    && item.l_shipdate < item.l_commitdate
                    && year.contains(&item.l_receiptdate)
            })
            .map(|item| (item.l_orderkey, item.l_shipmode))
            .join(urgency)
            .map(|(_, (mode, is_urgent))| (mode, (u64::from(is_urgent), u64::from(!is_urgent))))
            .group_by_key()
            .aggregate_values((Sum, Sum))
            .sort()
            .collect()
    }
);
