//! Flume and `deltalake` take turns on one table, and Polars reads along.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use flume_runtime::{Row, pipeline};
use serde_json::json;

use crate::columns::{SCALARS, everything, read_everything, upsert_everything};
use crate::folder::{Folder, assert_fails};
use crate::*;

/// `other_tools.py`, which takes a call on each line.
struct Python(Child);

impl Python {
    fn start() -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/delta/other_tools.py");
        Self(
            Command::new("python3")
                .arg(script)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    fn call(&mut self, call: Json) -> Json {
        writeln!(self.0.stdin.as_mut().unwrap(), "{call}").unwrap();
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("{call} failed"))
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

#[test]
fn each_tool_reads_every_version_that_either_wrote() {
    let (folder, mut python) = (Folder::new(), Python::start());
    let layouts = [
        ("ours", None),
        ("theirs", Some(json!({}))),
        ("vectors", Some(json!({"delta.enableDeletionVectors": "true"}))),
    ];
    for (seed, (name, configuration)) in layouts.into_iter().enumerate() {
        let (table, mut rng) = (folder.path(name), fastrand::Rng::with_seed(seed as u64));
        let mut model = visits(&[(0, 0, "first")]);
        match configuration {
            None => create(&table, model.clone()).run().unwrap(),
            Some(configuration) => _ = python.call(json!(["create", table, model, configuration])),
        }
        let mut versions = vec![(0, model.clone())];
        for turn in 0..28 {
            let (ids, day) = (Vec::from_iter((0..40).filter(|_| rng.u32(..4) == 0)), rng.u32(..3));
            let page = |id: i64| (id % 3 > 0).then(|| format!("{turn}é"));
            let new = Vec::from_iter(ids.iter().map(|&id| Visit {
                id,
                day: (day + id as u32) % 3,
                page: page(id),
            }));
            let fresh = Vec::from_iter(new.iter().map(|it| Visit {
                id: it.id + 40 * (turn + 1),
                day,
                ..it.clone()
            }));
            let is_named = |old: &Visit| ids.contains(&old.id);
            let (goes, comes): (&dyn Fn(&Visit) -> bool, _) = match turn % 7 {
                0 => {
                    upsert(&table, new.clone()).run().unwrap();
                    (&is_named, &new[..])
                }
                1 => {
                    python.call(json!(["merge", table, new]));
                    (&is_named, &new)
                }
                2 => {
                    append(&table, fresh.clone()).run().unwrap();
                    (&|_| false, &fresh)
                }
                3 => {
                    python.call(json!(["delete", table, ids]));
                    (&is_named, &[])
                }
                4 => {
                    pipeline! { from_iter(ids.clone()).write_delta(&table).delete_by(["id"]); }
                        .run()
                        .unwrap();
                    (&is_named, &[])
                }
                5 => {
                    python.call(json!(["compact", table]));
                    (&|_| false, &[])
                }
                _ => {
                    pipeline! { from_iter(fresh.clone()).write_delta(&table).replace_where("day", [day]); }.run().unwrap();
                    (&|old| old.day == day, &fresh)
                }
            };
            model.retain(|old| !goes(old));
            model.extend_from_slice(comes);
            model.sort();
            assert_eq!(read(&table), model, "{name}, turn {turn}");
            versions.push((commits(&table) - 1, model.clone()));
        }
        for (version, rows) in versions {
            let found = python.call(json!(["read", table, version]));
            assert_eq!(
                found,
                json!({"deltalake": rows, "polars": rows}),
                "{name}, version {version}"
            );
        }
        python.call(json!(["vacuum", table]));
        assert_eq!(read(&table), model);
    }
}

#[test]
fn every_type_is_found_by_its_statistics_and_survives_their_compaction() {
    let (folder, mut python) = (Folder::new(), Python::start());
    for (name, by) in [("whole", &[][..]), ("parted", &SCALARS)] {
        let table = folder.path(name);
        (0..4).for_each(|id| upsert_everything(&table, id..id + 1, by, &["id"]).run().unwrap());
        assert_eq!(python.call(json!(["misses", table, SCALARS])), json!([]), "{name}");
        python.call(json!(["rewrite", table]));
        upsert_everything(&table, 3..5, by, &SCALARS).run().unwrap();
        assert_eq!(read_everything(&table).run().unwrap(), Vec::from_iter((0..5).map(everything)));
    }
}

/// Spark wrote this one, and its deletion vectors.
#[test]
fn a_merge_keeps_deleted_rows_deleted() {
    let (folder, mut python) = (golden::unpacked(), Python::start());
    let table = folder.path("dv-partitioned-with-checkpoint/delta");
    let ours = || {
        pipeline! { read_delta::<(i32, i32, String)>(&table).map(|row| row.1).sort().collect() }
            .run()
            .unwrap()
    };
    let mut expected = ours();
    expected.retain(|number| number % 3 > 0);
    pipeline! { from_iter((0..99).step_by(3)).write_delta(&table).delete_by(["col1"]); }
        .run()
        .unwrap();
    assert!(
        !actions(&table, commits(&table) - 1, "remove")
            .iter()
            .all(|it| it["deletionVector"].is_null())
    );
    assert_eq!(
        (ours(), python.call(json!(["column", table, "col1"]))),
        (expected.clone(), json!(expected))
    );
}

#[test]
fn arrow_reads_a_null_struct_whose_field_is_not_null() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Inner {
        x: Option<i32>,
        y: Option<Vec<String>>,
    }
    let (folder, mut python) = (Folder::new(), Python::start());
    let table = folder.path("nested");
    python.call(json!(["create_nested", table]));
    pipeline! { from_iter([1]).write_delta(&table).delete_by(["id"]); }.run().unwrap();
    let add = |x: Option<i32>| {
        let rows = [(4, None), (5, Some(Inner { x, y: Some(Vec::new()) }))];
        pipeline! { from_iter(rows).write_delta(&table).header(["id", "s"]).append(); }.run()
    };
    assert_fails(add(None), "no value for `s.x`");
    add(Some(5)).unwrap();
    let expected = json!([
        {"id": 2, "s": null},
        {"id": 3, "s": {"x": 3, "y": ["a", null]}},
        {"id": 4, "s": null},
        {"id": 5, "s": {"x": 5, "y": []}},
    ]);
    assert_eq!(python.call(json!(["through_arrow", table])), expected);
}

#[test]
fn a_duration_does_not_lose_its_unit_unasked() {
    let (folder, mut python) = (Folder::new(), Python::start());
    let (file, table) = (folder.path("waits.parquet"), folder.path("waits"));
    python.call(json!(["write_durations", file]));
    let plain = pipeline! { read_parquet::<Row>(&file).write_delta(&table); };
    assert_fails(plain.run(), "`wait` holds durations");
    pipeline! { read_parquet::<Row>(&file).write_delta(&table).column_type("wait", "bigint"); }
        .run()
        .unwrap();
    assert_eq!(python.call(json!(["column", table, "wait"])), json!([1000]));
}
