//! The benchmark's workloads: `workloads WORKLOAD DATA_DIR OUT_DIR` prints the seconds spent.

mod events;
mod groupby;
mod pagerank;
#[path = "../common/timed.rs"]
mod timed;
mod tpch;
mod wordcount;

use std::path::Path;

use flume_runtime::BoxError;

fn main() -> Result<(), BoxError> {
    timed::main("WORKLOAD", run)
}

fn run(workload: &str, data: &Path, out: &Path) -> Result<(), BoxError> {
    match workload {
        "wordcount" => wordcount::wordcount(data, out).run()?,
        "groupby_low" => groupby::low(data, out).run()?,
        "groupby_high" => groupby::high(data, out).run()?,
        "struct_keys" => groupby::struct_keys(data, out).run()?,
        "tpch_q1" => tpch::q1(data, out).run()?,
        "tpch_q3" => tpch::q3(data, out).run()?,
        "sessions" => events::sessions(data, out).run()?,
        "multi" => events::multi(data, out).run()?,
        "pagerank" => pagerank::narrow::pagerank(data, out).run()?,
        "scattered_ids" => pagerank::wide::pagerank(data, out).run()?,
        unknown => return Err(format!("there is no workload {unknown}").into()),
    }
    Ok(())
}
