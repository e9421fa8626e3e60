//! The benchmark's workloads on Parquet and on structs: `columnar WORKLOAD DATA_DIR OUT_DIR` prints
//! the seconds spent.

#[path = "../tpch/common.rs"]
#[allow(unused, reason = "only two of the queries are here")]
mod common;
mod events;
mod orders;
#[path = "../tpch/q01.rs"]
mod q01;
#[path = "../tpch/q06.rs"]
mod q06;
mod sales;
#[path = "../common/timed.rs"]
mod timed;

use std::path::Path;

use flume_runtime::{BoxError, pipeline};

fn main() -> Result<(), BoxError> {
    timed::main("WORKLOAD", run)
}

fn run(workload: &str, data: &Path, out: &Path) -> Result<(), BoxError> {
    match workload {
        "pricing" => {
            let rows = q01::query(data).run()?;
            let header = [
                "flag",
                "status",
                "quantity",
                "price",
                "net",
                "charge",
                "mean_quantity",
                "mean_price",
                "mean_discount",
                "count",
            ];
            pipeline! { from_iter(rows).write_csv(out.join("pricing.csv")).header(header); }
                .run()?;
        }
        "forecast" => {
            let revenue = q06::query(data).run()?[0];
            std::fs::write(out.join("forecast.csv"), format!("revenue\n{revenue}\n"))?;
        }
        "key_range" => sales::key_range(data, out).run()?,
        "two_strings" => sales::two_strings(data, out).run()?,
        "top_two" => sales::top_two(data, out).run()?,
        "join" => orders::join(data, out).run()?,
        "convert" => orders::convert(data, out).run()?,
        "sort" => sales::sort(data, out).run()?,
        "group_structs" => sales::group_structs(data, out).run()?,
        "gzip_json" => events::gzip_json(data, out).run()?,
        "json_values" => events::json_values(data, out).run()?,
        unknown => return Err(format!("there is no workload {unknown}").into()),
    }
    Ok(())
}
