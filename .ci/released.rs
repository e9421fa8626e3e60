//! Today's crates, on the files that each release leaves behind. `.ci/released` runs this.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
struct Sale {
    id: u32,
    region: String,
    note: Option<String>,
}

fn sales(ids: Range<u32>) -> Vec<Sale> {
    let sale = |id| Sale {
        id,
        region: ["north", "south/east", "west"][id as usize % 3].to_owned(),
        note: (id % 2 == 0).then(|| format!("a \"note\",\non {id}")),
    };
    ids.map(sale).collect()
}

/// What every release could do.
macro_rules! output_jobs {
    ($module:ident, $runtime:ident) => {
        mod $module {
            use super::*;

            $runtime::pipeline! {
                pub fn write(root: &Path, ids: Range<u32>) {
                    let rows = from_iter(sales(ids));
                    rows.write_csv(root.join("sales.csv.gz"));
                    rows.write_csv(root.join("csv/"));
                    rows.write_jsonl(root.join("jsonl/")).partition_by(|sale| sale.region.clone());
                    rows.write_parquet(root.join("parquet/"))
                        .partition_by(|sale| format!("region={}", sale.region));
                }

                pub fn distinct_lines(input: &Path) -> u64 {
                    read_lines(input).distinct().len()
                }
            }

            #[allow(dead_code, reason = "today's crates are given their options by the test")]
            pub fn save_checkpoints(input: &Path, folder: &Path) {
                let options = $runtime::Options::new().checkpoint_dir(folder);
                distinct_lines(input).run_with(&options).unwrap();
            }
        }
    };
}

macro_rules! table_jobs {
    ($module:ident, $runtime:ident) => {
        mod $module {
            use super::*;

            $runtime::pipeline! {
                pub fn append(root: &Path, ids: Range<u32>) {
                    let rows = from_iter(sales(ids));
                    rows.write_csv(root.join("csv/")).partition_by_columns(["region"]).append();
                    rows.write_jsonl(root.join("jsonl/")).partition_by_columns(["region"]).append();
                    rows.write_parquet(root.join("parquet/")).partition_by_columns(["region"]).append();
                }

                pub fn replace(root: &Path, ids: Range<u32>) {
                    let (rows, by) = (from_iter(sales(ids)), ["region"]);
                    rows.write_csv(root.join("csv/")).partition_by_columns(by).replace_partitions();
                    rows.write_jsonl(root.join("jsonl/")).partition_by_columns(by).replace_partitions();
                    rows.write_parquet(root.join("parquet/")).partition_by_columns(by).replace_partitions();
                }
            }
        }
    };
}

output_jobs!(outputs_249a974, release_249a974);
output_jobs!(outputs_5e2a944, release_5e2a944);
output_jobs!(outputs, flume_runtime);
table_jobs!(tables_5e2a944, release_5e2a944);
table_jobs!(tables, flume_runtime);

flume_runtime::pipeline! {
    fn read_folders(root: &Path) -> [Vec<Sale>; 3] {
        let csv = read_csv::<Sale>(root.join("csv")).sort().collect();
        let jsonl = read_jsonl::<Sale>(root.join("jsonl")).sort().collect();
        let parquet = read_parquet::<Sale>(root.join("parquet")).sort().collect();
        [csv, jsonl, parquet]
    }

    fn read_file(root: &Path) -> Vec<Sale> {
        read_csv::<Sale>(root.join("sales.csv.gz")).collect()
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[track_caller]
fn assert_folders_hold(root: &Path, rows: &[Sale]) {
    assert_eq!(read_folders(root).run().unwrap(), [rows; 3]);
}

#[test]
fn old_outputs_are_read_and_replaced() {
    let writers: [fn(&Path); 2] = [
        |root| outputs_249a974::write(root, 0..9).run().unwrap(),
        |root| outputs_5e2a944::write(root, 0..9).run().unwrap(),
    ];
    for write_old in writers {
        let root = tempfile::tempdir().unwrap();
        write_old(root.path());
        assert_folders_hold(root.path(), &sales(0..9));
        assert_eq!(read_file(root.path()).run().unwrap(), sales(0..9));

        outputs::write(root.path(), 20..24).run().unwrap();
        assert_folders_hold(root.path(), &sales(20..24));
        assert_eq!(read_file(root.path()).run().unwrap(), sales(20..24));
        assert_eq!(entries(root.path()).len(), 4);
    }
}

#[test]
fn old_tables_are_read_appended_to_and_partly_replaced() {
    let root = tempfile::tempdir().unwrap();
    tables_5e2a944::replace(root.path(), 0..4).run().unwrap();
    tables_5e2a944::append(root.path(), 4..9).run().unwrap();
    assert_folders_hold(root.path(), &sales(0..9));

    tables::append(root.path(), 9..12).run().unwrap();
    assert_folders_hold(root.path(), &sales(0..12));

    tables::replace(root.path(), 13..14).run().unwrap();
    let mut rows = sales(0..14);
    rows.retain(|sale| if sale.region == "south/east" { sale.id == 13 } else { sale.id < 12 });
    assert_folders_hold(root.path(), &rows);
}

#[test]
fn old_checkpoints_are_recognized_and_passed_over() {
    for save_old in [outputs_249a974::save_checkpoints, outputs_5e2a944::save_checkpoints] {
        let root = tempfile::tempdir().unwrap();
        let [input, old, new] = ["in.txt", "old", "new"].map(|name| root.path().join(name));
        fs::write(&input, "a\nb\na\n").unwrap();
        let run = || {
            let options = flume_runtime::Options::new().checkpoint_dir(&new);
            let outcome = outputs::distinct_lines(&input).run_with(&options).unwrap();
            assert_eq!(outcome.value, 2);
            (outcome.report.stages.iter().map(|stage| stage.skipped).sum::<u64>(), outcome.report)
        };
        save_old(&input, &old);

        // A job's subfolder is named for its module, so the old one has to take the new one's name.
        run();
        let subfolder = entries(&new).remove(0);
        fs::remove_dir_all(&subfolder).unwrap();
        fs::rename(&entries(&old)[0], subfolder).unwrap();

        let (skipped, report) = run();
        assert!(skipped == 0 && report.to_string().contains("another format"), "{report}");
        assert!(run().0 > 0);
    }
}
