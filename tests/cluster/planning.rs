//! What the runner decides from the sizes that it measures, shown by the work that it saves.

use flume_runtime::__private::Choice;
use flume_runtime::{Options, Report, pipeline};

use crate::support::*;

crate::tests![a_hot_key_of_a_join_is_spread_over_tasks, a_small_side_is_broadcast_to_the_large_one];

const ROWS: u64 = 40_000;

pipeline! {
    /// Half of the large side has one key, and the small side lacks every tenth.
    fn skewed(input: &str) -> [u64; 4] {
        let numbers = read_csv::<(String, u64)>(input).values();
        let large = numbers.map(|n| (if n % 2 == 0 { 1 } else { n % 1000 }, n));
        let small = from_iter(0..1000_u64).filter(|key| key % 10 != 3).map(|key| (key, key + 1));
        let inner = small.join(large).map(|(_, (a, b))| a * b).sum();
        let left = large.left_join(small).map(|(_, (a, b))| a + b.unwrap_or(7)).sum();
        let anti = large.anti_join(small.keys()).values().sum();
        let semi = large.semi_join(small.keys()).len();
        [inner, left, anti, semi]
    }

    /// Every row has a match in the first join, and few have one in the second.
    fn star(input: &str, output: &str) -> u64 {
        let large = read_csv::<(String, u64)>(input);
        let named = large.join(from_iter(0..100_u64).map(|n| (format!("key{n}"), n)));
        let picked = named.values().join(from_iter(0..100_u64).map(|n| (n * 3, ())));
        picked.keys().write_lines(output);
        picked.map(|(_, (n, ()))| n).sum()
    }
}

fn decisions(report: &Report) -> impl Iterator<Item = &str> {
    report.stages.iter().flat_map(|stage| &stage.decisions).map(String::as_str)
}

/// The rows of each join's busiest task, over those of its mean task.
fn imbalances(report: &Report) -> Vec<f64> {
    let ratio =
        |text: &str| text.strip_prefix("the busiest task had ")?.split_once('x')?.0.parse().ok();
    decisions(report).filter_map(ratio).collect()
}

fn a_hot_key_of_a_join_is_spread_over_tasks() {
    let folder = tempfile::tempdir().unwrap();
    let input = write_pairs(folder.path(), ROWS);
    let expected = skewed(&input).run_with(&local()).unwrap().value;
    let options = spark().split_size("20KB").spark_args(["--conf", "spark.default.parallelism=8"]);
    assert_eq!(skewed(&input).run_with(&options).unwrap().value, expected);
    let options = options.force(Choice::BroadcastJoin, false);
    let worst = |options: &Options| {
        let outcome = skewed(&input).run_with(options).unwrap();
        assert_eq!(outcome.value, expected);
        imbalances(&outcome.report).into_iter().reduce(f64::max).unwrap()
    };
    let (spread, whole) = (worst(&options), worst(&options.force(Choice::SpreadHotKey, false)));
    assert!(spread <= 2.0 && whole > 2.0, "{spread} and {whole}");
}

fn a_small_side_is_broadcast_to_the_large_one() {
    let folder = tempfile::tempdir().unwrap();
    let input = write_pairs(folder.path(), 5 * ROWS);
    let output = folder.path().join("picked/");
    let run = |options: &Options| {
        let outcome = star(&input, output.to_str().unwrap()).run_with(options).unwrap();
        ((outcome.value, sorted_lines(&output)), outcome.report)
    };
    let unjoined = spark().force(Choice::BroadcastJoin, false);
    let plain = unjoined.clone().force(Choice::KeyFilter, false);
    let [here, joined, filtered, plain] = [local(), spark(), unjoined, plain].each_ref().map(run);
    for (result, report) in [&joined, &filtered, &plain] {
        assert_eq!((result, row_counts(report)), (&here.0, row_counts(&here.1)));
    }
    assert!(decisions(&joined.1).any(|text| text.starts_with("broadcast")), "{}", joined.1);
    let shuffled = [joined, filtered, plain].map(|(_, report)| report.bytes_shuffled());
    assert!(shuffled[0] < shuffled[1] / 50 && shuffled[1] < shuffled[2] * 3 / 4, "{shuffled:?}");
}
