//! Delta Lake tables on a disk. `tests/histories` has runs that overlap and are killed.

mod columns;
#[path = "../outputs/folder.rs"]
#[allow(dead_code)]
mod folder;
#[cfg(feature = "public-data")]
mod golden;
mod lakehouse;
mod logs;
mod merges;
mod modes;
#[cfg(feature = "public-data")]
mod other_tools;

use std::fs;

use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

#[derive(Clone, Debug, PartialEq, PartialOrd, Eq, Ord, Serialize, Deserialize)]
struct Visit {
    id: i64,
    day: u32,
    page: Option<String>,
}

fn visits(rows: &[(i64, u32, &str)]) -> Vec<Visit> {
    let page = |page: &str| (!page.is_empty()).then(|| page.to_owned());
    rows.iter().map(|&(id, day, name)| Visit { id, day, page: page(name) }).collect()
}

pipeline! {
    fn create(table: &str, rows: Vec<Visit>) {
        from_iter(rows).write_delta(table).partition_by_columns(["day"]);
    }

    fn append(table: &str, rows: Vec<Visit>) {
        from_iter(rows).write_delta(table).append();
    }

    fn upsert(table: &str, rows: Vec<Visit>) {
        from_iter(rows).write_delta(table).upsert_by(["id"]);
    }

    fn all_visits(table: &str) -> Vec<Visit> {
        read_delta::<Visit>(table).sort().collect()
    }
}

fn read(table: &str) -> Vec<Visit> {
    all_visits(table).run().unwrap()
}

fn commit_path(table: &str, version: u64) -> String {
    format!("{table}/_delta_log/{version:020}.json")
}

/// How many commits the table has.
fn commits(table: &str) -> u64 {
    (0..).find(|&version| !fs::exists(commit_path(table, version)).unwrap()).unwrap()
}

/// The actions of one kind in a commit.
fn actions(table: &str, version: u64, kind: &str) -> Vec<Json> {
    let text = fs::read_to_string(commit_path(table, version)).unwrap();
    let lines = text.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    lines.filter_map(|line| line.get(kind).cloned()).collect()
}

/// Adds a commit, as another tool would.
fn commit(table: &str, actions: &[Json]) {
    let lines: String = actions.iter().map(|action| format!("{action}\n")).collect();
    fs::create_dir_all(format!("{table}/_delta_log")).unwrap();
    fs::write(commit_path(table, commits(table)), lines).unwrap();
}

/// Commits the first version's metadata again, once `change` has had it and its schema's fields.
fn alter(table: &str, protocol: Option<Json>, change: impl FnOnce(&mut Json, &mut Vec<Json>)) {
    let mut metadata = actions(table, 0, "metaData").remove(0);
    let mut schema: Json =
        serde_json::from_str(metadata["schemaString"].as_str().unwrap()).unwrap();
    change(&mut metadata, schema["fields"].as_array_mut().unwrap());
    metadata["schemaString"] = schema.to_string().into();
    let protocol = protocol.map(|protocol| serde_json::json!({ "protocol": protocol }));
    commit(
        table,
        &Vec::from_iter(protocol.into_iter().chain([serde_json::json!({ "metaData": metadata })])),
    );
}

/// A protocol with these features for readers and writers, and these for writers alone.
fn features(both: &[&str], writers: &[&str]) -> Option<Json> {
    let all = [both, writers].concat();
    Some(serde_json::json!({
        "minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": both, "writerFeatures": all,
    }))
}
