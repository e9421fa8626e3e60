//! Query 16: how many suppliers each kind of part has.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use flume_runtime::pipeline;
use serde::Deserialize;

use crate::common::has_in_order;

#[derive(Deserialize)]
struct Part<'a> {
    p_partkey: i64,
    p_brand: &'a str,
    p_type: &'a str,
    p_size: i32,
}

#[derive(Deserialize)]
struct Supplier<'a> {
    s_suppkey: i64,
    s_comment: &'a str,
}

#[derive(Deserialize)]
struct Supply {
    ps_partkey: i64,
    ps_suppkey: i64,
}

pipeline!(
    pub fn query(data: &Path) -> Vec<((String, String, i32), u64)> {
        let criticized = read_parquet::<Supplier>(data.join("supplier.parquet"))
            .filter(|supplier| has_in_order(supplier.s_comment, "Customer", "Complaints"))
            .map(|supplier| supplier.s_suppkey)
            .collect();
        let parts = read_parquet::<Part>(data.join("part.parquet"))
            .filter(|part| {
                part.p_brand != "Brand#45"
                    && !part.p_type.starts_with("MEDIUM POLISHED")
                    && [49, 14, 23, 45, 19, 3, 36, 9].contains(&part.p_size)
            })
            .map(|part| (part.p_partkey, (part.p_brand, part.p_type, part.p_size)));
        read_parquet::<Supply>(data.join("partsupp.parquet"))
            .filter(|supply| !criticized.contains(&supply.ps_suppkey))
            .map(|supply| (supply.ps_partkey, supply.ps_suppkey))
            .join(parts)
            .map(|(_, (supplier, kind))| (kind, supplier))
            .group_by_key()
            .map_values(|suppliers| suppliers.collect::<BTreeSet<_>>().len() as u64)
            .sort_by(|(kind_a, a), (kind_b, b)| (Reverse(a), kind_a).cmp(&(Reverse(b), kind_b)))
            .collect()
    }
);
