//! Random histories of one table, against a model of it.
//!
//! A history is a few rounds of runs, each in a process of its own. The runs of a round overlap,
//! and some meet a full disk or are killed. After each round the table must equal the committed
//! runs applied in some order, and each read must have seen a state that this order passes through.
//!
//! `HISTORIES=1000..3000 cargo test --features parquet --test histories` tries other seeds.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod jobs;
mod model;
mod process;
mod random;
mod round;
#[path = "../faults/trap.rs"]
mod trap;

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;

use crate::model::Rows;

/// How many runs ended in each way.
type Tally = BTreeMap<&'static str, u64>;

fn seeds() -> Range<u64> {
    let text = std::env::var("HISTORIES").unwrap_or_else(|_| "0..60".to_owned());
    let (first, end) = text.split_once("..").expect("HISTORIES is a range");
    first.parse().unwrap()..end.parse().unwrap()
}

fn check_history(seed: u64, tally: &mut Tally) -> Result<(), String> {
    let mut rng = Rng::with_seed(seed);
    let folder = tempfile::tempdir().unwrap();
    let table = random::table(&mut rng, folder.path());
    let mut rows = Rows::new();
    for number in 0..rng.u32(3..7) {
        let runs = random::round(&mut rng, &table);
        let before = rows.clone();
        rows = round::check(&mut rng, &table, &before, &runs, tally).map_err(|fault| {
            format!("history {seed}, round {number}: {fault}\n  {table:?}\n  before: {before:?}")
        })?;
    }
    Ok(())
}

#[test]
fn a_table_is_its_committed_runs_in_some_order() {
    if process::serve_parent() {
        return;
    }
    let mut tally = Tally::new();
    let faults = Vec::from_iter(seeds().filter_map(|seed| check_history(seed, &mut tally).err()));
    println!("{} histories, {} wrong; {tally:?}", seeds().count(), faults.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    for ending in ["committed", "read", "refused", "conflict", "failed", "killed"] {
        assert!(tally.contains_key(ending), "no run ended as {ending}; try more seeds");
    }
}
