//! Tables that pass between Flume and other engines. It needs a `python3` that has DuckDB, pyarrow
//! and pandas, and for Spark the Python of `cluster/test-cluster env`.

use std::collections::BTreeMap;
use std::process::Command;

use chrono::NaiveDate;
use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::folder::{Folder, assert_fails};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    id: i64,
    amount: Decimal,
    note: Option<String>,
    region: Option<String>,
    day: NaiveDate,
}

fn sale(id: i64, amount: &str, note: Option<&str>, region: Option<&str>, day: u32) -> Sale {
    let (note, region) = (note.map(Into::into), region.map(Into::into));
    let day = NaiveDate::from_ymd_opt(2024, 5, day).unwrap();
    Sale { id, amount: amount.parse().unwrap(), note, region, day }
}

const CITY: Option<&str> = Some("São Paulo/50%+=");

/// The rows that `engines.py` writes.
fn sample() -> Vec<Sale> {
    vec![
        sale(1, "10", None, Some("north"), 1),
        sale(2, "10.49", Some("a \"b\", c"), Some("north"), 2),
        sale(3, "-0.05", Some("d"), CITY, 1),
        sale(4, "7.5", Some("e"), None, 2),
    ]
}

fn python(action: &str, engine: &str, paths: &[&str]) -> Vec<u8> {
    let python = match engine {
        "spark" => {
            std::env::var("PYSPARK_PYTHON").expect("`cluster/test-cluster env` should be set")
        }
        _ => "python3".to_owned(),
    };
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tables/engines.py");
    let output = Command::new(python).args([script, action, engine]).args(paths).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The types of `id`, `amount` and `note`, and the rows, that an engine finds in each table.
fn read_in(engine: &str, tables: &[&str]) -> Vec<([String; 3], Vec<Sale>)> {
    let found: Vec<(BTreeMap<String, String>, Vec<Sale>)> =
        serde_json::from_slice(&python("read", engine, tables)).unwrap();
    let tidy = |(types, mut rows): (BTreeMap<String, String>, Vec<Sale>)| {
        rows.sort_by_key(|sale| sale.id);
        (["id", "amount", "note"].map(|name| types[name].clone()), rows)
    };
    found.into_iter().map(tidy).collect()
}

pipeline! {
    fn read(table: &str) -> Vec<Sale> {
        read_parquet::<Sale>(table).sort_by_key(|sale| sale.id).collect()
    }

    fn create(rows: Vec<Sale>, table: &str) {
        let rows = from_iter(rows);
        rows.write_parquet(table).partition_by_columns(["region", "day"]).column_type("amount", "decimal(12,2)");
    }

    fn replace(rows: Vec<Sale>, table: &str) {
        from_iter(rows).write_parquet(table).partition_by_columns(["region", "day"]).replace_partitions();
    }

    fn append(rows: Vec<Sale>, table: &str) {
        from_iter(rows).write_parquet(table).partition_by_columns(["region", "day"]).append();
    }
}

/// Has `writer` make a table, reads it, and changes it. `reader` must then find the same `types`
/// there as in a table that Flume made in three runs, whose values alone would suggest others.
fn exchange(writer: &str, reader: &str, types: [&str; 3], sample_rows: usize) {
    let folder = Folder::new();
    let [theirs, csv, ours] = ["parquet/", "csv/", "ours/"].map(|name| folder.path(name));
    python("write", writer, &[&folder.path("")]);
    assert_eq!(read(&theirs).run().unwrap(), sample());
    let escape = if writer == "spark" { b'\\' } else { b'"' };
    let text =
        pipeline! { read_csv::<Sale>(&csv).escape(escape).sort_by_key(|sale| sale.id).collect() };
    assert_eq!(text.run().unwrap(), sample());

    let mut rows = sample()[..sample_rows].to_vec();
    for left_out in &sample()[sample_rows..] {
        assert_eq!(left_out.region, None);
        std::fs::remove_dir_all(format!("{theirs}region=__HIVE_DEFAULT_PARTITION__")).unwrap();
    }
    create(rows[..1].to_vec(), &ours).run().unwrap();
    append(rows[1..].to_vec(), &ours).run().unwrap();
    rows[2] = sale(3, "12", None, CITY, 1);
    rows.push(sale(5, "0.5", None, CITY, 3));
    for table in [&theirs, &ours] {
        replace(vec![rows[2].clone()], table).run().unwrap();
        append(rows[sample_rows..].to_vec(), table).run().unwrap();
        assert_fails(append(vec![sale(6, "0.125", None, CITY, 3)], table).run(), ".column_type(");
        assert_eq!(read(table).run().unwrap(), rows);
    }
    let expected = (types.map(String::from), rows);
    assert_eq!(read_in(reader, &[&theirs, &ours]), [expected.clone(), expected]);
}

#[test]
fn tables_pass_between_flume_and_duckdb() {
    exchange("duckdb", "duckdb", ["BIGINT", "DECIMAL(12,2)", "VARCHAR"], 4);
}

/// pandas cannot read a null partition, even one that pyarrow wrote.
#[test]
fn tables_pass_from_pyarrow_through_flume_to_pandas() {
    exchange(
        "pyarrow",
        "pandas",
        ["int64[pyarrow]", "decimal128(12, 2)[pyarrow]", "string[pyarrow]"],
        3,
    );
}

#[test]
fn tables_pass_between_flume_and_spark() {
    exchange("spark", "spark", ["bigint", "decimal(12,2)", "string"], 4);
}
