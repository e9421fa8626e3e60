//! The benchmark's workloads: `workloads WORKLOAD DATA_DIR OUT_DIR` prints the seconds spent.

mod events;
mod groupby;
mod pagerank;
mod tpch;
mod wordcount;

use std::error::Error;
use std::path::Path;
use std::time::Instant;

fn main() -> Result<(), Box<dyn Error>> {
    flume_runtime::init();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [workload, data, out] = arguments.as_slice() else {
        return Err("expected WORKLOAD DATA_DIR OUT_DIR".into());
    };
    let (data, out) = (Path::new(data), Path::new(out));
    std::fs::create_dir_all(out)?;

    let start = Instant::now();
    match workload.as_str() {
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
    println!("{:.3}", start.elapsed().as_secs_f64());
    Ok(())
}
