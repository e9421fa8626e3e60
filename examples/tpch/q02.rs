//! Query 2: the cheapest suppliers of some parts.

use std::cmp::Reverse;
use std::path::Path;

use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Part<'a> {
    p_partkey: i64,
    p_mfgr: &'a str,
    p_type: &'a str,
    p_size: i32,
}

#[derive(Deserialize)]
struct Supply {
    ps_partkey: i64,
    ps_suppkey: i64,
    ps_supplycost: Decimal,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Supplier {
    pub s_suppkey: i64,
    pub s_name: String,
    pub s_address: String,
    pub s_nationkey: i64,
    pub s_phone: String,
    pub s_acctbal: Decimal,
    pub s_comment: String,
}

/// Balance, supplier, nation, part, maker, address, phone and comment.
type Offer = (Decimal, String, String, i64, String, String, String, String);

pipeline!(
    use crate::common::nations_in;

    pub fn query(data: &Path) -> Vec<Offer> {
        let suppliers = read_parquet::<Supplier>(data.join("supplier.parquet"))
            .key_by(|supplier| supplier.s_nationkey)
            .join(nations_in(data, "EUROPE"))
            .map(|(_, (supplier, nation))| (supplier.s_suppkey, (supplier, nation)));
        let parts = read_parquet::<Part>(data.join("part.parquet"))
            .filter(|part| part.p_size == 15 && part.p_type.ends_with("BRASS"))
            .map(|part| (part.p_partkey, part.p_mfgr));
        read_parquet::<Supply>(data.join("partsupp.parquet"))
            .map(|supply| (supply.ps_partkey, (supply.ps_suppkey, supply.ps_supplycost)))
            .join(parts)
            .map(|(part, ((supplier, cost), maker))| (supplier, (part, maker, cost)))
            .join(suppliers)
            .map(|(_, ((part, maker, cost), supplier))| (part, (cost, maker, supplier)))
            .group_by_key()
            .flat_map(|(part, offers)| {
                let least = offers.clone().map(|(cost, ..)| cost).min();
                offers.filter(move |(cost, ..)| Some(*cost) == least).map(
                    move |(_, maker, (s, nation))| {
                        (
                            s.s_acctbal,
                            s.s_name,
                            nation,
                            part,
                            maker,
                            s.s_address,
                            s.s_phone,
                            s.s_comment,
                        )
                    },
                )
            })
            .top_by_key(100, |(balance, name, nation, part, ..)| {
                (*balance, Reverse((nation.clone(), name.clone(), *part)))
            })
    }
);
