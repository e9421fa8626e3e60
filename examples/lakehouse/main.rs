//! A day in the life of a Delta Lake table. It takes the day's changes to some orders, of which a few
//! come late or twice, deletes the users who asked to be forgotten, and sums each day's sales.
//! Running a day again changes nothing.
//!
//! `examples/data/lakehouse` shows the source's layout, and has changes for 1 to 3 May 2024.

#[path = "../common/mod.rs"]
mod common;
mod job;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let [day, source, lake] = common::paths(
        "lakehouse [DAY [SOURCE/ [LAKE/]]]",
        ["2024-05-01", "examples/data/lakehouse", "target/output/lake"],
    );
    let day = day.file_name().unwrap_or_default().to_string_lossy();
    let day = day.parse().map_err(|_| format!("{day:?} is not a day such as 2024-05-01"))?;
    for job::Summary { placed, orders, revenue } in
        job::run_day(&source, day, &lake, &common::options()?)?
    {
        println!("{placed}: {orders} orders, {revenue:.2}");
    }
    Ok(())
}
