//! One owned struct for each table, which every job uses whole.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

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
