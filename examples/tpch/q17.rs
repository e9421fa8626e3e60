//! Query 17: yearly revenue from small orders of some parts.

use std::path::Path;

use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::Deserialize;

#[derive(Deserialize)]
struct Part<'a> {
    p_partkey: i64,
    p_brand: &'a str,
    p_container: &'a str,
}

#[derive(Deserialize)]
struct Item {
    l_partkey: i64,
    l_quantity: Decimal,
    l_extendedprice: Decimal,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<Decimal> {
        let parts = read_parquet::<Part>(data.join("part.parquet"))
            .filter(|part| part.p_brand == "Brand#23" && part.p_container == "MED BOX")
            .map(|part| part.p_partkey);
        let revenue = read_parquet::<Item>(data.join("lineitem.parquet"))
            .map(|item| (item.l_partkey, (item.l_quantity, item.l_extendedprice)))
            .semi_join(parts)
            .group_by_key()
            .map(|(_, sales)| {
                let total: Decimal = sales.clone().map(|(quantity, _)| quantity).sum();
                let small = Decimal::new(2, 1) * total / Decimal::from(sales.len());
                sales
                    .filter(|(quantity, _)| *quantity < small)
                    .map(|(_, price)| price)
                    .sum::<Decimal>()
            })
            .sum();
        vec![revenue / Decimal::from(7)]
    }
);
