//! The examples give the local runner's results, from S3.

use std::path::{Path, PathBuf};

use flume_runtime::{Options, Result};

use crate::support::*;
use crate::{k_means, pagerank, reconcile, sessions, site_data, tf_idf, word_count};

crate::tests![from_s3];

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

fn sample_data() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/data")
}

/// The result and the lines written, less the inputs' folder and the last digits of floats.
fn effects(example: Example, data: &Path, out: &Path, options: &Options) -> String {
    let result = example(data, out, options).unwrap();
    let folder = data.to_str().unwrap();
    let lines = lines_under(out);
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

fn from_s3() {
    let root = PathBuf::from(new_s3_folder());
    let data = root.join("data");
    upload(&sample_data(), &data);
    for (number, example) in EXAMPLES.into_iter().enumerate() {
        let (folder, out) = (tempfile::tempdir().unwrap(), root.join(number.to_string()));
        let expected = effects(example, &sample_data(), folder.path(), &local());
        assert_eq!(effects(example, &data, &out, &spark().split_size(64)), expected);
    }
}
