//! Query 22: wealthy customers who have ordered nothing.

use std::path::Path;

use flume_runtime::agg::{Count, Sum};
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

const COUNTRY_CODES: [&str; 7] = ["13", "31", "23", "29", "30", "18", "17"];

#[derive(Deserialize)]
struct Customer<'a> {
    c_custkey: i64,
    c_phone: &'a str,
    c_acctbal: Decimal,
}

#[derive(Deserialize)]
struct Order {
    o_custkey: i64,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<(String, (u64, Decimal))> {
        let customers = read_parquet::<Customer>(data.join("customer.parquet"))
            .map(|customer| (customer.c_custkey, (&customer.c_phone[..2], customer.c_acctbal)))
            .filter(|(_, (code, _))| COUNTRY_CODES.contains(code));
        let (count, total) = customers
            .filter_map(|(_, (_, balance))| (balance > Decimal::ZERO).then_some(((), balance)))
            .aggregate((Count, Sum));
        let mean = total / Decimal::from(count);
        let buyers =
            read_parquet::<Order>(data.join("orders.parquet")).map(|order| order.o_custkey);
        customers
            .filter(|(_, (_, balance))| *balance > mean)
            .anti_join(buyers)
            .map(|(_, (code, balance))| (code, ((), balance)))
            .group_by_key()
            .aggregate_values((Count, Sum))
            .sort()
            .collect()
    }
);
