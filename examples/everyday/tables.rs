//! One owned struct for each table, which every job uses whole.

use chrono::NaiveDate;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct LineItem {
    pub l_orderkey: i64,
    pub l_partkey: i64,
    pub l_suppkey: i64,
    pub l_linenumber: i32,
    pub l_quantity: Decimal,
    pub l_extendedprice: Decimal,
    pub l_discount: Decimal,
    pub l_tax: Decimal,
    pub l_returnflag: String,
    pub l_linestatus: String,
    pub l_shipdate: NaiveDate,
    pub l_commitdate: NaiveDate,
    pub l_receiptdate: NaiveDate,
    pub l_shipinstruct: String,
    pub l_shipmode: String,
    pub l_comment: String,
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub o_orderkey: i64,
    pub o_custkey: i64,
    pub o_orderstatus: String,
    pub o_totalprice: Decimal,
    pub o_orderdate: NaiveDate,
    pub o_orderpriority: String,
    pub o_clerk: String,
    pub o_shippriority: i32,
    pub o_comment: String,
}

#[derive(Serialize, Deserialize)]
pub struct Sale {
    pub id: i64,
    pub store: String,
    pub product: String,
    pub customer: i64,
    pub quantity: i32,
    pub amount: f64,
    pub day: NaiveDate,
}

#[derive(Serialize, Deserialize)]
pub struct Event {
    pub user: String,
    pub ts: i64,
    pub url: String,
    pub status: i64,
    pub bytes: i64,
}

#[derive(Serialize, Deserialize)]
pub struct User {
    pub user: String,
    pub name: String,
    pub country: String,
    pub joined: NaiveDate,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the struct has all its table's columns")]
pub struct Basket {
    pub customer: i64,
    pub items: Vec<Item>,
}

#[derive(Deserialize)]
pub struct Item {
    pub product: String,
    pub quantity: i32,
    pub amount: f64,
}
