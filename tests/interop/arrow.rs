//! Files that pass between Flume and pyarrow or pandas.

use std::fs;

use flume_runtime::{Options, Row, pipeline};
use rust_decimal::Decimal;
use serde::Serialize;
use serde_json::{Value, json};

use crate::folder::{Folder, assert_fails};

fn arrow(command: &str, path: &str) -> Vec<u8> {
    crate::python("arrow_files.py", &[command, path])
}

#[test]
fn pyarrows_files_pass_through_with_their_schema_and_values() {
    let (folder, copies) = (Folder::new(), Folder::new());
    arrow("write", &folder.path(""));
    let read = |path: &str| {
        pipeline! { read_parquet::<Row>(path).collect() }
            .run_with(&Options::new().split_size(30_000))
    };
    let usual = read(&folder.path("usual.parquet")).unwrap().value;
    assert_eq!((folder.names().len(), usual.len()), (5, 3000));
    for name in folder.names() {
        assert!(read(&folder.path(&name)).unwrap().value == usual, "{name}");
    }
    // With little memory, the copy has many row groups.
    for (name, memory) in [("one.parquet", 1 << 30), ("many.parquet", 4 << 20)] {
        let (input, copy) = (folder.path("small.parquet"), copies.path(name));
        pipeline! { read_parquet::<Row>(&input).write_parquet(&copy); }
            .run_with(&Options::new().memory(memory))
            .unwrap();
        arrow("compare", &copy);
    }
}

#[test]
fn a_flipped_bit_fails_a_page_that_has_a_checksum() {
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    arrow("checksummed", &path);
    let read = || pipeline! { read_parquet::<i64>(&path).collect() }.run();
    assert_eq!(read().unwrap(), [0x11_2233_4455]);
    let mut bytes = fs::read(&path).unwrap();
    let value = bytes.windows(3).position(|bytes| bytes == [0x55, 0x44, 0x33]).unwrap();
    bytes[value] ^= 1;
    fs::write(&path, bytes).unwrap();
    assert_fails(read(), "checksum");
}

#[test]
fn pandas_reads_a_table_that_was_written_a_day_at_a_time() {
    #[derive(Clone, Serialize)]
    struct Sale {
        day: u8,
        amount: Decimal,
        note: Option<String>,
    }
    let folder = Folder::new();
    let table = folder.path("table/");
    for (day, amount, note) in [(1, "10", None), (2, "10.49", Some("late".to_owned()))] {
        let sale = Sale { day, amount: amount.parse().unwrap(), note };
        pipeline! { from_iter([sale.clone()]).write_parquet(&table).partition_by_columns(["day"]).replace_partitions(); }.run().unwrap();
    }
    let rows: Value = serde_json::from_str(
        &String::from_utf8(arrow("pandas", &table)).unwrap().replace("NaN", "null"),
    )
    .unwrap();
    assert_eq!(rows[1], json!({"day": "2", "amount": "10.490000000", "note": "late"}));
    let total =
        crate::duckdb::<Value>(&format!("SELECT sum(amount) AS total FROM '{table}*/*.parquet'"));
    assert_eq!(total, [json!({"total": "20.490000000"})]);
}
