//! Checkpoints on S3, here and on Spark.

use std::path::Path;

use flume_runtime::{Counter, Options, pipeline};

use crate::support::*;

crate::tests![a_rerun_reads_only_the_new_file];

static LINES: Counter = Counter::new("lines");

pipeline! {
    fn job(root: &Path) -> (Vec<(u64, u64)>, Vec<u64>) {
        let numbers = read_lines(root.join("in")).inspect(|_| LINES.add(1)).try_map(|it| it.parse::<u64>());
        numbers.map(|n| 2 * n).write_lines(root.join("doubled/"));
        let wanted = from_iter([(1_u64, ()), (2, ())]);
        let sums = numbers.map(|n| (n % 10, n)).join(wanted).map_values(|(n, ())| n).reduce_by_key(|a, b| a + b);
        (sums.sort().collect(), numbers.filter(|n| n % 500 == 0).collect())
    }
}

fn a_rerun_reads_only_the_new_file() {
    for options in [local(), spark()] {
        let root = new_s3_folder();
        let root = Path::new(&root);
        let add = |n: u64| {
            let path = root.join(format!("in/{n}.txt"));
            let write = pipeline! { from_iter(n * 1000..(n + 1) * 1000).write_lines(&path); };
            write.run_with(&local()).unwrap();
        };
        let run = |options: &Options| {
            let outcome = job(root).run_with(options).unwrap();
            let (read, count) =
                (outcome.report.operators[0].rows_out, outcome.report.counter("lines"));
            (read, (outcome.value, count, lines_under(&root.join("doubled"))))
        };
        let options = options.checkpoint_dir(root.join("saved"));
        [0, 1, 3, 4].into_iter().for_each(add);
        assert_eq!(run(&options).0, Some(4000));
        add(2);
        assert_eq!(run(&options), (Some(1000), run(&local()).1));
    }
}
