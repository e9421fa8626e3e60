//! A combiner finds accumulators by the dictionary codes of its key's columns.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;

use flume_runtime::__private::Choice;
use flume_runtime::{Options, Outcome, pipeline};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::allocations::{KEY_SIZE, allocations_of};

const ROWS: u64 = 6_000;

#[derive(Serialize, Deserialize)]
struct Visit {
    id: u64,
    page: String,
    source: Option<String>,
    hour: u8,
}

/// Each third has the pages in another order, and in the last they are too many for a dictionary.
fn visit(id: u64) -> Visit {
    let page = if id < 4_000 { (id / 2_000 + id * id) % 11 } else { id };
    let source = (!id.is_multiple_of(4)).then(|| ["ad", "", "mail"][id as usize % 3].to_owned());
    Visit { id, page: format!("/{page}"), source, hour: (id / 7 % 5) as u8 }
}

fn in_three_files(make: fn(u64) -> Visit) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    for start in (0..ROWS).step_by(2_000) {
        let path = &folder.path().join(format!("{start}.parquet"));
        pipeline!(from_iter((start..start + 2_000).map(make)).write_parquet(path);).run().unwrap();
    }
    let pattern = folder.path().join("*.parquet");
    (folder, pattern)
}

fn sums<K: Ord>(pair: impl Fn(Visit) -> Option<(K, u64)>) -> Vec<(K, u64)> {
    let mut sums = BTreeMap::new();
    for (key, value) in (0..ROWS).map(visit).filter_map(pair) {
        *sums.entry(key).or_default() += value;
    }
    sums.into_iter().collect()
}

/// Says whether codes were used where they may be. A small budget empties the table again and again.
#[track_caller]
fn is_coded<K: Ord + Debug>(
    expected: &[(K, u64)],
    job: impl Fn(&Options) -> Outcome<Vec<(K, u64)>>,
) -> bool {
    let coding = |is_on| Options::new().threads(2).force(Choice::DictionaryCodes, is_on);
    let settings = [
        Options::new().threads(1),
        coding(false),
        coding(true).memory(64 << 10),
        coding(true).force(Choice::GiveUpCombining, true),
        coding(true).force(Choice::DenseKeys, true).force(Choice::BuildLate, true),
    ];
    let [by_default, when_off, ..] = settings.map(|options| {
        let Outcome { mut value, report, .. } = job(&options);
        value.sort();
        assert_eq!(value, expected);
        let mut decisions = report.stages.iter().flat_map(|stage| &stage.decisions);
        decisions.any(|decision| decision.contains("dictionary codes"))
    });
    assert!(!when_off);
    by_default
}

macro_rules! is_coded {
    ($expected:expr, $($job:tt)*) => {
        is_coded(&sums($expected), |options| pipeline!($($job)*).run_with(options).unwrap())
    };
}

#[test]
fn keys_of_one_column_or_several_with_nulls_get_their_own_sums() {
    let (_folder, files) = &in_three_files(visit);
    assert!(is_coded!(
        |it| Some((it.page, 1)),
        read_parquet::<Visit>(files).map(|it| it.page).count().collect()
    ));
    assert!(is_coded!(
        |it| (it.id % 9 == 0).then_some(((it.source, it.hour), it.id)),
        read_parquet::<Visit>(files)
            .filter(|it| it.id % 9 == 0)
            .map(|it| ((it.source, it.hour), it.id))
            .reduce_by_key(|a, b| a + b)
            .collect()
    ));
    assert!(is_coded!(
        |it| Some((it.hour, it.id)),
        read_parquet::<Visit>(files)
            .key_by(|it| it.hour)
            .map_values(|it| it.id)
            .reduce_by_key(|a, b| a + b)
            .collect()
    ));
}

#[test]
fn a_key_that_something_else_reads_is_still_built() {
    let (_folder, files) = &in_three_files(visit);
    assert!(is_coded!(
        |it| Some((it.page.clone(), it.page.len() as u64)),
        read_parquet::<Visit>(files)
            .key_by(|it| it.page.clone())
            .map_values(|it| it.page.len() as u64)
            .reduce_by_key(|a, b| a + b)
            .collect()
    ));
    assert!(is_coded!(
        |it| it.page.ends_with('1').then_some((it.page, 1)),
        read_parquet::<Visit>(files)
            .filter(|it| it.page.ends_with('1'))
            .map(|it| it.page)
            .count()
            .collect()
    ));
}

#[test]
fn a_key_that_may_be_something_other_than_its_column_is_not_coded() {
    let (_folder, files) = &in_three_files(visit);
    assert!(!is_coded!(
        |it| Some((it.hour + (it.id % 2) as u8, 1)),
        read_parquet::<Visit>(files)
            .map(|mut it| {
                it.hour += (it.id % 2) as u8;
                it.hour
            })
            .count()
            .collect()
    ));
    assert!(!is_coded!(
        |it| Some((if it.id % 2 == 0 { 9 } else { it.hour }, 1)),
        read_parquet::<Visit>(files)
            .map(|it| {
                if it.id % 2 == 0 {
                    return 9;
                }
                it.hour
            })
            .count()
            .collect()
    ));
    assert!(!is_coded!(
        |it| Some((visit(it.id / 2).hour, 1)),
        read_parquet::<Visit>(files)
            .map(|it| {
                let it = visit(it.id / 2);
                it.hour
            })
            .count()
            .collect()
    ));
}

#[test]
fn the_key_of_a_known_code_is_not_built() {
    let long_page = |id: u64| Visit { page: (id % 3).to_string().repeat(KEY_SIZE), ..visit(id) };
    let (_folder, files) = &in_three_files(long_page);
    let made =
        [Options::new(), Options::new().force(Choice::DictionaryCodes, false)].map(|options| {
            let before = allocations_of(KEY_SIZE);
            let job = pipeline!(read_parquet::<Visit>(files).map(|it| it.page).count().len());
            assert_eq!(job.run_with(&options.threads(1)).unwrap().value, 3);
            allocations_of(KEY_SIZE) - before
        });
    assert!(made[0] < ROWS / 20 && made[1] >= ROWS, "{made:?}");
}
