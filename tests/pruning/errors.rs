//! A value that does not fit its field fails the job, though nothing reads that field.

use std::fs;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use serde::Deserialize;

use crate::options;
use crate::orders::Orders;

/// Reads `column` as a `type`, and uses only another field.
macro_rules! fails {
    ($read:ident, $path:expr, $column:ident: $type:ty) => {{
        #[derive(Deserialize)]
        struct Misfit {
            shop: u64,
            #[expect(dead_code, reason = "unread fields are the point")]
            $column: $type,
        }
        let path = $path;
        let [narrow, whole] = [true, false].map(|prunes| {
            let job = pipeline!($read::<Misfit>(path).map(|it| it.shop).sum());
            job.run_with(&options(prunes).threads(1)).map(drop).unwrap_err().to_string()
        });
        assert!(narrow == whole && narrow.contains(stringify!($column)), "{narrow}\n{whole}");
    }};
}

#[test]
fn in_parquet_a_null_a_large_number_and_another_type_are_found() {
    let orders = Orders::new();
    fails!(read_parquet, &orders.parquet, code: String);
    fails!(read_parquet, &orders.parquet, id: u8);
    fails!(read_parquet, &orders.parquet, note: NaiveDate);
}

#[test]
fn in_text_every_cell_is_still_checked() {
    let orders = Orders::new();
    fails!(read_csv, &orders.csv, note: u64);
    let path = orders.folder.path().join("escape.jsonl");
    fs::write(&path, "{\"shop\":1,\"note\":\"\\ud800\"}\n").unwrap();
    fails!(read_jsonl, &path, note: String);
    fails!(read_jsonl, &orders.jsonl, id: String);
}
