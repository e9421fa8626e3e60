//! Cuts a log of clicks into sessions, which end after half an hour without a click.
//!
//! The input is CSV with the columns `user` and `time`, in any order of rows.

#[path = "../common/mod.rs"]
mod common;
mod job;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let [input, output] = common::paths(
        "sessions [CLICKS.csv [SESSIONS.csv]]",
        ["examples/data/clicks.csv", "target/output/sessions.csv"],
    );
    let job = job::sessions(&input, &output, 30 * 60);
    let (sessions, mean_seconds) = job.run_with(&common::options()?)?.value;

    println!("{sessions} sessions of {mean_seconds:.0} s on average; wrote {}", output.display());
    Ok(())
}
