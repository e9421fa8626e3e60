//! Upserts and deletes.

use std::collections::BTreeMap;

use flume_runtime::__private::Choice;
use flume_runtime::{Options, pipeline};
use serde::{Deserialize, Serialize};

use crate::folder::{Folder, assert_fails};
use crate::*;

#[derive(Clone, Serialize, Deserialize)]
struct Id {
    id: i64,
}

#[test]
fn only_the_files_that_hold_a_key_are_written_again() {
    let folder = Folder::new();
    let table = folder.path("visits");
    create(&table, visits(&[(1, 1, "a"), (9, 1, "b"), (2, 2, "c"), (8, 2, "d"), (20, 3, "e")]))
        .run()
        .unwrap();
    // Its statistics rule this file out, so it is never opened.
    let far = folder.names().into_iter().find(|name| name.contains("day=3")).unwrap();
    let far = (folder.path(&far), folder.path("aside"));
    std::fs::rename(&far.0, &far.1).unwrap();
    upsert(&table, visits(&[(8, 4, "moved"), (5, 4, "new")])).run().unwrap();
    std::fs::rename(&far.1, &far.0).unwrap();

    let expected =
        [(1, 1, "a"), (2, 2, "c"), (5, 4, "new"), (8, 4, "moved"), (9, 1, "b"), (20, 3, "e")];
    assert_eq!(read(&table), visits(&expected));
    let removed = actions(&table, 1, "remove");
    assert!(matches!(&removed[..], [only] if only["partitionValues"]["day"] == "2"));

    pipeline! { from_iter([3, 4]).write_delta(&table).delete_by(["id"]); }.run().unwrap();
    upsert(&table, Vec::new()).run().unwrap();
    assert_eq!(commits(&table), 2);
}

#[test]
fn a_key_is_a_value_a_tuple_or_a_struct_and_may_be_null() {
    let folder = Folder::new();
    let table = folder.path("visits");
    let rows =
        [(1, 1, "a"), (2, 1, "b"), (3, 2, "b"), (4, 2, ""), (5, 3, "c"), (6, 3, "c"), (7, 4, "d")];
    create(&table, visits(&rows)).run().unwrap();
    let ids = || Vec::from_iter(read(&table).iter().map(|visit| visit.id));
    pipeline! { from_iter([(2_u8, "b"), (2, "b"), (1, "c")]).write_delta(&table).delete_by(["day", "page"]); }.run().unwrap();
    assert_eq!(ids(), [1, 2, 4, 5, 6, 7]);
    pipeline! { from_iter([None, Some("c")]).write_delta(&table).delete_by(["page"]); }
        .run()
        .unwrap();
    assert_eq!(ids(), [1, 2, 7]);
    pipeline! { from_iter([Id { id: 7 }]).write_delta(&table).delete_by(["id"]); }.run().unwrap();
    pipeline! { read_delta::<Visit>(&table).filter(|it| it.id == 1).write_delta(&table).delete_by(["page"]); }.run().unwrap();
    assert_eq!(ids(), [2]);

    let by = |key: &str| {
        pipeline! { from_iter([Id { id: 2 }]).write_delta(&table).delete_by([key]); }.run()
    };
    assert_fails(by("page"), "the records lack `page` of the key");
    assert_fails(by("ID"), "there is no column `ID`");
    assert_fails(
        pipeline! { from_iter(["x"]).write_delta(&table).delete_by(["id"]); }.run(),
        "does not fit",
    );
    let narrow = pipeline! { from_iter([(2, 1)]).write_delta(&table).header(["id", "day"]).upsert_by(["id"]); };
    assert_fails(narrow.run(), "have a column `page`, and the new rows lack it");
    let both = pipeline! { from_iter(visits(&[])).write_delta(&table).append().upsert_by(["id"]); };
    assert_fails(both.run(), "choose one");
    assert_eq!(ids(), [2]);
}

#[test]
fn an_upsert_that_is_overtaken_also_replaces_the_rows_of_the_other() {
    let folder = Folder::new();
    let table = folder.path("visits");
    let other = || append(&table, visits(&[(1, 7, "theirs"), (2, 7, "theirs")])).run().unwrap();
    let job = pipeline! {
        let rows = from_iter(visits(&[(1, 1, "ours")]));
        rows.write_delta(&table).upsert_by(["id"]);
        Some(rows.len()).inspect(|_| other());
    };
    job.run().unwrap();
    assert_eq!(read(&table), visits(&[(1, 1, "ours"), (2, 7, "theirs")]));
}

/// Keys are held whole, forced into buckets, and too many for the budget.
#[test]
fn random_merges_equal_those_of_a_map() {
    let all =
        [Options::new(), Options::new().force(Choice::Spill, true), Options::new().memory("16MB")];
    for (seed, (options, most)) in all.into_iter().zip([300, 300, 70_000]).enumerate() {
        let (mut rng, folder, mut model) =
            (fastrand::Rng::with_seed(seed as u64), Folder::new(), BTreeMap::new());
        let table = folder.path("visits");
        create(&table, Vec::new()).run().unwrap();
        for round in 0..if most > 1000 { 3 } else { 12 } {
            let mut row = |id| {
                (id, Visit { id, day: rng.u32(..4), page: rng.bool().then(|| format!("{round}")) })
            };
            let rows = BTreeMap::from_iter(
                (0..2 * most).map(&mut row).collect::<Vec<_>>().into_iter().filter(|_| rng.bool()),
            );
            if round % 3 == 2 {
                let job = pipeline! { from_iter(rows.keys().copied()).write_delta(&table).delete_by(["id"]); };
                job.run_with(&options).unwrap();
                model.retain(|id, _| !rows.contains_key(id));
            } else {
                let mut twice = Vec::from_iter(rows.values().cloned());
                upsert(&table, twice.clone()).run_with(&options).unwrap();
                twice.push(twice[0].clone());
                assert_fails(upsert(&table, twice).run_with(&options), "two new rows have id");
                model.extend(rows);
            }
            assert!(read(&table).iter().eq(model.values()), "seed {seed}, round {round}");
        }
    }
}
