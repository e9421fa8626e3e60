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

use std::path::Path;
use std::time::Instant;

use flume_runtime::{BoxError, pipeline};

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
    println!("{:.4}", start.elapsed().as_secs_f64());
    Ok(())
}
