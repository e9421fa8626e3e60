//! Query 19: revenue from three kinds of part that were flown and delivered by hand.

use std::path::Path;

use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::common::discounted;

#[derive(Deserialize)]
struct Part<'a> {
    p_partkey: i64,
    p_brand: &'a str,
    p_size: i32,
    p_container: &'a str,
}

#[derive(Deserialize)]
struct Item<'a> {
    l_partkey: i64,
    l_quantity: Decimal,
    l_extendedprice: Decimal,
    l_discount: Decimal,
    l_shipinstruct: &'a str,
    l_shipmode: &'a str,
}

/// The least quantity that counts, if the part is of one of the three kinds.
fn least_quantity(part: &Part) -> Option<Decimal> {
    match (part.p_brand, part.p_size, part.p_container) {
        ("Brand#12", 1..=5, "SM CASE" | "SM BOX" | "SM PACK" | "SM PKG") => Some(1.into()),
        ("Brand#23", 1..=10, "MED BAG" | "MED BOX" | "MED PKG" | "MED PACK") => Some(10.into()),
        ("Brand#34", 1..=15, "LG CASE" | "LG BOX" | "LG PACK" | "LG PKG") => Some(20.into()),
        _ => None,
    }
}

pipeline!(
    pub fn query(data: &Path) -> Vec<Decimal> {
        let parts = read_parquet::<Part>(data.join("part.parquet"))
            .filter_map(|part| Some((part.p_partkey, least_quantity(&part)?)));
        let revenue = read_parquet::<Item>(data.join("lineitem.parquet"))
            .filter(|item| {
                ["AIR", "AIR REG"].contains(&item.l_shipmode)
                    && item.l_shipinstruct == "DELIVER IN PERSON"
            })
            .map(|item| (item.l_partkey, (item.l_quantity, item.l_extendedprice, item.l_discount)))
            .join(parts)
            .filter(|(_, ((quantity, ..), least))| {
                (*least..=*least + Decimal::TEN).contains(quantity)
            })
            .map(|(_, ((_, price, discount), _))| discounted(price, discount))
            .sum();
        vec![revenue]
    }
);
