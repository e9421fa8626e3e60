//! Resuming from `FLUME_CHECKPOINT_DIR`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use flume_runtime::{Options, Outcome, Report, pipeline};

use crate::{Folder, assert_mentions, parent_folder, word_count};

impl Folder {
    fn options(&self) -> Options {
        Options::new().threads(2).checkpoint_dir(self.path("saved"))
    }

    fn count_words(&self, min_len: usize) -> Outcome<u64> {
        let (input, output) = (self.path("in.txt"), self.path("out.csv"));
        word_count(&input, &output, min_len).run_with(&self.options()).unwrap()
    }

    fn checkpoints(&self) -> Vec<PathBuf> {
        let list =
            |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        list(self.path("saved")).flat_map(list).filter(|path| !path.ends_with("lock")).collect()
    }
}

fn runs(report: &Report) -> Vec<u64> {
    report.stages.iter().map(|stage| stage.runs).collect()
}

pipeline! {
    /// Halves the numbers `rounds` times, counting them again each time.
    fn halve(input: &Path, rounds: u32) -> (u64, u64) {
        let mut counts = read_lines(input).try_map(|line| line.parse::<u64>()).count();
        let mut total = 0;
        for _ in 0..rounds {
            counts = counts.map(|(number, count)| (number / 2, count)).reduce_by_key(|a, b| a + b);
            let distinct = counts.len();
            total += distinct;
        }
        let sum = counts.map(|(number, count)| number * count).sum();
        (total, sum)
    }
}

fn write_numbers(folder: &Folder, count: u64) -> PathBuf {
    let numbers: String = (0..count).map(|n| format!("{n}\n")).collect();
    fs::write(folder.path("numbers.txt"), numbers).unwrap();
    folder.path("numbers.txt")
}

#[test]
fn a_rerun_skips_what_finished_and_writes_its_outputs_again() {
    let folder = Folder::new();
    assert_eq!(runs(&folder.count_words(2).report), [1, 1]);
    fs::remove_file(folder.path("out.csv")).unwrap();
    let again = folder.count_words(2);
    assert_eq!((again.value, runs(&again.report)), (3, vec![0, 1]));
    assert_eq!(again.report.stages[0].skipped, 1);
    assert_mentions(folder.read("out.csv"), &["to,2\n", "be,2\n", "or,1\n"]);
}

#[test]
fn a_failed_run_resumes_with_other_threads_and_memory() {
    static PARSED: AtomicU64 = AtomicU64::new(0);
    static IS_BROKEN: AtomicBool = AtomicBool::new(true);
    pipeline! {
        fn job(input: &Path) -> u64 {
            let numbers = read_lines(input)
                .inspect(|_| _ = PARSED.fetch_add(1, Relaxed))
                .try_map(|line| line.parse::<u64>());
            let left = numbers.count();
            let right = left.map(|(n, _)| (n + 1, n)).filter(|_| !IS_BROKEN.load(Relaxed) || panic!());
            left.join(right).len()
        }
    }
    let folder = Folder::new();
    let input = write_numbers(&folder, 5000);
    job(&input).run_with(&folder.options().memory("100KB")).unwrap_err();
    IS_BROKEN.store(false, Relaxed);
    assert_eq!(job(&input).run_with(&folder.options().threads(3)).unwrap().value, 4999);
    assert_eq!(PARSED.load(Relaxed), 5000);
}

#[test]
fn a_changed_parameter_or_input_is_recomputed_and_named() {
    let folder = Folder::new();
    folder.count_words(2);
    let changed = folder.count_words(1);
    assert_eq!(changed.value, 5);
    assert_mentions(changed.report, &["`min_len` changed"]);
    fs::write(folder.path("in.txt"), "new words").unwrap();
    let changed = folder.count_words(1);
    assert_eq!(changed.value, 2);
    assert_mentions(changed.report, &["the input changed"]);
    assert_eq!(folder.checkpoints().len(), 1);
}

#[test]
fn a_captured_map_is_compared_by_its_entries() {
    pipeline! {
        fn score(input: &Path, points: HashMap<usize, u64>) -> u64 {
            read_lines(input).map(|line| points[&line.len()]).sum()
        }
    }
    let folder = Folder::new();
    for (each, expected_runs) in [(1, 1), (1, 0), (2, 1)] {
        let points = (0..100).map(|length| (length, each)).collect();
        let outcome = score(&folder.path("in.txt"), points).run_with(&folder.options()).unwrap();
        assert_eq!((outcome.value, runs(&outcome.report)), (3 * each, vec![expected_runs]));
    }
}

#[test]
fn what_cannot_be_compared_is_recomputed() {
    struct Prefix(String);
    pipeline! {
        fn starting_with(input: &Path, prefix_file: &Path) -> u64 {
            let prefix = Prefix(fs::read_to_string(prefix_file)?);
            read_lines(input).filter(|line| line.starts_with(&prefix.0)).len()
        }

        fn streamed(count: u64) -> u64 { from_iter(0..count).distinct().len() }
    }
    let folder = Folder::new();
    let (input, prefix_file) = (folder.path("in.txt"), folder.path("prefix"));
    for (prefix, expected) in [("", 3), ("to", 1)] {
        fs::write(&prefix_file, prefix).unwrap();
        let outcome = starting_with(&input, &prefix_file).run_with(&folder.options()).unwrap();
        assert_eq!(outcome.value, expected);
        assert_mentions(outcome.report, &["`prefix` does not serialize"]);

        let job = pipeline! { read_lines(&input).filter(|line| line.starts_with(prefix)).len() };
        assert_eq!(job.run_with(&folder.options()).unwrap().value, expected);
        assert_eq!(streamed(expected).run_with(&folder.options()).unwrap().value, expected);
    }
}

#[test]
fn instances_of_a_generic_job_share_nothing() {
    pipeline! {
        fn parsable<T: std::str::FromStr>(input: &Path) -> u64 {
            read_lines(input).filter(|line| line.parse::<T>().is_ok()).len()
        }
    }
    let folder = Folder::new();
    let input = write_numbers(&folder, 300);
    assert_eq!(parsable::<u8>(&input).run_with(&folder.options()).unwrap().value, 256);
    assert_eq!(parsable::<u16>(&input).run_with(&folder.options()).unwrap().value, 300);
}

#[test]
fn a_loop_resumes_at_its_first_new_round_and_keeps_only_one_run() {
    let folder = Folder::new();
    let input = write_numbers(&folder, 64);
    let run = |rounds| {
        let outcome = halve(&input, rounds).run_with(&folder.options()).unwrap();
        assert_eq!(outcome.value, halve(&input, rounds).run().unwrap());
        runs(&outcome.report).into_iter().max().unwrap()
    };
    assert_eq!(run(3), 3);
    let files_of_three_rounds = folder.checkpoints().len();
    assert_eq!(run(3), 0);
    assert_eq!(run(5), 2);
    run(3);
    assert_eq!(folder.checkpoints().len(), files_of_three_rounds);
}

#[test]
fn damage_anywhere_is_recomputed_and_other_files_are_left_alone() {
    let folder = Folder::new();
    folder.count_words(2);
    let path = folder.checkpoints().remove(0);
    let strangers = [path.with_file_name("notes.txt"), folder.path("saved/notes.txt")];
    strangers.iter().for_each(|stranger| fs::write(stranger, "mine").unwrap());
    let good = fs::read(&path).unwrap();
    let flip = |at: usize| [&good[..at], &[good[at] ^ 1], &good[at + 1..]].concat();
    let flipped = (0..good.len()).step_by(5).map(flip);
    let cut = (0..good.len()).step_by(37).map(|length| good[..length].to_vec());
    for bytes in flipped.chain(cut).chain([[&good[..], b"more"].concat()]) {
        fs::write(&path, bytes).unwrap();
        let outcome = folder.count_words(2);
        assert_eq!((outcome.value, runs(&outcome.report)), (3, vec![1, 1]));
    }
    fs::write(&path, "\"flume checkpoint 99.1\"\n").unwrap();
    assert_mentions(folder.count_words(2).report, &["in another format"]);
    assert_eq!(runs(&folder.count_words(2).report), [0, 1]);
    assert!(strangers.iter().all(|stranger| fs::read(stranger).unwrap() == b"mine"));
}

#[test]
fn a_folder_that_another_run_holds_is_not_used() {
    let folder = Folder::new();
    folder.count_words(2);
    let lock = fs::File::open(folder.checkpoints()[0].with_file_name("lock")).unwrap();
    lock.lock().unwrap();
    let outcome = folder.count_words(2);
    assert_eq!((outcome.value, runs(&outcome.report)), (3, vec![1, 1]));
    assert_mentions(outcome.report, &["another run is using"]);
}

#[test]
fn a_job_that_is_killed_again_and_again_ends_with_the_right_result() {
    const ROUNDS: u32 = 8;
    if let Some(folder) = parent_folder() {
        fs::write(
            folder.join("result"),
            format!("{:?}", halve(&folder.join("numbers.txt"), ROUNDS).run()),
        )
        .unwrap();
        return;
    }
    let folder = Folder::new();
    let expected = format!("{:?}", halve(&write_numbers(&folder, 30_000), ROUNDS).run());
    let mut command = folder
        .child("checkpoints::a_job_that_is_killed_again_and_again_ends_with_the_right_result");
    command.env("FLUME_CHECKPOINT_DIR", folder.path("saved")).stdout(Stdio::null());
    fs::create_dir(folder.path("saved")).unwrap();
    for files in [1, 2, 4, 7] {
        let mut child = command.spawn().unwrap();
        while folder.checkpoints().len() < files && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
    }
    assert!(command.status().unwrap().success());
    assert_eq!(folder.read("result"), expected);
    assert!(
        folder.checkpoints().iter().all(|path| path.extension().unwrap() == "flume-checkpoint")
    );
}

#[test]
fn an_output_is_restored_at_another_path() {
    pipeline! {
        fn copy_and_count(input: &Path, output: &Path) -> u64 {
            let lines = read_lines(input);
            lines.write_lines(output);
            lines.distinct().len()
        }
    }
    let folder = Folder::new();
    for (output, expected_runs) in [("first.txt", [1, 1]), ("second.txt", [0, 0])] {
        let (input, path) = (folder.path("in.txt"), folder.path(output));
        let outcome = copy_and_count(&input, &path).run_with(&folder.options()).unwrap();
        assert_eq!((outcome.value, runs(&outcome.report)), (3, expected_runs.to_vec()));
        assert_eq!(folder.read(output), folder.read("in.txt"));
    }
}

/// Whichever checkpoints a crash leaves, restored and recomputed parts must fit together.
#[test]
fn any_subset_of_the_checkpoints_gives_the_same_result() {
    pipeline! {
        fn multiples(numbers: PCollection<u64>, of: u64) -> PTable<u64, u64> {
            numbers.filter(|n| n % of == 0).map(|n| (n / 7, n)).reduce_by_key(|a, b| a + b)
        }

        fn job(input: &Path, of: u64) -> Vec<(u64, u64)> {
            let numbers = read_lines(input).try_map(|line| line.parse::<u64>());
            let total = numbers.sum();
            let shares = numbers.map(|n| (n, total / (n + 1)));
            let pairs = flatten([multiples(numbers, of), multiples(numbers, 5)]).join(shares);
            pairs.map(|(key, (sum, share))| (sum + share, key)).sort().collect()
        }
    }
    let folder = Folder::new();
    let input = write_numbers(&folder, 600);
    let (mut seed, mut skipped) = (1_u64, 0);
    for round in 0..40 {
        let of = 2 + round / 10;
        let memory = if round % 3 == 0 { "100KB" } else { "1GB" };
        let outcome = job(&input, of).run_with(&folder.options().memory(memory)).unwrap();
        assert_eq!(outcome.value, job(&input, of).run().unwrap(), "{}", outcome.report);
        skipped += outcome.report.stages.iter().map(|stage| stage.skipped).sum::<u64>();
        let mut files = folder.checkpoints();
        files.sort();
        for path in files {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            if seed >> 63 == 0 {
                fs::remove_file(path).unwrap();
            }
        }
    }
    assert!(skipped > 40, "{skipped}");
}

#[test]
fn an_aggregator_is_compared_by_its_settings() {
    use flume_runtime::agg::{ApproxQuantiles, Top};
    pipeline! {
        fn job(input: &Path, n: usize) -> (Vec<u64>, Vec<f64>) {
            let numbers = read_lines(input).try_map(|line| line.parse::<u64>());
            let groups = numbers.map(|n| (0, n)).group_by_key();
            let top = groups.aggregate_values(Top(n)).flat_map(|(_, top)| top).collect();
            (top, numbers.map(|_| 1.0).aggregate(ApproxQuantiles([0.5])))
        }
    }
    let folder = Folder::new();
    let input = write_numbers(&folder, 5);
    let run = |n| job(&input, n).run_with(&folder.options()).unwrap();
    assert_eq!(run(2).value, (vec![4, 3], vec![1.0]));
    let again = run(2);
    assert_eq!((again.value, again.report.stages[0].runs), ((vec![4, 3], vec![1.0]), 0));
    assert_eq!(run(1).value.0, [4]);
}

#[test]
fn a_value_that_serde_would_change_is_the_same_with_checkpoints() {
    use serde::{Deserialize, Deserializer, Serialize};

    fn from_cents<'de, D: Deserializer<'de>>(cell: D) -> Result<f64, D::Error> {
        Ok(f64::deserialize(cell)? / 100.0)
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Scaled {
        #[serde(deserialize_with = "from_cents")]
        price: f64,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Renamed {
        #[serde(rename(deserialize = "Note"))]
        note: Option<String>,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Skipping {
        #[serde(skip)]
        length: usize,
    }
    pipeline! {
        fn scaled(input: &Path) -> Vec<Scaled> { read_csv::<Scaled>(input).collect() }
        fn renamed(input: &Path) -> Vec<Renamed> { read_csv::<Renamed>(input).collect() }
        fn skipping(input: &Path) -> Vec<Skipping> {
            read_lines(input).map(|line| Skipping { length: line.len() }).collect()
        }
    }
    let folder = Folder::new();
    let (input, options) = (folder.path("in.csv"), folder.options());
    fs::write(&input, "price,Note\n1250,paid\n").unwrap();
    for _first_and_resumed in 0..2 {
        assert_eq!(scaled(&input).run_with(&options).unwrap().value, [Scaled { price: 12.5 }]);
        let note = Some("paid".to_owned());
        assert_eq!(renamed(&input).run_with(&options).unwrap().value, [Renamed { note }]);
        let lengths = [10, 9].map(|length| Skipping { length });
        assert_eq!(skipping(&input).run_with(&options).unwrap().value, lengths);
    }
}

#[test]
fn a_parameter_is_not_taken_for_the_same_by_what_serde_keeps_of_it() {
    use serde::{Deserialize, Serialize};

    #[derive(Serialize)]
    struct Bare {
        #[serde(skip)]
        least: usize,
    }
    /// The skipped field could be padding.
    #[derive(Debug, Serialize)]
    struct Printed(u64, u32, #[serde(skip)] u32);
    #[derive(PartialEq, Serialize, Deserialize)]
    struct Equal(u64, #[serde(skip)] usize);
    #[derive(Serialize, Deserialize)]
    struct Plain(usize, u8);
    pipeline! {
        fn bare(input: &Path, limit: &Bare) -> u64 {
            read_lines(input).filter(|line| line.len() >= limit.least).len()
        }
        fn printed(input: &Path, limit: Printed) -> u64 {
            read_lines(input).filter(|line| line.len() >= limit.2 as usize).len()
        }
        fn equal(input: &Path, limits: &[Equal]) -> u64 {
            read_lines(input).filter(|line| line.len() >= limits[0].1).len()
        }
        fn plain(input: &Path, limits: &[Plain]) -> u64 {
            read_lines(input).filter(|line| line.len() >= limits[0].0).len()
        }
    }
    let folder = Folder::new();
    let (input, options) = (folder.path("in.txt"), folder.options());
    fs::write(&input, "a\nbb\n").unwrap();
    for (least, count) in [(0, 2), (2, 1), (3, 0), (0, 2)] {
        let outcome = bare(&input, &Bare { least }).run_with(&options).unwrap();
        assert_eq!(outcome.value, count);
        assert_mentions(outcome.report, &["serde may lose part of `limit`"]);
        let limit = Printed(0, 0, least as u32);
        assert_eq!(printed(&input, limit).run_with(&options).unwrap().value, count);
        assert_eq!(equal(&input, &[Equal(0, least)]).run_with(&options).unwrap().value, count);
    }
    // What is whole is still reused.
    for is_rerun in [false, true] {
        let whole = equal(&input, &[Equal(1, 0)]).run_with(&options).unwrap().report;
        let plain = plain(&input, &[Plain(1, 0)]).run_with(&options).unwrap().report;
        for report in [whole, plain] {
            assert_eq!(!report.to_string().contains("computed:"), is_rerun, "{report}");
        }
    }
}
