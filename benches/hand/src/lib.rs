//! The command line and record types shared by the Rust peers.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Reads its input from a data directory and writes one CSV file.
pub type Workload = fn(data: &Path, out: &Path) -> Result<()>;

/// The columns id1 to id6 of `groupby.csv`.
pub type WideKey = (CompactString, CompactString, CompactString, u32, u32, u32);

/// The fields of `events.jsonl` that `sessions` needs.
#[derive(Clone, Deserialize, Serialize)]
pub struct Event {
    pub user: CompactString,
    pub ts: i64,
    pub bytes: u64,
}

/// Sorts one user's timestamps and counts the sessions in them.
pub fn count_sessions(times: &mut [i64]) -> usize {
    times.sort_unstable();
    times.chunk_by(|a, b| b - a <= 1800).count()
}

/// Runs `WORKLOAD DATA_DIR OUT_DIR` and prints the seconds spent.
pub fn run(workloads: &[(&str, Workload)]) -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [name, data, out] = args.as_slice() else {
        bail!("expected WORKLOAD DATA_DIR OUT_DIR");
    };
    let Some((_, workload)) = workloads.iter().find(|(known, _)| known == name) else {
        bail!("unknown workload {name}");
    };
    std::fs::create_dir_all(out)?;
    let result = PathBuf::from(out).join(format!("{name}.csv"));
    let start = Instant::now();
    workload(Path::new(data), &result)?;
    println!("{:.3}", start.elapsed().as_secs_f64());
    Ok(())
}
