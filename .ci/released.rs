//! Today's crates, on the files that the released version leaves behind. `.ci/released` runs this.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
struct Sale {
    id: u32,
    region: String,
    note: Option<String>,
}

fn sales(count: u32) -> BTreeSet<Sale> {
    let sale = |id| Sale {
        id,
        region: ["north", "south/east", "west"][id as usize % 3].to_owned(),
        note: (id % 2 == 0).then(|| format!("a \"note\",\non {id}")),
    };
    (0..count).map(sale).collect()
}

/// The same jobs for either version.
macro_rules! jobs {
    ($module:ident, $runtime:ident) => {
        mod $module {
            use super::*;

            $runtime::pipeline! {
                pub fn write(root: &Path, count: u32) {
                    let rows = from_iter(sales(count));
                    rows.write_csv(root.join("sales.csv.gz"));
                    rows.write_csv(root.join("csv/"));
                    rows.write_jsonl(root.join("jsonl/")).partition_by(|sale| sale.region.clone());
                    rows.write_parquet(root.join("parquet/"))
                        .partition_by(|sale| format!("id={}", sale.id));
                }

                pub fn distinct_lines(input: &Path) -> u64 {
                    read_lines(input).distinct().len()
                }
            }
        }
    };
}

jobs!(old, released);
jobs!(new, flume_runtime);

flume_runtime::pipeline! {
    fn read(root: &Path) -> Vec<Vec<Sale>> {
        let file = read_csv::<Sale>(root.join("sales.csv.gz")).sort().collect();
        let csv = read_csv::<Sale>(root.join("csv")).sort().collect();
        let jsonl = read_jsonl::<Sale>(root.join("jsonl")).sort().collect();
        let parquet = read_parquet::<Sale>(root.join("parquet")).sort().collect();
        vec![file, csv, jsonl, parquet]
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn old_outputs_are_read_and_replaced() {
    let root = tempfile::tempdir().unwrap();
    let expected = |count| vec![Vec::from_iter(sales(count)); 4];
    old::write(root.path(), 9).run().unwrap();
    assert_eq!(read(root.path()).run().unwrap(), expected(9));

    new::write(root.path(), 2).run().unwrap();
    assert_eq!(read(root.path()).run().unwrap(), expected(2));
    assert_eq!(entries(root.path()).len(), 4);
}

#[test]
fn old_checkpoints_are_recognized_and_passed_over() {
    let root = tempfile::tempdir().unwrap();
    let [input, old_folder, new_folder] = ["in.txt", "old", "new"].map(|name| root.path().join(name));
    fs::write(&input, "a\nb\na\n").unwrap();
    let run = || {
        let options = flume_runtime::Options::new().checkpoint_dir(&new_folder);
        let outcome = new::distinct_lines(&input).run_with(&options).unwrap();
        assert_eq!(outcome.value, 2);
        (outcome.report.stages.iter().map(|stage| stage.skipped).sum::<u64>(), outcome.report)
    };
    let options = released::Options::new().checkpoint_dir(&old_folder);
    old::distinct_lines(&input).run_with(&options).unwrap();

    // A job's subfolder is named for its module, so the old one has to take the new one's name.
    run();
    let subfolder = entries(&new_folder).remove(0);
    fs::remove_dir_all(&subfolder).unwrap();
    fs::rename(&entries(&old_folder)[0], subfolder).unwrap();

    let (skipped, report) = run();
    assert!(skipped == 0 && report.to_string().contains("another format"), "{report}");
    assert!(run().0 > 0);
}
