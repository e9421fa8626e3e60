//! The benchmark's everyday jobs: `everyday WORKLOAD DATA_DIR OUT_DIR` prints the seconds spent.

mod jobs;
#[path = "../common/order_tables.rs"]
mod order_tables;
mod tables;
#[path = "../common/timed.rs"]
mod timed;

use std::path::Path;

use flume_runtime::BoxError;

fn main() -> Result<(), BoxError> {
    timed::main("WORKLOAD", run)
}

fn run(workload: &str, data: &Path, out: &Path) -> Result<(), BoxError> {
    match workload {
        "keyed_sum" => jobs::keyed_sum(data, out).run()?,
        "join_sum" => jobs::join_sum(data, out).run()?,
        "substring" => jobs::substring(data, out).run()?,
        "latest" => jobs::latest(data, out).run()?,
        "row_filter" => jobs::row_filter(data, out).run()?,
        "left_join" => jobs::left_join(data, out).run()?,
        "partitions" => jobs::partitions(data, out).run()?,
        "nested" => jobs::nested(data, out).run()?,
        "median" => jobs::median(data, out).run()?,
        "csv_count" => jobs::csv_count(data, out).run()?,
        "gaps" => jobs::gaps(data, out).run()?,
        "distinct_users" => jobs::distinct_users(data, out).run()?,
        unknown => return Err(format!("there is no workload {unknown}").into()),
    }
    Ok(())
}
