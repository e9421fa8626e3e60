//! Reports the nulls, distinct values and range of each column of any CSV or Parquet input.
//!
//! `cargo run --release --features parquet --example profile -- sales.parquet`

#[path = "../common/mod.rs"]
mod common;
mod job;

use std::path::Path;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let [input] = common::paths("profile [FILE | FOLDER | GLOB]", ["examples/data/invoices.csv"]);
    let options = common::options()?;
    let columns = match is_parquet(&input) {
        false => job::profile_csv(&input).run_with(&options)?.value,
        #[cfg(feature = "parquet")]
        true => job::profile_parquet(&input).run_with(&options)?.value,
        #[cfg(not(feature = "parquet"))]
        true => return Err("Parquet needs `--features parquet`".into()),
    };

    let width = columns.iter().map(|(name, _)| name.chars().count()).fold(6, usize::max);
    println!("{:width$} {:>10} {:>10} {:>10}  range", "column", "rows", "nulls", "distinct");
    for (name, column) in &columns {
        let range =
            column.range().map(|(least, most)| format!("{} to {}", short(least), short(most)));
        let job::Profile { rows, nulls, distinct, .. } = column;
        let (name, range) = (name.escape_debug().to_string(), range.unwrap_or_default());
        println!("{name:width$} {rows:>10} {nulls:>10} {distinct:>10}  {range}");
    }
    Ok(())
}

/// Goes by the name, and for a folder by those of its files.
fn is_parquet(path: &Path) -> bool {
    let is_visible =
        |entry: &std::fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("parquet") || end == "parq")
        || path
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter(is_visible)
            .any(|entry| is_parquet(&entry.path()))
}

fn short(value: &str) -> String {
    let shown: String = value.escape_debug().take(32).collect();
    if shown.len() < value.len() { shown + "..." } else { shown }
}
