//! Two jobs under each choice of passes, for `benches/passes.py`.
//!
//! Usage: `passes VARIANT WORKLOAD DATA_DIR OUT_DIR`. It prints its seconds last.

mod by_hand;
mod planned;
mod records;

use std::path::Path;
use std::time::Instant;

use flume_runtime::BoxError;

fn main() -> Result<(), BoxError> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [variant, workload, data, out] = &arguments[..] else {
        return Err("usage: passes VARIANT WORKLOAD DATA_DIR OUT_DIR".into());
    };
    let (data, out) = (Path::new(data), Path::new(out));
    std::fs::create_dir_all(out)?;
    let start = Instant::now();
    macro_rules! run {
        ($($module:ident)::+) => {
            match &workload[..] {
                "site_data" => $($module)::+::site_data(data, out).run()?,
                "multi" => $($module)::+::multi(data, out).run()?,
                _ => return Err(format!("`{workload}` is neither site_data nor multi").into()),
            }
        };
    }
    match &variant[..] {
        "all" => run!(planned::all),
        "no_sink_flattens" => run!(planned::no_sink_flattens),
        "no_lift_combiners" => run!(planned::no_lift_combiners),
        "no_fuse" => run!(planned::no_fuse),
        "no_mscr" => run!(planned::no_mscr),
        "none" => run!(planned::none),
        "by_hand" => run!(by_hand),
        _ => return Err(format!("there is no variant `{variant}`").into()),
    }
    println!("{:.3}", start.elapsed().as_secs_f64());
    Ok(())
}
