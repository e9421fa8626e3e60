//! Collections whose writers run in different batches.

use std::path::{Path, PathBuf};

use flume_runtime::__private::Choice;
use flume_runtime::{Options, pipeline};

use crate::Folder;

/// Writes the numbers 0 to 9, and 100,000 lines of `n % 20`.
fn small_and_big(folder: &Folder) -> (PathBuf, PathBuf) {
    let write = |name, count, modulus| {
        let lines: String = (0..count).map(|n| format!("{}\n", n % modulus)).collect();
        std::fs::write(folder.path(name), lines).unwrap();
        folder.path(name)
    };
    (write("small", 10, 10), write("big", 100_000, 20))
}

#[test]
fn a_join_waits_for_the_arm_that_sorts() {
    pipeline! {
        fn job(small: &Path, big: &Path, is_sorted: bool) -> u64 {
            let mut keys = read_lines(small).map(|line| (line.to_owned(), ()));
            if is_sorted {
                keys = keys.sort();
            }
            read_lines(big).map(|line| (line, ())).join(keys).len()
        }
    }
    let folder = Folder::new();
    let (small, big) = small_and_big(&folder);
    for is_sorted in [true, false] {
        assert_eq!(job(&small, &big, is_sorted).run().unwrap(), 50_000);
    }
}

#[test]
fn a_join_waits_for_the_keys_that_follow_a_value() {
    pipeline! {
        fn job(small: &Path, big: &Path) -> (u64, u64, u64) {
            let first = read_lines(small).try_map(|line| line.parse::<u64>());
            let count = first.len();
            let keys = flatten([first, first.map(|key| key + count)]);
            let rows = read_lines(big).try_map(|line| line.parse::<u64>()).map(|key| (key, ()));
            let matched = rows.left_join(keys.map(|key| (key, ()))).filter(|row| row.1.1.is_some());
            (rows.semi_join(keys).len(), matched.len(), rows.anti_join(keys).len())
        }
    }
    let folder = Folder::new();
    let (small, big) = small_and_big(&folder);
    assert_eq!(job(&small, &big).run().unwrap(), (100_000, 100_000, 0));
}

#[test]
fn a_resumed_job_counts_each_writers_rows_once_and_sees_a_change_to_the_last() {
    pipeline! {
        fn job(input: &Path, is_sorted: bool, least: &str) -> u64 {
            let mut lines = read_lines(input).map(|line| line.to_owned());
            if is_sorted {
                lines = lines.sort().filter(|line| line.as_str() >= least);
            }
            lines.distinct().len() + lines.len()
        }
    }
    let folder = Folder::new();
    let input = small_and_big(&folder).0;
    let options = Options::new().checkpoint_dir(folder.path("saved"));
    for (is_sorted, least, expected) in [(true, "0", 20), (true, "7", 6), (false, "7", 20)] {
        let run = || job(&input, is_sorted, least).run_with(&options).unwrap();
        assert_eq!(run().value, expected);
        let again = run();
        assert_eq!(again.value, expected);
        assert!(again.report.stages.iter().all(|stage| stage.runs == 0), "{}", again.report);
    }
}

#[test]
fn a_resumed_sort_does_not_mix_rows_that_have_keys_with_rows_that_lack_them() {
    pipeline! {
        fn job(input: &Path, step: u64) -> Vec<u64> {
            let first = read_lines(input).try_map(|line| line.parse::<u64>());
            let count = first.len();
            flatten([first, first.map(|n| n + count * step)]).sort().collect()
        }
    }
    let folder = Folder::new();
    let input = small_and_big(&folder).0;
    for (step, uses_keys) in [(1, false), (2, true), (3, false)] {
        let options = Options::new().checkpoint_dir(folder.path("saved"));
        let run = job(&input, step).run_with(&options.force(Choice::SortByKeyBytes, uses_keys));
        let expected: Vec<_> = (0..10).chain(10 * step..10 * step + 10).collect();
        assert_eq!(run.unwrap().value, expected);
    }
}
