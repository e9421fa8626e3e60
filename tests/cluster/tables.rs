//! Partitioned tables and Parquet on S3, read and written by workers that share nothing.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use flume_runtime::agg::{SkipNone, StdDev, Sum};
use flume_runtime::{Row, pipeline};
use parquet::file::reader::{FileReader, SerializedFileReader};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::support::*;
use crate::{dedup, lakehouse, warehouse};

crate::tests![
    parts_of_several_workers_have_one_schema,
    a_table_is_replaced_appended_to_and_read,
    the_warehouse_example,
    the_dedup_example,
    the_lakehouse_example,
    a_delta_table_is_written_by_several_workers_and_merged_into,
];

#[derive(Deserialize, Serialize)]
struct Payment {
    amount: Decimal,
    note: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Sale<'a> {
    day: u32,
    shop: &'a str,
    cents: Option<u64>,
}

const SHOPS: [&str; 3] = ["Oslo", "Lima", "Pune"];

fn sale(n: u64) -> Sale<'static> {
    Sale {
        day: n as u32 / 1000,
        shop: SHOPS[n as usize % 3],
        cents: (!n.is_multiple_of(7)).then_some(n),
    }
}

pipeline! {
    /// The first task sees only whole amounts and no notes.
    fn write_payments(folder: &Path) {
        let cents = from_iter(0..10_000).map(|n| if n < 9000 { 1000 } else { 1025 });
        let payments = cents.map(|cents| Payment {
            amount: Decimal::new(cents, 2).normalize(),
            note: (cents > 1000).then(|| "tip".to_owned()),
        });
        payments.write_parquet(folder);
    }

    fn create(root: &Path) {
        let sales = from_iter(0..4000).map(sale);
        sales.write_parquet(root.join("sales/")).partition_by_columns(["day"]);
        sales.write_csv(root.join("log/")).shards(3);
    }

    fn update(root: &Path) {
        let sales = from_iter(3500..4500).map(sale);
        sales.write_parquet(root.join("sales/")).partition_by_columns(["day"]).replace_where("day", [0, 3, 4]);
        sales.write_csv(root.join("log/")).append();
    }

    fn summarize(root: &Path, from: u32) -> (Vec<String>, Vec<(u64, u64)>) {
        let sales = read_parquet::<Sale>(root.join("sales")).filter(|sale| sale.day >= from);
        let pairs = sales.distinct_by_key(|sale| (sale.day, sale.shop, sale.cents)).sort_by_key(|sale| sale.cents);
        let totals = pairs.map(|sale| (sale.shop, (sale.cents, sale.day))).group_by_key();
        let totals = totals.aggregate_values((SkipNone(Sum), StdDev)).sort();

        let rows = read_csv::<Row>(root.join("log")).reshuffle();
        let cents = rows.try_map_init(|| "0".parse::<u64>(), |zero, row| {
            row.get::<Option<u64>>("cents").map(|cents| cents.unwrap_or(*zero))
        });
        let numbered = cents.chunks(50).flat_map(|chunk| chunk).sort().enumerate();
        (totals.map(|(shop, (sum, spread))| format!("{shop} {sum:?} {spread:.6}")).collect(), numbered.collect())
    }
}

/// Each part's schema, by the Parquet library's own reader.
fn schemas(folder: &Path) -> Vec<String> {
    let job = pipeline! { read_files(folder).map(|(_, bytes)| bytes.to_vec()).collect() };
    let schema = |bytes: &Vec<u8>| {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        format!(
            "{:?}",
            SerializedFileReader::new(file).unwrap().metadata().file_metadata().schema()
        )
    };
    job.run_with(&local()).unwrap().value.iter().map(schema).collect()
}

fn parts_of_several_workers_have_one_schema() {
    let folder = PathBuf::from(new_s3_folder() + "/");
    let options = spark().spark_args(conf(["spark.default.parallelism=4"]));
    write_payments(&folder).run_with(&options).unwrap();
    let schemas = schemas(&folder);
    assert!(schemas.len() > 1 && BTreeSet::from_iter(&schemas).len() == 1, "{schemas:#?}");
    let total = pipeline! { read_parquet::<Payment>(&folder).map(|payment| payment.amount).sum() };
    assert_eq!(total.run_with(&local()).unwrap().value, Decimal::from(100_250));
}

fn a_table_is_replaced_appended_to_and_read() {
    let [expected, found] = here_and_there(|root, options| {
        create(root).run_with(options).unwrap();
        assert_eq!(lines_under(&root.join("log")).len(), 4000 + 3);
        update(root).run_with(options).unwrap();
        let outcome = summarize(root, 2).run_with(options).unwrap();
        assert_eq!(outcome.report.operators[0].skipped.files, 1);
        assert_eq!(outcome.report.operator("sales").unwrap().rows_out, Some(1000 + 500 + 500));
        outcome.value
    });
    assert_eq!(found, expected);
    assert_eq!(found.1.len(), 5000);
}

fn the_warehouse_example() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/data/warehouse");
    let copy = PathBuf::from(new_s3_folder());
    upload(&source, &copy);
    let [expected, found] = here_and_there(|sales, options| {
        let source = if sales.is_dir() { &source } else { &copy };
        warehouse::daily_sales(source, "2024-05-03".parse().unwrap(), sales)
            .run_with(options)
            .unwrap();
        let rows =
            pipeline! { read_parquet::<Row>(sales).map(|row| format!("{row:?}")).sort().collect() };
        rows.run_with(&local()).unwrap().value
    });
    assert!(!found.is_empty() && found == expected, "{found:#?}");
}

fn the_lakehouse_example() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/data/lakehouse");
    let copy = PathBuf::from(new_s3_folder());
    upload(&source, &copy);
    let [expected, found] = here_and_there(|lake, options| {
        let source = if lake.is_dir() { &source } else { &copy };
        lakehouse::run_day(source, "2024-05-01".parse().unwrap(), lake, &local()).unwrap();
        let days =
            lakehouse::run_day(source, "2024-05-02".parse().unwrap(), lake, options).unwrap();
        Vec::from_iter(days.iter().map(|day| (day.placed, day.orders, day.revenue)))
    });
    assert!(found.len() == 2 && found == expected, "{found:#?}");
}

fn a_delta_table_is_written_by_several_workers_and_merged_into() {
    let table = new_s3_folder();
    let first = pipeline! { from_iter(0..4000).map(sale).write_delta(&table).partition_by_columns(["shop"]); };
    first.run_with(&local()).unwrap();
    pipeline! {
        fn later(table: &str) {
            let moved = read_delta::<Sale>(table).filter(|sale| sale.day == 3 && sale.cents.is_some());
            moved.reshuffle().map(|sale| Sale { shop: "Rome", ..sale }).write_delta(table).upsert_by(["cents"]);
        }
    }
    later(&table).run_with(&spark().spark_args(conf(["spark.default.parallelism=4"]))).unwrap();
    let counts = pipeline! { read_delta::<Sale>(&table).map(|sale| sale.shop == "Rome").count().sort().collect() };
    assert_eq!(counts.run_with(&local()).unwrap().value, [(false, 3143), (true, 857)]);
}

fn the_dedup_example() {
    let [expected, found] = here_and_there(|root, options| {
        let (corpus, cleaned) = (root.join("corpus/"), root.join("cleaned/"));
        dedup::sample::write(&corpus, 40, 8).run_with(&local()).unwrap();
        let summary = dedup::job::dedup(&corpus, &cleaned, 2).run_with(options).unwrap().value;
        (summary, lines_under(&cleaned))
    });
    assert!(found == expected && found.0.kept == 32, "{:?}", found.0);
}
