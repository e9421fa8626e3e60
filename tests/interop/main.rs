//! Files that pass between Flume and other engines, with DuckDB as the judge.

mod arrow;
#[path = "../outputs/folder.rs"]
#[allow(dead_code)]
mod folder;
mod lakes;
#[path = "../parquet/records.rs"]
mod records;

use std::process::Command;

use flume_runtime::{Options, pipeline};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::records::{Order, order};

/// What a script of this folder prints.
fn python(script: &str, arguments: &[&str]) -> Vec<u8> {
    let script = format!("{}/tests/interop/{script}", env!("CARGO_MANIFEST_DIR"));
    let output = Command::new("python3").arg(script).args(arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn duckdb<T: DeserializeOwned>(statement: &str) -> Vec<T> {
    serde_json::from_slice(&python("duckdb_query.py", &[statement])).unwrap()
}

fn public(name: &str) -> String {
    let root = std::env::var("FLUME_PUBLIC_DATA").expect("FLUME_PUBLIC_DATA should be set");
    format!("{root}/parquet/{name}")
}

pipeline! {
    fn read_values(input: &str) -> Vec<Value> {
        read_parquet::<Value>(input).collect()
    }

    fn write_orders(ids: &str, output: &str) {
        read_lines(ids).map(|id| order(id.parse().unwrap())).write_parquet(output);
    }
}

#[test]
fn the_apache_test_files_read_as_in_duckdb() {
    let paths = std::fs::read_dir(public("")).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.map(|p| p.display().to_string()).filter(|p| p.ends_with(".parquet")).collect();
    assert!(paths.len() >= 12);
    for path in paths {
        assert_eq!(
            read_values(&path).run().unwrap(),
            duckdb::<Value>(&format!("FROM '{path}'")),
            "{path}"
        );
    }
}

#[test]
fn the_delta_encoded_file_reads_as_its_authors_expect() {
    let rows = read_values(&public("delta_encoding_optional_column.parquet")).run().unwrap();
    let mut expected =
        csv::Reader::from_path(public("delta_encoding_optional_column_expect.csv")).unwrap();
    let names = expected.headers().unwrap().clone();
    let expected: Vec<_> = expected.records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), expected.len());
    for (row, cells) in rows.iter().zip(&expected) {
        for (name, cell) in names.iter().zip(cells) {
            match row.get(name.trim()).unwrap() {
                Value::Null => assert_eq!("", cell),
                Value::String(text) => assert_eq!(text, cell),
                number => assert_eq!(number.to_string(), cell),
            }
        }
    }
}

#[test]
fn parquet_passes_through_duckdb_and_back() {
    let folder = Folder::new();
    let ids = folder.write("ids.txt", &(0..5000).map(|id| format!("{id}\n")).collect::<String>());
    let (ours, theirs) = (folder.path("ours.parquet"), folder.path("theirs.parquet"));
    let expected: Vec<_> = (0..5000).map(order).collect();
    write_orders(&ids, &ours).run_with(&Options::new().split_size(4000)).unwrap();

    let with_zone = "strftime(instant, '%Y-%m-%dT%H:%M:%S.%fZ') AS instant";
    assert!(duckdb::<Order>(&format!("SELECT * REPLACE ({with_zone}) FROM '{ours}'")) == expected);
    let types = duckdb::<Value>(&format!(
        "SELECT [typeof(day), typeof(time), typeof(local), typeof(instant), typeof(price)] AS t FROM '{ours}' LIMIT 1"
    ));
    assert_eq!(
        types[0]["t"],
        json!(["DATE", "TIME", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE", "DECIMAL(38,2)"])
    );

    let rows = format!("FROM '{ours}'");
    for options in
        ["COMPRESSION brotli, ROW_GROUP_SIZE 2048", "COMPRESSION lz4, PARQUET_VERSION v2"]
    {
        duckdb::<Value>(&format!("COPY ({rows}) TO '{theirs}' ({options})"));
        assert!(pipeline! { read_parquet::<Order>(&theirs).collect() }.run().unwrap() == expected);
    }
}

#[test]
fn types_that_only_others_write_are_read() {
    let folder = Folder::new();
    let path = folder.path("types.parquet");
    let id = "f81d4fae-7dec-11d0-a765-00a0c91e6bf6";
    duckdb::<Value>(&format!(
        "COPY (SELECT '{id}'::UUID AS id, (-0.05)::DECIMAL(12, 3) AS small, [[1], [], NULL] AS lists,
               '1969-12-31 23:59:59.25'::TIMESTAMP_MS AS moment) TO '{path}'"
    ));
    let row = json!({"id": id, "small": "-0.050", "lists": [[1], [], null], "moment": "1969-12-31T23:59:59.250"});
    assert_eq!(read_values(&path).run().unwrap(), [row]);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Note {
    key: String,
    text: Option<String>,
    ratio: f64,
}

#[test]
fn text_files_folders_and_empty_files_read_back_in_duckdb() {
    let texts = [None, Some(""), Some("a,\"b\"\r\n"), Some(" é "), Some("NULL")];
    let note = |(n, text): (u32, Option<&str>)| Note {
        key: ["../x", "a b", "50%"][n as usize % 3].to_owned(),
        text: text.map(Into::into),
        ratio: f64::from(n) / 3e-20,
    };
    let notes: Vec<_> = (0..12_000).zip(texts.into_iter().cycle()).map(note).collect();
    let folder = Folder::new();
    let root = folder.path("");
    let job = pipeline! {
        let notes = from_iter(notes.clone());
        notes.write_csv(format!("{root}a.csv.gz"));
        notes.write_jsonl(format!("{root}a.jsonl.zst"));
        notes.map(|note| note.text).write_csv(format!("{root}one.csv")).header(["text"]);
        notes.write_parquet(format!("{root}by/")).partition_by(|note| format!("k={}", note.key));
        notes.filter(|_| false).write_parquet(format!("{root}empty.parquet"));
    };
    job.run().unwrap();

    let csv = |name| format!("FROM read_csv('{root}{name}', allow_quoted_nulls = false)");
    assert!(duckdb::<Note>(&csv("a.csv.gz")) == notes);
    assert!(duckdb::<Note>(&format!("FROM read_json('{root}a.jsonl.zst')")) == notes);
    let column: Vec<_> = notes.iter().map(|note| json!({"text": note.text})).collect();
    assert!(duckdb::<Value>(&csv("one.csv")) == column);
    let by_folder =
        format!("SELECT k AS key, text, ratio FROM '{root}by/*/*.parquet' ORDER BY ratio");
    assert!(duckdb::<Note>(&by_folder) == notes);
    assert_eq!(duckdb::<Note>(&format!("FROM '{root}empty.parquet'")), []);
}
