//! A daily job over a partitioned table. It prices a week of orders, ranks each customer's, adds
//! columns from three small tables, and replaces one day of a Parquet table. Running a day again is
//! safe, and leaves the other days alone.
//!
//! `examples/data/warehouse` shows the source's layout, and has orders for 1 to 3 May 2024.

#[path = "../common/mod.rs"]
mod common;
mod job;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let [day, source, sales] = common::paths(
        "warehouse [DAY [SOURCE/ [SALES/]]]",
        ["2024-05-03", "examples/data/warehouse", "target/output/sales"],
    );
    let day = day.file_name().unwrap_or_default().to_string_lossy();
    let day = day.parse().map_err(|_| format!("{day:?} is not a day such as 2024-05-03"))?;
    let rows = job::daily_sales(&source, day, &sales).run_with(&common::options()?)?.value;
    println!("wrote {rows} rows for {day} to {}", sales.display());
    Ok(())
}
