//! Each run has its own totals, in which every task counts once.

use std::fs;
use std::path::Path;

use flume_runtime::{Counter, Options, pipeline};

use crate::{assert_mentions, numbers};

static ODD: Counter = Counter::new("odd");
static KEYS: Counter = Counter::new("keys");
static ROUNDS: Counter = Counter::new("<rounds>");

pipeline! {
    fn halve(input: &Path, rounds: u64, runs_another: bool) -> u64 {
        let read = read_lines(input).try_map(|line| line.parse::<u64>());
        let mut keys = read.inspect(|n| ODD.add(n % 2)).distinct().map(|n| n / 2).distinct();
        for _ in 0..rounds {
            ROUNDS.add(1);
            keys = keys.inspect(|_| KEYS.add(1)).map(|n| n / 2).distinct();
        }
        let sum = keys.sum();
        sum + if runs_another { run_inside(input) } else { 0 }
    }
}

fn run_inside(input: &Path) -> u64 {
    assert_eq!(totals(input, 5, false, &Options::new()).0[2], 5);
    0
}

/// Also gives how many runs of stages were skipped.
fn totals(input: &Path, rounds: u64, runs_another: bool, options: &Options) -> ([u64; 3], u64) {
    let report = halve(input, rounds, runs_another).run_with(options).unwrap().report;
    let skipped = report.stages.iter().map(|stage| stage.skipped).sum();
    (["odd", "keys", "<rounds>"].map(|name| report.counter(name)), skipped)
}

#[test]
fn runs_beside_and_inside_each_other_keep_their_own_counts() {
    std::thread::scope(|scope| {
        for count in [400, 800, 4000] {
            scope.spawn(move || {
                let folder = tempfile::tempdir().unwrap();
                let options = Options::new().threads(3).split_size(100);
                ODD.add(1000);
                let (found, _) = totals(&numbers(folder.path(), count), 1, true, &options);
                assert_eq!(found, [count / 2, count / 2 + 1, 1]);
            });
        }
    });
    let folder = tempfile::tempdir().unwrap();
    let report = halve(&numbers(folder.path(), 2500), 2, false).run_with(&Options::new());
    let report = report.unwrap().report;
    assert_eq!(report.counter("never"), 0);
    assert_mentions(&report, &["odd       1,250"]);
    assert_mentions(report.to_json(), &[r#""odd": 1250"#]);
    assert_mentions(report.to_html(), &["<td>&lt;rounds&gt;</td><td class='number'>2<"]);
}

#[test]
fn a_resumed_run_has_the_totals_of_a_whole_one() {
    let folder = tempfile::tempdir().unwrap();
    let (input, saved) = (numbers(folder.path(), 100), folder.path().join("saved"));
    let options = Options::new().threads(2).split_size(50).checkpoint_dir(&saved);
    assert_eq!(totals(&input, 1, false, &options), ([50, 51, 1], 0));
    // Each time another checkpoint is missing, so new files are made from restored counts too.
    for missing in 0..8 {
        let (found, skipped) = totals(&input, 2, false, &options);
        assert!(found == [50, 51 + 26, 2] && skipped > 0, "{found:?}, {skipped} skipped");
        let job = fs::read_dir(&saved).unwrap().next().unwrap().unwrap().path();
        let mut files = Vec::from_iter(fs::read_dir(job).unwrap().map(|it| it.unwrap().path()));
        files.sort();
        fs::remove_file(&files[missing % files.len()]).unwrap();
    }
}
