//! Larger-than-memory jobs, for `benches/memory.py`.
//!
//! `stress CASE GIGABYTES OUT_DIR` generates about that much data, checks the result, prints the
//! seconds, and writes the bytes shuffled and spilled to `OUT_DIR/bytes.txt`. Set `FLUME_MEMORY` to see it spill.

mod jobs;
mod rows;

use std::fs::File;
use std::io::{BufRead, BufReader};

use flume_runtime::{BoxError, Options, Outcome, Report};
use jobs::Tally;
use rows::{REPEATS, Rows};

const USAGE: &str = "usage: stress count|group|join|sort|hot_key|fan_out GIGABYTES OUT_DIR";
/// The keys alone then come to a gigabyte.
const ROWS_PER_GIGABYTE: f64 = 20e6;

fn main() -> Result<(), BoxError> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [case, gigabytes, folder] = &arguments[..] else { return Err(USAGE.into()) };
    let rows = Rows::about((gigabytes.parse::<f64>()? * ROWS_PER_GIGABYTE) as u64);
    let options = Options::from_env()?;
    std::fs::create_dir_all(folder)?;
    let report = match case.as_str() {
        "count" => all_right(jobs::count(rows).run_with(&options)?, rows.keys())?,
        "group" => all_right(jobs::group(rows).run_with(&options)?, rows.keys())?,
        "join" => all_right(jobs::join(rows).run_with(&options)?, rows.count)?,
        "hot_key" => all_right(jobs::hot_key(rows).run_with(&options)?, 1)?,
        "fan_out" => {
            // Its rows are a fifth the size of the others, so a gigabyte is 10^8 of them.
            let rows = Rows::about(rows.count * 5);
            all_right(jobs::fan_out(rows).run_with(&options)?, rows.keys())?
        }
        "sort" => {
            let output = format!("{folder}/sorted.txt");
            let report = jobs::sort(rows, &output).run_with(&options)?.report;
            check_order(rows, &output)?;
            report
        }
        _ => return Err(USAGE.into()),
    };
    let bytes = format!("{} {}\n", report.bytes_shuffled(), report.bytes_spilled());
    std::fs::write(format!("{folder}/bytes.txt"), bytes)?;
    println!("{:.3}", report.elapsed.as_secs_f64());
    Ok(())
}

fn all_right(outcome: Outcome<Option<Tally>>, expected: u64) -> Result<Report, BoxError> {
    let (results, right) = outcome.value.unwrap_or_default();
    if (results, right) != (expected, expected) {
        return Err(format!(
            "expected {expected} results, got {results}, of which {right} are right"
        )
        .into());
    }
    Ok(outcome.report)
}

fn check_order(rows: Rows, path: &str) -> Result<(), BoxError> {
    let mut seen = 0;
    for line in BufReader::new(File::open(path)?).lines() {
        if line?.parse::<u64>()? != seen / REPEATS {
            return Err(format!("line {} of {path} is out of place", seen + 1).into());
        }
        seen += 1;
    }
    if seen == rows.count { Ok(()) } else { Err(format!("{path} has {seen} lines").into()) }
}
