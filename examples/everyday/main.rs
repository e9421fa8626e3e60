//! The benchmark's everyday jobs: `everyday WORKLOAD DATA_DIR OUT_DIR` prints the seconds spent.

mod jobs;
mod tables;

use std::path::Path;
use std::time::Instant;

use flume_runtime::BoxError;

fn main() -> Result<(), BoxError> {
    flume_runtime::init();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [workload, data, out] = arguments.as_slice() else {
        return Err("expected WORKLOAD DATA_DIR OUT_DIR".into());
    };
    let (data, out) = (Path::new(data), Path::new(out));
    std::fs::create_dir_all(out)?;

    let start = Instant::now();
    match workload.as_str() {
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
    println!("{:.4}", start.elapsed().as_secs_f64());
    Ok(())
}
