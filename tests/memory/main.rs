//! Every operator that holds records gives the same result whatever the memory budget.

mod borrowed;
mod codec;
mod combine;
mod faults;
mod groups;
mod growth;
mod heap;
mod joins;
mod large_records;
mod sorts;
mod stored;
mod streamed;

use std::fmt::Debug;

use flume_runtime::{Options, Outcome, Report, Result};

const TINY: u64 = 64 << 10;
const AMPLE: u64 = 1 << 30;

fn tiny() -> Options {
    Options::new().memory(TINY).threads(3)
}

fn ample() -> Options {
    Options::new().memory(AMPLE).threads(2)
}

/// Checks the result in memory and spilled, and gives the report of the run that spilled.
#[track_caller]
fn check<T: PartialEq + Debug>(
    expected: &T,
    run: impl Fn(&Options) -> Result<Outcome<T>>,
) -> Report {
    let roomy = run(&ample()).unwrap();
    assert!(roomy.value == *expected, "wrong result in memory");
    assert_eq!(roomy.report.bytes_spilled(), 0);

    let cramped = run(&tiny()).unwrap();
    assert!(cramped.value == *expected, "wrong result when spilled");
    assert!(cramped.report.bytes_spilled() > 0, "nothing spilled");
    cramped.report
}

#[track_caller]
fn assert_decided(report: &Report, words: &str) {
    let decisions: Vec<_> = report.stages.iter().flat_map(|stage| &stage.decisions).collect();
    assert!(decisions.iter().any(|decision| decision.contains(words)), "{decisions:?}");
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort();
    items
}

/// A fixed shuffle of the integers.
fn scramble(n: u64) -> u64 {
    n.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}
