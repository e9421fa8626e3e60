//! The golden tables of delta-kernel-rs, which Spark wrote.

use std::fs;
use std::process::Command;

use flume_runtime::{Options, Row, pipeline};
use serde_json::Value as Json;

use crate::folder::Folder;

/// The tables that have no expected rows. Each has no rows, or fails with this in its error.
const OTHERS: &[(&str, Option<&str>)] = &[
    // Their one file is removed under another spelling.
    ("canonicalized-paths-normal-a", None),
    ("canonicalized-paths-normal-b", None),
    ("canonicalized-paths-special-a", None),
    ("canonicalized-paths-special-b", None),
    // Their logs are sound, but name files that never existed.
    ("checkpoint", Some("delta/15, which is gone")),
    ("delete-re-add-same-file-different-transactions", Some("delta/bar, which is gone")),
    ("log-replay-special-characters-b", Some("delta/special p@#h, which is gone")),
    // These have no schema, or are broken on purpose.
    ("data-reader-absolute-paths-escaped-chars", Some("No table metadata")),
    ("deltalog-commit-info", Some("schemaString")),
    ("deltalog-invalid-protocol-version", Some("Invalid protocol")),
    ("deltalog-state-reconstruction-from-checkpoint-missing-metadata", Some("No table metadata")),
    (
        "deltalog-state-reconstruction-from-checkpoint-missing-protocol",
        Some("checkpoint.parquet is damaged"),
    ),
    ("deltalog-state-reconstruction-without-metadata", Some("No table metadata")),
    ("deltalog-state-reconstruction-without-protocol", Some("No protocol")),
    ("no-delta-log-folder", Some("it is no Delta table")),
    ("update-deleted-directory", Some("schemaString")),
    ("versions-not-contiguous", Some("version 1 is missing")),
];

pipeline! {
    fn table_rows(table: &str) -> Vec<Row> {
        read_delta::<Row>(table).collect()
    }

    fn file_rows(files: &str) -> Vec<Row> {
        read_parquet::<Row>(files).collect()
    }
}

/// Spark wrote the expected instants as INT96, which has no zone.
fn sorted(rows: Vec<Row>) -> Vec<String> {
    let text = |row: Row| serde_json::to_value::<Row>(row).as_ref().map(Json::to_string).unwrap();
    let mut rows = Vec::from_iter(rows.into_iter().map(|row| text(row).replace("Z\"", "\"")));
    rows.sort();
    rows
}

/// A folder that has every golden table.
pub fn unpacked() -> Folder {
    let public = std::env::var("FLUME_PUBLIC_DATA").expect("it names the public data");
    let (folder, archive) = (Folder::new(), format!("{public}/delta-golden.tar.gz"));
    let status = Command::new("tar").args(["xzf", &archive, "-C", &folder.path("")]).status();
    assert!(status.unwrap().success());
    folder
}

#[test]
fn each_table_has_its_expected_rows_or_an_error() {
    let folder = unpacked();
    let (mut faults, mut compared) = (Vec::new(), 0);
    for entry in fs::read_dir(folder.path("")).unwrap().flatten().filter(|it| it.path().is_dir()) {
        let name = entry.file_name().into_string().unwrap();
        let options = Options::new().split_size(200);
        let found = table_rows(&folder.path(&format!("{name}/delta")))
            .run_with(&options)
            .map(|it| sorted(it.value));
        let is_right = match (OTHERS.iter().find(|(other, _)| *other == name), &found) {
            (Some((_, None)), Ok(rows)) => rows.is_empty(),
            (Some((_, Some(part))), Err(error)) => error.to_string().contains(part),
            (None, Ok(rows)) => {
                compared += 1;
                let expected = file_rows(&folder.path(&format!("{name}/expected/*.parquet"))).run();
                let mut expected = sorted(expected.unwrap());
                // Its partitions have times with no zone, which we take for UTC. Its writer's was UTC-7.
                if name == "data-reader-partition-values" {
                    expected
                        .iter_mut()
                        .for_each(|row| *row = row.replace("T18:11:11", "T11:11:11"));
                }
                *rows == expected
            }
            _ => false,
        };
        faults.extend((!is_right).then(|| {
            format!("{name}: {:.900}", format!("{:?}", found.map_err(|it| it.to_string())))
        }));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(compared, 68);
}
