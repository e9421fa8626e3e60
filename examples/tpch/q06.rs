//! Query 6: what small discounts cost.

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::date;

#[derive(Deserialize)]
struct Item {
    l_quantity: Decimal,
    l_extendedprice: Decimal,
    l_discount: Decimal,
    l_shipdate: NaiveDate,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<Decimal> {
        let year = date(1994, 1, 1)..date(1995, 1, 1);
        let discounts = Decimal::new(5, 2)..=Decimal::new(7, 2);
        let most = Decimal::from(24);
        let revenue = read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| {
                year.contains(&item.l_shipdate)
                    && discounts.contains(&item.l_discount)
                    && item.l_quantity < most
            })
            .map(|item| item.l_extendedprice * item.l_discount)
            .sum();
        vec![revenue]
    }
);
