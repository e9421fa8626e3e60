//! No query of TPC-H: a join of its two largest tables, in which one key has half the rows.

use std::path::Path;

use flume_runtime::agg::{Count, Sum};
use flume_runtime::pipeline;
use serde::Deserialize;

#[derive(Deserialize)]
struct Item {
    l_orderkey: i64,
    l_linenumber: i64,
}

#[derive(Deserialize)]
struct Order<'a> {
    o_orderkey: i64,
    o_comment: &'a str,
}

pipeline!(
    /// How many items have each line number, and how long their orders' comments are in all.
    pub fn query(data: &Path) -> Vec<(i64, u64, usize)> {
        let comments = read_parquet::<Order>(data.join("orders.parquet"))
            .map(|order| (order.o_orderkey, order.o_comment));
        read_parquet::<Item>(data.join("lineitem.parquet"))
            .map(|item| {
                (if item.l_orderkey % 2 == 0 { 1 } else { item.l_orderkey }, item.l_linenumber)
            })
            .join(comments)
            .map(|(_, (line, comment))| (line, ((), comment.len())))
            .group_by_key()
            .aggregate_values((Count, Sum))
            .map(|(line, (items, length))| (line, items, length))
            .sort()
            .collect()
    }
);
