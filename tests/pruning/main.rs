//! `prune_fields`: a field that is left unread never changes a result or hides an error, and it
//! saves the work that it should.

mod allocations;
mod codes;
mod errors;
mod late;
mod named;
mod orders;
mod savings;
mod types;
mod uses;

use std::fmt::Debug;

use flume_runtime::__private::Choice;
use flume_runtime::{Options, Outcome, Report};

fn options(prunes: bool) -> Options {
    Options::new().threads(2).force(Choice::PruneFields, prunes)
}

/// The fields that the job's sources were told of, sorted.
fn unread(report: &Report) -> String {
    let decisions = report.stages.iter().flat_map(|stage| &stage.decisions);
    let lists = decisions.filter_map(|it| Some(it.split_once("may leave unread ")?.1));
    let mut names = Vec::from_iter(lists.flat_map(|list| list.split(", ")));
    names.sort_unstable();
    names.join(" ").replace('`', "")
}

/// Runs `job` with and without pruning, which must give the same rows. Returns the unread fields.
#[track_caller]
fn pruned<T: Debug + Ord>(job: impl Fn(&Options) -> Outcome<Vec<T>>) -> String {
    let [mut narrow, mut whole] = [true, false].map(|prunes| job(&options(prunes)));
    narrow.value.sort();
    whole.value.sort();
    assert!(!whole.value.is_empty());
    assert_eq!((narrow.value, unread(&whole.report)), (whole.value, String::new()));
    unread(&narrow.report)
}

/// Checks a job with [`pruned`], and which fields it leaves unread.
macro_rules! leaves {
    ($unread:expr, $($job:tt)*) => {
        let unread = crate::pruned(|options| flume_runtime::pipeline!($($job)*).run_with(options).unwrap());
        assert_eq!(unread, $unread);
    };
}
use leaves;
