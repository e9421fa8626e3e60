//! Checks each recipe of `docs/analytics.md` against the SQL beside it, which DuckDB runs.

mod recipes;
mod tables;

use std::path::Path;
use std::process::Command;

use flume_runtime::pipeline;
use serde_json::{Value, json};

use crate::recipes::{Sale, gate};

const PAGE: &str = include_str!("../../docs/analytics.md");

fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = PAGE.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

pipeline! {
    /// The rows of each transform, in the page's order.
    fn transformed(folder: &Path) -> [Vec<Value>; 9] {
        use crate::recipes::{
            as_of, discounts, fixed_windows, lag_and_lead, moving_average, range_join, rollup, sessions,
            sliding_windows,
        };

        let sales = read_csv::<Sale>(folder.join("sales.csv"));
        let rates = read_csv::<(u32, i64, u32)>(folder.join("rates.csv"));
        let offers = read_csv::<(u32, u32, i64, i64)>(folder.join("offers.csv"));
        let coupons = read_csv::<(Option<u32>, u32)>(folder.join("coupons.csv"));
        [
            rows(lag_and_lead(sales).collect()),
            rows(moving_average(sales).collect()),
            rows(rollup(sales).collect()),
            rows(fixed_windows(sales).collect()),
            rows(sliding_windows(sales).collect()),
            rows(sessions(sales).collect()),
            rows(as_of(sales, rates.map(|r| (r.0, (r.1, r.2)))).collect()),
            rows(range_join(sales, offers.map(|o| (o.0, (o.1, o.2, o.3)))).collect()),
            rows(discounts(sales, coupons).collect()),
        ]
    }
}

fn rows(records: Vec<impl serde::Serialize>) -> Vec<Value> {
    records.iter().map(|record| json!(record)).collect()
}

/// A row's cells as text, without nesting, and with floats rounded.
fn cells(row: &Value) -> Vec<String> {
    match row {
        Value::Array(parts) => parts.iter().flat_map(cells).collect(),
        Value::Object(columns) => columns.values().flat_map(cells).collect(),
        Value::Number(number) if number.is_f64() => {
            vec![format!("{:.6}", number.as_f64().unwrap())]
        }
        other => vec![other.to_string()],
    }
}

fn duckdb(folder: &Path, query: &str) -> Vec<Value> {
    let view = |name| format!("CREATE VIEW {name} AS FROM '{}/{name}.csv';", folder.display());
    let views = ["sales", "rates", "offers", "coupons"].map(view).concat();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/duckdb_query.py");
    let output = Command::new("python3").arg(script).arg(views + query).output().unwrap();
    assert!(output.status.success(), "{query}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn assert_rows(folder: &Path, query: &str, ours: &[Value]) {
    // A JSON object's keys come back sorted, so the columns are named in that order.
    let names = ["a", "b", "c", "d", "e", "f"][..cells(&ours[0]).len()].join(", ");
    let theirs = duckdb(folder, &format!("FROM ({query}) AS result({names})"));
    let [ours, theirs] = [ours, &theirs].map(|rows| {
        let mut rows: Vec<_> = rows.iter().map(cells).collect();
        rows.sort();
        rows
    });
    assert_eq!(ours, theirs, "{query}");
}

fn read_back<T: serde::de::DeserializeOwned + serde::Serialize>(path: &Path) -> Vec<Value> {
    rows(csv::Reader::from_path(path).unwrap().deserialize::<T>().map(Result::unwrap).collect())
}

#[test]
fn the_page_shows_the_code_that_is_checked() {
    assert_eq!(blocks("rust").join("\n"), include_str!("recipes.rs"));
}

#[test]
fn each_transform_gives_the_rows_of_its_sql() {
    let (folder, queries) = (tables::seeded(), blocks("sql"));
    let results = transformed(folder.path()).run().unwrap();
    assert_eq!(queries.len(), results.len() + 1, "the last query is the gate's");
    for (query, ours) in queries.iter().zip(&results) {
        assert_rows(folder.path(), query, ours);
    }
}

#[test]
fn the_gate_keeps_its_rejects_whether_or_not_it_opens() {
    let folder = tables::seeded();
    let [sales, good] = ["sales.csv", "good.csv"].map(|name| folder.path().join(name));
    for (most_bad, opens) in [(0.1, false), (0.5, true)] {
        let rejects = folder.path().join(format!("rejects-{opens}.csv"));
        assert_eq!(gate(&sales, &good, &rejects, most_bad).run().unwrap(), opens);
        assert_eq!(good.exists(), opens);
        let query = blocks("sql").pop().unwrap();
        assert_rows(folder.path(), query, &read_back::<(u64, String)>(&rejects));
    }
    let good = read_back::<(u64, String, u32, i64, Option<u32>, i64)>(&good);
    assert_rows(folder.path(), "FROM sales WHERE cents >= 0", &good);
}
