//! What a log says: its versions, its statistics, its features, and its damage.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use flume_runtime::__private::Choice;
use flume_runtime::{Options, Row, pipeline};
use serde_json::json;

use crate::folder::{Folder, assert_fails};
use crate::*;

fn three_versions(folder: &Folder, name: &str) -> String {
    let table = folder.path(name);
    create(&table, visits(&[(1, 1, "a"), (2, 2, "")])).run().unwrap();
    append(&table, visits(&[(3, 1, "b"), (4, 2, "c")])).run().unwrap();
    append(&table, visits(&[(5, 3, "d")])).run().unwrap();
    table
}

#[test]
fn a_past_version_is_read_by_its_number_or_its_time() {
    let folder = Folder::new();
    let table = three_versions(&folder, "visits");
    for version in 0..3 {
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(3600 * (version + 1));
        File::open(commit_path(&table, version)).unwrap().set_modified(time).unwrap();
    }
    let at = |version: i32| pipeline! { read_delta::<Visit>(&table).version(version).len() }.run();
    let as_of = |time: &str| pipeline! { read_delta::<Visit>(&table).as_of(time).len() }.run();
    assert_eq!([0, 1, 2].map(|version| at(version).unwrap()), [2, 4, 5]);
    assert_fails(at(3), "it has no version 3; the latest is 2");
    assert_fails(at(-1), "below zero");
    let times = ["1970-01-01T01:59:59Z", "1970-01-01T03:00:00+01:00", "2100-01-01 00:00:00Z"];
    assert_eq!(times.map(|time| as_of(time).unwrap()), [2, 4, 5]);
    assert_fails(as_of("1970-01-01T00:30:00Z"), "does not reach back");
    assert_fails(as_of("1970-01-01"), "needs a time with its zone");

    let gone = actions(&table, 2, "add")[0]["path"].as_str().unwrap().to_owned();
    fs::remove_file(format!("{table}/{gone}")).unwrap();
    assert_fails(at(2), "which is gone, perhaps by a vacuum");
}

#[test]
fn a_filter_skips_files_by_their_partitions_and_statistics() {
    let folder = Folder::new();
    let table = three_versions(&folder, "visits");
    macro_rules! check {
        ($visit:ident => $($test:expr, $skipped:literal, $ids:expr;)*) => {$(
            for is_on in [true, false] {
                let job = pipeline! { read_delta::<Visit>(&table).filter(|$visit| $test).map(|it| it.id).sort().collect() };
                let outcome = job.run_with(&Options::new().force(Choice::SkipByFilter, is_on)).unwrap();
                let skipped = outcome.report.operators[0].skipped.files;
                assert_eq!((skipped, &outcome.value[..]), (if is_on { $skipped } else { 0 }, &$ids[..]));
            }
        )*};
    }
    check! { visit =>
        visit.day == 1, 3, [1, 3];
        visit.day != 1 && visit.id > 2, 3, [4, 5];
        visit.page.is_none() || visit.id == 5, 3, [2, 5];
    }
}

#[test]
fn a_damaged_log_is_an_error_that_names_the_damage() {
    let folder = Folder::new();
    type Damage = fn(String) -> Option<String>;
    let damages: [(&str, Damage); 4] = [
        ("00000000000000000001.json is damaged", |text| Some(text[..text.len() - 9].to_owned())),
        ("00000000000000000001.json is damaged", |text| {
            Some(text.replace("\"size\":", "\"size\":[],\"x\":"))
        }),
        ("it is empty", |_| Some(String::new())),
        ("version 1 is missing", |_| None),
    ];
    for (number, (message, damage)) in damages.into_iter().enumerate() {
        let table = three_versions(&folder, &number.to_string());
        let path = commit_path(&table, 1);
        let text = damage(fs::read_to_string(&path).unwrap());
        text.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text)).unwrap();
        assert_fails(all_visits(&table).run(), message);
        assert_fails(upsert(&table, visits(&[(1, 1, "")])).run(), message);
    }
}

#[test]
fn a_file_is_removed_under_any_spelling_of_its_path() {
    let folder = Folder::new();
    let (table, other) = (three_versions(&folder, "visits"), three_versions(&folder, "other one"));
    let mut file = actions(&other, 2, "add").remove(0);
    let path = format!("{other}/{}", file["path"].as_str().unwrap()).replace(' ', "%20");
    file["path"] = path.clone().into();
    commit(&table, &[json!({ "add": file })]);
    assert_eq!(read(&table).len(), 6);
    commit(
        &table,
        &[json!({ "remove": { "path": format!("file://{path}"), "dataChange": true } })],
    );
    assert_eq!(read(&table).len(), 5);
}

#[test]
fn a_feature_that_we_lack_is_named() {
    let folder = Folder::new();
    let mut number = 0;
    let mut table_with = |protocol, change: &dyn Fn(&mut Json, &mut Vec<Json>)| {
        number += 1;
        let table = three_versions(&folder, &number.to_string());
        alter(&table, protocol, change);
        table
    };
    let legacy = |writer: u32| Some(json!({ "minReaderVersion": 1, "minWriterVersion": writer }));
    let set = |key: &'static str, value: &'static str| {
        move |table: &mut Json, _: &mut Vec<Json>| table["configuration"][key] = value.into()
    };
    let row = || visits(&[(1, 1, "z")]);

    assert_fails(
        all_visits(&table_with(features(&["warpDrive"], &[]), &|_, _| ())).run(),
        "warpDrive",
    );
    let variant = json!({"name": "doc", "type": "variant", "nullable": true, "metadata": {}});
    let table =
        table_with(features(&["variantType"], &[]), &|_, fields| fields.push(variant.clone()));
    assert_eq!(read(&table).len(), 5);
    assert_fails(pipeline! { read_delta::<Row>(&table).len() }.run(), "`doc` has the type variant");

    for (table, name) in [
        (table, "`variant` for `doc`"),
        (table_with(features(&[], &["warpDrive"]), &|_, _| ()), "`warpDrive`"),
        (
            table_with(legacy(3), &set("delta.constraints.small", "id < 9")),
            "`checkConstraints` for `small`",
        ),
        (
            table_with(legacy(4), &|_, fields| {
                fields[1]["metadata"] = json!({"delta.generationExpression": "id"})
            }),
            "`generatedColumns` for `day`",
        ),
    ] {
        assert_eq!(read(&table).len(), 5);
        assert_fails(append(&table, row()).run(), name);
    }
    for (key, name) in
        [("delta.appendOnly", "appendOnly"), ("delta.enableChangeDataFeed", "changeDataFeed")]
    {
        let table = table_with(legacy(4), &set(key, "true"));
        assert_fails(upsert(&table, row()).run(), name);
        append(&table, row()).run().unwrap();
    }
    upsert(&table_with(legacy(6), &|_, _| ()), row()).run().unwrap();
}

#[test]
fn a_table_that_keeps_its_own_times_gets_a_later_one() {
    let folder = Folder::new();
    let (model, table, future) =
        (three_versions(&folder, "model"), folder.path("visits"), 99_000_000_000_000_i64);
    let mut metadata = actions(&model, 0, "metaData").remove(0);
    metadata["configuration"]["delta.enableInCommitTimestamps"] = "true".into();
    let protocol = features(&[], &["inCommitTimestamp"]);
    commit(
        &table,
        &[
            json!({"commitInfo": {"inCommitTimestamp": future}}),
            json!({"protocol": protocol}),
            json!({"metaData": metadata}),
        ],
    );
    append(&table, visits(&[(1, 1, "")])).run().unwrap();
    assert_eq!(actions(&table, 1, "commitInfo")[0]["inCommitTimestamp"], future + 1);
}
