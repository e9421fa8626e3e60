//! One table, in each format.

use std::path::PathBuf;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub const ROWS: u64 = 300;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub id: u64,
    pub shop: u64,
    pub note: String,
    pub code: Option<String>,
    pub price: Decimal,
    pub day: NaiveDate,
}

impl Order {
    fn new(id: u64) -> Self {
        Self {
            id,
            shop: id % 7,
            note: format!("a \"note\" on order {id}"),
            code: (id % 3 == 1).then(|| format!("c{}", id % 5)),
            price: Decimal::new(id.cast_signed() * 25, 2),
            day: NaiveDate::from_epoch_days(id as i32).unwrap(),
        }
    }

    pub fn size(&self) -> usize {
        self.note.len()
    }
}

pub struct Orders {
    pub folder: TempDir,
    pub parquet: PathBuf,
    pub csv: PathBuf,
    pub jsonl: PathBuf,
}

impl Orders {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [parquet, csv, jsonl] =
            ["parquet", "csv", "jsonl"].map(|end| folder.path().join(format!("orders.{end}")));
        let job = pipeline! {
            let orders = from_iter((0..ROWS).map(Order::new));
            orders.write_parquet(&parquet);
            orders.write_csv(&csv);
            orders.write_jsonl(&jsonl);
        };
        job.run().unwrap();
        Self { folder, parquet, csv, jsonl }
    }
}
