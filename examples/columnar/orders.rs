//! TPC-H's two large tables as owned structs, written to Parquet.

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
struct Order {
    o_orderkey: i64,
    o_custkey: i64,
    o_orderdate: NaiveDate,
    o_orderpriority: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Item {
    l_orderkey: i64,
    l_extendedprice: Decimal,
    l_shipdate: NaiveDate,
    l_shipmode: String,
}

#[derive(Serialize)]
struct Shipment {
    order_key: i64,
    customer: i64,
    ordered: NaiveDate,
    priority: String,
    price: Decimal,
    shipped: NaiveDate,
    mode: String,
}

#[derive(Serialize, Deserialize)]
struct WholeItem {
    l_orderkey: i64,
    l_partkey: i64,
    l_suppkey: i64,
    l_linenumber: i32,
    l_quantity: Decimal,
    l_extendedprice: Decimal,
    l_discount: Decimal,
    l_tax: Decimal,
    l_returnflag: String,
    l_linestatus: String,
    l_shipdate: NaiveDate,
    l_commitdate: NaiveDate,
    l_receiptdate: NaiveDate,
    l_shipinstruct: String,
    l_shipmode: String,
    l_comment: String,
}

pipeline!(
    pub fn join(data: &Path, out: &Path) {
        let orders =
            read_parquet::<Order>(data.join("orders.parquet")).key_by(|order| order.o_orderkey);
        read_parquet::<Item>(data.join("lineitem.parquet"))
            .key_by(|item| item.l_orderkey)
            .join(orders)
            .map(|(order_key, (item, order))| Shipment {
                order_key,
                customer: order.o_custkey,
                ordered: order.o_orderdate,
                priority: order.o_orderpriority,
                price: item.l_extendedprice,
                shipped: item.l_shipdate,
                mode: item.l_shipmode,
            })
            .write_parquet(out.join("join.parquet"));
    }

    pub fn convert(data: &Path, out: &Path) {
        read_csv::<WholeItem>(data.join("lineitem.csv")).write_parquet(out.join("convert.parquet"));
    }
);
