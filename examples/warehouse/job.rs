use std::path::Path;

use chrono::{Days, NaiveDate, NaiveDateTime};
use flume_runtime::{Values, pipeline};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

/// An order is ranked among its customer's orders of this many days, which end with its own.
const WINDOW: u64 = 7;

#[derive(Clone, Serialize, Deserialize)]
struct Order {
    /// This is only in the names of the folders.
    day: NaiveDate,
    order: u64,
    at: NaiveDateTime,
    customer: u32,
    product: u32,
    store: u32,
    quantity: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Price {
    product: u32,
    valid_from: NaiveDateTime,
    price: Decimal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sale {
    pub day: NaiveDate,
    pub order: u64,
    pub segment: Option<String>,
    pub category: Option<String>,
    pub region: Option<String>,
    pub amount: Decimal,
    /// 1 for the customer's largest order.
    pub rank: u32,
}

/// The as-of join for one product: each order takes the last price that began no later than it.
fn with_amounts(
    orders: Values<Order>,
    prices: Values<Price>,
) -> impl Iterator<Item = Result<(Order, Decimal), String>> {
    let mut prices: Vec<_> = prices.collect();
    prices.sort_by_key(|price| price.valid_from);
    orders.map(move |order| {
        let begun = &prices[..prices.partition_point(|price| price.valid_from <= order.at)];
        let current = begun.last().ok_or_else(|| format!("order {} has no price", order.order))?;
        let amount = current.price * Decimal::from(order.quantity);
        Ok((order, amount))
    })
}

pipeline!(
    /// Replaces one day of the table `sales`, and gives the number of its rows.
    pub fn daily_sales(source: &Path, day: NaiveDate, sales: &Path) -> u64 {
        let first = day - Days::new(WINDOW - 1);
        // The folders of other days are not even listed.
        let orders = read_csv::<Order>(source.join("orders"))
            .filter(|order| order.day >= first && order.day <= day);
        let prices = read_csv::<Price>(source.join("prices.csv"));

        let ranked = orders
            .key_by(|order| order.product)
            .cogroup(prices.key_by(|price| price.product))
            .flat_map(|(_, (orders, prices))| with_amounts(orders, prices))
            .try_map(|priced| priced)
            .key_by(|(order, _)| order.customer)
            .group_by_key()
            .sort_values_by_key(|(order, amount)| (-*amount, order.order))
            .flat_map(|(_, orders)| orders.zip(1..));

        // Small tables are joined by looking rows up, which shuffles nothing.
        let segments = read_csv::<(u32, String)>(source.join("customers.csv")).collect_map();
        let categories = read_csv::<(u32, String)>(source.join("products.csv")).collect_map();
        let regions = read_csv::<(u32, String)>(source.join("stores.csv")).collect_map();
        let rows =
            ranked.filter(|((order, _), _)| order.day == day).map(|((order, amount), rank)| Sale {
                day,
                order: order.order,
                segment: segments.get(&order.customer).cloned(),
                category: categories.get(&order.product).cloned(),
                region: regions.get(&order.store).cloned(),
                amount,
                rank,
            });

        // A `Decimal` does not say its scale, and the first day's amounts may all be whole.
        rows.write_parquet(sales.join(""))
            .partition_by_columns(["day"])
            .column_type("amount", "decimal(12,2)")
            .replace_partitions();
        rows.len()
    }
);
