//! What `benches/run delta` times.
//!
//! `delta WORKLOAD DATA_DIR OUT_DIR` prints the seconds spent. A scan writes `OUT_DIR/answer.txt`, and
//! an upsert changes the table `OUT_DIR/lineitem`.

#[path = "common/timed.rs"]
mod timed;

use std::path::Path;

use chrono::NaiveDate;
use flume_runtime::{BoxError, Row, pipeline};
use rust_decimal::Decimal;
use serde::Deserialize;

#[derive(Deserialize)]
struct Item {
    l_quantity: Decimal,
    l_extendedprice: Decimal,
    l_discount: Decimal,
    l_shipdate: NaiveDate,
}

#[derive(Deserialize)]
struct Reading {
    id: i64,
}

/// Defines TPC-H's Q6, for any years.
macro_rules! revenue {
    ($name:ident, $read:ident) => {
        pipeline! {
            fn $name(table: &Path, from: NaiveDate, to: NaiveDate) -> Decimal {
                let (low, high, most) = (Decimal::new(5, 2), Decimal::new(7, 2), Decimal::from(24));
                $read::<Item>(table)
                    .filter(|item| item.l_shipdate >= from && item.l_shipdate < to)
                    .filter(|item| item.l_discount >= low && item.l_discount <= high)
                    .filter(|item| item.l_quantity < most)
                    .map(|item| item.l_extendedprice * item.l_discount)
                    .sum()
            }
        }
    };
}
revenue!(revenue_of_table, read_delta);
revenue!(revenue_of_files, read_parquet);

pipeline! {
    fn upsert(changes: &Path, table: &Path) {
        read_parquet::<Row>(changes).write_delta(table).upsert_by(["month", "l_orderkey", "l_linenumber"]);
    }

    fn first_readings(table: &Path) -> u64 {
        read_delta::<Reading>(table).filter(|reading| reading.id < 100).len()
    }
}

fn main() -> Result<(), BoxError> {
    timed::main("WORKLOAD", |workload, data, out| {
        let (name, is_plain) =
            workload.strip_suffix("_parquet").map_or((workload, false), |it| (it, true));
        let revenue = |from: &str, to: &str| -> Result<String, BoxError> {
            let (from, to) = (from.parse()?, to.parse()?);
            let sum = match is_plain {
                true => revenue_of_files(&data.join("plain"), from, to).run(),
                false => revenue_of_table(&data.join("lineitem"), from, to).run(),
            };
            Ok(format!("{:.4}", sum?))
        };
        let answer = match name {
            "scan_one_year" => revenue("1994-01-01", "1995-01-01")?,
            "scan_all_years" => revenue("1990-01-01", "2000-01-01")?,
            "open" => first_readings(&data.join("many")).run()?.to_string(),
            "upsert_recent" | "upsert_scattered" => {
                return Ok(
                    upsert(&data.join(format!("{name}.parquet")), &out.join("lineitem")).run()?
                );
            }
            unknown => return Err(format!("there is no workload {unknown}").into()),
        };
        Ok(std::fs::write(out.join("answer.txt"), answer)?)
    })
}
