//! A value that does not fit its field fails the job, though nothing reads that field.

use std::fs::{self, File};

use chrono::NaiveDate;
use flume_runtime::pipeline;
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use serde::Deserialize;

use crate::options;
use crate::orders::{Order, Orders};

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

#[test]
fn a_footer_that_claims_more_rows_than_its_columns_have_is_not_believed() {
    let orders = Orders::new();
    let path = &orders.parquet;
    let footer = ParquetMetaDataReader::new().parse_and_finish(&File::open(path).unwrap());
    let mut footer = footer.unwrap().into_builder();
    let groups = footer.take_row_groups().into_iter().map(|group| {
        let rows = group.num_rows() + 5;
        group.into_builder().set_num_rows(rows).build().unwrap()
    });
    // A reader finds only the last footer.
    let mut bytes = fs::read(path).unwrap();
    let footer = footer.set_row_groups(groups.collect()).build();
    ParquetMetaDataWriter::new(&mut bytes, &footer).finish().unwrap();
    fs::write(path, bytes).unwrap();
    assert!(pipeline!(read_parquet::<Order>(path).len()).run().is_err());
}
