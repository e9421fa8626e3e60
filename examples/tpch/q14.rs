//! Query 14: the share of revenue from promotions.

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::agg::Sum;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::{date, discounted};

#[derive(Deserialize)]
struct Part<'a> {
    p_partkey: i64,
    p_type: &'a str,
}

#[derive(Deserialize)]
struct Item {
    l_partkey: i64,
    l_extendedprice: Decimal,
    l_discount: Decimal,
    l_shipdate: NaiveDate,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<Decimal> {
        let month = date(1995, 9, 1)..date(1995, 10, 1);
        let parts = read_parquet::<Part>(data.join("part.parquet"))
            .map(|part| (part.p_partkey, part.p_type.starts_with("PROMO")));
        let (promoted, all) = read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| month.contains(&item.l_shipdate))
            .map(|item| (item.l_partkey, discounted(item.l_extendedprice, item.l_discount)))
            .join(parts)
            .map(|(_, (revenue, is_promoted))| {
                (if is_promoted { revenue } else { Decimal::ZERO }, revenue)
            })
            .aggregate((Sum, Sum));
        vec![Decimal::ONE_HUNDRED * promoted / all]
    }
);
