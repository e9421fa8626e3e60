//! Scans, groups and a sort of one table of sales.

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::agg::{Mean, Sum, Top};
use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Sale {
    id: i64,
    store: String,
    product: String,
    customer: i64,
    quantity: i32,
    amount: f64,
    day: NaiveDate,
}

#[derive(Deserialize)]
struct Sold<'a> {
    store: &'a str,
    product: &'a str,
    quantity: i32,
    amount: f64,
}

#[derive(Deserialize)]
struct Payment {
    customer: i64,
    amount: f64,
}

pipeline!(
    pub fn key_range(data: &Path, out: &Path) {
        read_parquet::<Sale>(data.join("sales.parquet"))
            .filter(|sale| sale.id >= 60_000 && sale.id < 70_000)
            .write_parquet(out.join("key_range.parquet"));
    }

    pub fn two_strings(data: &Path, out: &Path) {
        read_parquet::<Sold>(data.join("sales.parquet"))
            .map(|sold| ((sold.store, sold.product), (i64::from(sold.quantity), sold.amount)))
            .group_by_key()
            .aggregate_values((Sum, Mean))
            .write_csv(out.join("two_strings.csv"))
            .header(["store", "product", "quantity", "mean_amount"]);
    }

    pub fn top_two(data: &Path, out: &Path) {
        read_parquet::<Payment>(data.join("sales.parquet"))
            .map(|payment| (payment.customer, payment.amount))
            .group_by_key()
            .aggregate_values(Top(2))
            .flat_map(|(customer, amounts)| {
                amounts.into_iter().map(move |amount| (customer, amount))
            })
            .write_csv(out.join("top_two.csv"))
            .header(["customer", "amount"]);
    }

    pub fn sort(data: &Path, out: &Path) {
        read_parquet::<Sale>(data.join("sales.parquet"))
            .sort_by_key(|sale| (sale.customer, sale.day))
            .write_parquet(out.join("sort.parquet"));
    }

    pub fn group_structs(data: &Path, out: &Path) {
        read_csv::<Sale>(data.join("sales.csv"))
            .key_by(|sale| sale.customer)
            .group_by_key()
            .map_values(|sales| {
                let mut sales: Vec<Sale> = sales.collect();
                sales.sort_unstable_by_key(|sale| (sale.day, sale.id));
                let spent: f64 = sales.iter().map(|sale| sale.amount).sum();
                let (first, last) = (&sales[0], &sales[sales.len() - 1]);
                (first.store.clone(), last.product.clone(), sales.len(), spent)
            })
            .write_csv(out.join("group_structs.csv"))
            .header(["customer", "first_store", "last_product", "sales", "spent"]);
    }
);
