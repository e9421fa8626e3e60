//! The examples give the local runner's results, from files and from S3.

use std::path::{Path, PathBuf};
use std::process::Command;

use flume_runtime::{Options, Result, pipeline};

use crate::support::*;
use crate::{k_means, pagerank, reconcile, sessions, site_data, tf_idf, word_count};

crate::tests![from_files, from_s3, credentials_reach_workers_and_nothing_else];

/// Runs an example on the data under one path, writing under another, and shows its result.
type Example = fn(&Path, &Path, &Options) -> Result<String>;

const EXAMPLES: [Example; 7] = [
    |data, _, options| {
        let summary = word_count::word_count(&[data.join("notes")], 4).run_with(options)?.value;
        Ok(format!("{:?}", (summary.words, summary.distinct, summary.most_frequent)))
    },
    |data, out, options| {
        let (input, owners, profiles) = (data.join("sites"), out.join("a.csv"), out.join("b.csv"));
        Ok(site_data::site_data(&input, &owners, &profiles).run_with(options)?.value.to_string())
    },
    |data, out, options| {
        let (input, output) = (data.join("notes"), out.join("scores/"));
        Ok(format!("{:?}", tf_idf::tf_idf(&input, &output).run_with(options)?.value))
    },
    |data, out, options| {
        let (input, output) = (data.join("clicks.csv"), out.join("sessions.csv"));
        Ok(format!("{:?}", sessions::sessions(&input, &output, 1800).run_with(options)?.value))
    },
    |data, out, options| {
        let (input, output) = (data.join("links.csv"), out.join("ranks.csv"));
        Ok(format!("{:?}", pagerank::pagerank(&input, &output, 0.05).run_with(options)?.value))
    },
    |data, out, options| {
        let (input, output) = (data.join("points.csv"), out.join("clusters.csv"));
        Ok(format!("{:?}", k_means::k_means(&input, &output, 3).run_with(options)?.value))
    },
    |data, out, options| {
        let (invoices, payments) = (data.join("invoices.csv"), data.join("payments.csv"));
        let output = out.join("differences.csv");
        let summary = reconcile::reconcile(&invoices, &payments, &output).run_with(options)?.value;
        Ok(format!("{:?}", (summary.settled, summary.differences, summary.unreadable)))
    },
];

pipeline! {
    fn lines_under(folder: &Path) -> Vec<String> {
        read_lines(folder).allow_empty().collect()
    }

    /// The command lines of the worker and its executor, and whether the worker has the key.
    fn inspect_worker(secret_length: usize) -> Vec<(String, bool)> {
        from_iter([()]).map(|()| {
            let ids = format!("{},{}", std::process::id(), std::os::unix::process::parent_id());
            let lines = Command::new("ps").args(["-ww", "-o", "args=", "-p", &ids]).output().unwrap();
            (String::from_utf8(lines.stdout).unwrap(), secret().len() == secret_length)
        }).collect()
    }
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is set by `cluster/test-cluster env`"))
}

fn secret() -> String {
    variable("AWS_SECRET_ACCESS_KEY")
}

fn sample_data() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/data")
}

/// The result and the lines written, less the inputs' folder and the last digits of floats.
fn effects(example: Example, data: &Path, out: &Path, options: &Options) -> String {
    let result = example(data, out, options).unwrap();
    let folder = data.to_str().unwrap();
    let lines = lines_under(out).run_with(&local()).unwrap().value;
    let mut lines: Vec<String> = lines.iter().map(|line| line.replace(folder, "")).collect();
    lines.sort();
    // Each part file has a header.
    lines.dedup();
    let text = format!("{result}\n{}\n", lines.join("\n")).replace(folder, "");
    let round = |piece: &str| {
        let (number, rest) = piece.split_at(piece.floor_char_boundary(piece.len() - 1));
        number.parse::<f64>().map_or(piece.to_owned(), |number| format!("{number:.6}{rest}"))
    };
    text.split_inclusive([',', ' ', '(', ')', '\n']).map(round).collect()
}

fn assert_examples_agree(data: &Path, out: &Path) {
    for (number, example) in EXAMPLES.into_iter().enumerate() {
        let folder = tempfile::tempdir().unwrap();
        let expected = effects(example, &sample_data(), folder.path(), &local());
        let options = spark().split_size(64);
        assert_eq!(effects(example, data, &out.join(number.to_string()), &options), expected);
    }
}

fn from_files() {
    assert_examples_agree(&sample_data(), tempfile::tempdir().unwrap().path());
}

fn upload(path: &Path, key: &str) {
    if path.is_dir() {
        return names_in(path).iter().for_each(|n| upload(&path.join(n), &format!("{key}/{n}")));
    }
    let user = format!("{}:{}", variable("AWS_ACCESS_KEY_ID"), secret());
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--fail", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"]);
    curl.args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--user", &user]);
    curl.arg("--upload-file").arg(path).arg(format!("{}/{key}", variable("AWS_ENDPOINT")));
    assert!(curl.status().unwrap().success(), "cannot upload {key}");
}

fn from_s3() {
    let root = format!("{}/cluster-{}", variable("FLUME_TEST_BUCKET"), fastrand::u64(..));
    upload(&sample_data(), &format!("{root}/data"));
    let root = PathBuf::from(format!("s3://{root}"));
    assert_examples_agree(&root.join("data"), &root.join("out"));
}

fn credentials_reach_workers_and_nothing_else() {
    let outcome = inspect_worker(secret().len()).run_with(&spark()).unwrap();
    let (command_lines, has_key) = &outcome.value[0];
    assert!(*has_key && command_lines.contains("ExecutorBackend"), "{command_lines}");
    assert!(!command_lines.contains(&secret()) && !outcome.report.to_json().contains(&secret()));
}
