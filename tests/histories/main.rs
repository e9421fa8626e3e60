//! Random histories of one table, against a model of it.
//!
//! A history is a few rounds of runs, each in a process of its own. The runs of a round overlap,
//! and some meet a full disk or are killed. After each round the table must equal the committed
//! runs applied in some order, and each read must have seen a state that this order passes through.
//!
//! `HISTORIES=1000..3000 cargo test --features delta --test histories` tries other seeds. With `s3` it
//! also needs the server of `cluster/test-cluster`.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod jobs;
mod model;
mod process;
#[path = "../s3/proxy.rs"]
#[allow(dead_code)]
mod proxy;
mod random;
mod round;
#[path = "../faults/trap.rs"]
mod trap;

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;

#[cfg(feature = "delta")]
use crate::jobs::Format;
use crate::jobs::Table;
use crate::model::Rows;

/// How many runs ended in each way.
type Tally = BTreeMap<&'static str, u64>;

fn seeds() -> Range<u64> {
    let text = std::env::var("HISTORIES").unwrap_or_else(|_| "0..60".to_owned());
    let (first, end) = text.split_once("..").expect("HISTORIES is a range");
    first.parse().unwrap()..end.parse().unwrap()
}

/// The S3 server's address. These tests talk to loopback only.
fn server() -> String {
    let url = std::env::var("AWS_ENDPOINT").expect("`cluster/test-cluster env` should be set");
    format!("127.0.0.1:{}", url.strip_prefix("http://127.0.0.1:").unwrap())
}

fn check_history(seed: u64, adjust: fn(&mut Table), tally: &mut Tally) -> Result<(), String> {
    let mut rng = Rng::with_seed(seed);
    let folder = tempfile::tempdir().unwrap();
    let mut table = random::table(&mut rng, folder.path());
    adjust(&mut table);
    let mut rows = Rows::new();
    for number in 0..rng.u32(3..7) * if table.layout().has_log { 2 } else { 1 } {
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
    check_histories(1, |_| ());
}

#[cfg(feature = "delta")]
#[test]
fn so_is_a_delta_table() {
    check_histories(2, |table| table.format = Format::Delta);
}

#[cfg(all(feature = "delta", feature = "s3"))]
#[test]
fn so_is_a_delta_table_on_s3() {
    check_histories(6, |table| {
        let bucket =
            std::env::var("FLUME_TEST_BUCKET").expect("`cluster/test-cluster env` should be set");
        (table.format, table.parent) =
            (Format::Delta, format!("s3://{bucket}/{:x}", fastrand::u64(..)).into());
    });
}

/// Tries one seed in `step`.
fn check_histories(step: usize, adjust: fn(&mut Table)) {
    if process::serve_parent() {
        return;
    }
    let mut tally = Tally::new();
    let seeds = seeds().step_by(step);
    let faults = Vec::from_iter(
        seeds.clone().filter_map(|seed| check_history(seed, adjust, &mut tally).err()),
    );
    println!("{} histories, {} wrong; {tally:?}", seeds.count(), faults.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    for ending in ["committed", "read", "refused", "conflict", "failed", "killed"] {
        assert!(tally.contains_key(ending), "no run ended as {ending}; try more seeds");
    }
}
