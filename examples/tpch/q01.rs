//! Query 1: pricing summary.

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::agg::{Count, Sum};
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::{date, discounted};

#[derive(Deserialize)]
struct Item<'a> {
    l_quantity: Decimal,
    l_extendedprice: Decimal,
    l_discount: Decimal,
    l_tax: Decimal,
    l_returnflag: &'a str,
    l_linestatus: &'a str,
    l_shipdate: NaiveDate,
}

/// The flag and status, four totals, three means and the count.
pub type Summary = (String, String, [Decimal; 4], [Decimal; 3], u64);

pipeline!(
    pub fn query(data: &Path) -> Vec<Summary> {
        let last = date(1998, 9, 2);
        read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| item.l_shipdate <= last)
            .map(|item| {
                let net = discounted(item.l_extendedprice, item.l_discount);
                let charge = net * (Decimal::ONE + item.l_tax);
                let amounts =
                    (item.l_quantity, item.l_extendedprice, net, charge, item.l_discount, ());
                ((item.l_returnflag, item.l_linestatus), amounts)
            })
            .group_by_key()
            .aggregate_values((Sum, Sum, Sum, Sum, Sum, Count))
            .map(|((flag, status), (quantity, price, net, charge, discount, count))| {
                let means = [quantity, price, discount].map(|total| total / Decimal::from(count));
                (flag, status, [quantity, price, net, charge], means, count)
            })
            .sort()
            .collect()
    }
);
