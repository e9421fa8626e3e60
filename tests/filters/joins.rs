//! The keys of a join's finished side, by which the source of its other side skips.

use std::path::Path;

use flume_runtime::__private::Choice;
use flume_runtime::{Options, Outcome, pipeline};
use serde::{Deserialize, Serialize};

use crate::table::{ROWS, Tables};
use crate::{Expect, SEEDS, skipped};

#[derive(Clone, Serialize, Deserialize)]
struct Keyed {
    id: i64,
    reversed: i64,
    big: u64,
    maybe: Option<i32>,
}

#[derive(Deserialize)]
struct Id {
    id: i64,
}

/// With one thread, the smaller side is always finished first.
fn in_order() -> Options {
    Options::new().threads(1).force(Choice::KeyFilter, true)
}

/// A test for each job, which is given a file, and a file of ids that it must also read.
macro_rules! joins {
    ($([$path:ident, $keys:ident] $expect:ident $test:ident { $($body:tt)* })*) => {$(
        #[test]
        fn $test() {
            pipeline! {
                fn job($path: &Path, $keys: &Path) -> Vec<i64> { $($body)* }
            }
            differential(Expect::$expect, &|path, keys, options| job(path, keys).run_with(options).unwrap());
        }
    )*};
}

#[track_caller]
fn differential(expect: Expect, job: &impl Fn(&Path, &Path, &Options) -> Outcome<Vec<i64>>) {
    let (tables, mut rows_skipped) = (Tables::new(), 0);
    let keys = tables.folder.path().join("keys.csv");
    for seed in 0..SEEDS {
        let mut random = fastrand::Rng::with_seed(seed);
        let ids = (0..seed * 3).map(|_| format!("{}\n", random.i64(-20..ROWS + 20)));
        std::fs::write(&keys, format!("id\n{}", ids.collect::<String>())).unwrap();
        let mut plain =
            job(&tables.files[0], &keys, &in_order().force(Choice::SkipByFilter, false));
        plain.value.sort_unstable();
        for (file, threads) in tables.files.iter().flat_map(|file| [(file, 1), (file, 3)]) {
            let mut pushed = job(file, &keys, &in_order().threads(threads));
            pushed.value.sort_unstable();
            assert_eq!(pushed.value, plain.value, "{file:?}, seed {seed}");
            // With no keys at all, nothing shows whether they are integers.
            rows_skipped += if seed > 0 { skipped(&pushed.report).rows } else { 0 };
        }
    }
    assert_eq!(if rows_skipped > 0 { Expect::Skips } else { Expect::ReadsAll }, expect);
}

joins! {
    [path, keys] Skips an_inner_join_after_a_filter {
        let other = read_csv::<Id>(keys).map(|key| (key.id, key.id * 1000));
        read_parquet::<Keyed>(path)
            .filter(|row| row.id != row.reversed)
            .map(|row| (row.reversed, row.id))
            .join(other)
            .map(|(_, (id, extra))| id + extra)
            .collect()
    }
    [path, keys] Skips keys_too_far_apart_for_a_bit_each {
        let other = read_csv::<Id>(keys).flat_map(|key| [0, (1_u64 << 63).wrapping_add_signed(key.id - 200)]);
        read_parquet::<Keyed>(path).key_by(|row| row.big).semi_join(other).map(|(_, row)| row.id).collect()
    }
    [path, keys] Skips a_key_that_starts_a_tuple {
        let other = read_csv::<Id>(keys).map(|key| (key.id, ROWS - 1 - key.id));
        read_parquet::<Keyed>(path).map(|row| ((row.id, row.reversed), row.id)).semi_join(other).values().collect()
    }
    [path, keys] Skips the_side_of_an_anti_join_that_only_takes_away {
        let other = read_parquet::<Keyed>(path).map(|row| row.id);
        read_csv::<Id>(keys).map(|key| (key.id, ())).anti_join(other).keys().collect()
    }
    [path, keys] ReadsAll the_side_of_a_left_join_that_is_kept {
        let other = read_csv::<Id>(keys).map(|key| (key.id, 1000_i64));
        read_parquet::<Keyed>(path).map(|row| (row.id, ())).left_join(other).map(|(id, (_, extra))| id + extra.unwrap_or(0)).collect()
    }
    [path, keys] ReadsAll none_is_a_key_like_any_other {
        let other = read_csv::<Id>(keys).flat_map(|key| [None, Some(key.id as i32 / 20)]);
        read_parquet::<Keyed>(path).map(|row| (row.maybe, row.id)).semi_join(other).values().collect()
    }
    [path, keys] ReadsAll a_key_that_is_computed {
        let other = read_csv::<Id>(keys).map(|key| key.id);
        read_parquet::<Keyed>(path).map(|row| (row.id + 1, row.id)).semi_join(other).values().collect()
    }
}

#[test]
fn a_row_with_no_match_still_fails_the_job_if_it_does_not_fit() {
    #[derive(Deserialize)]
    struct Narrow {
        id: i64,
        reversed: u8,
    }
    #[derive(Deserialize)]
    struct Strict {
        id: i64,
        maybe: i32,
    }
    let tables = Tables::new();
    let keys = tables.folder.path().join("keys.csv");
    std::fs::write(&keys, "id\n200\n").unwrap();
    for file in &tables.files {
        let narrow = pipeline! {
            let keys = read_csv::<Id>(&keys).map(|key| key.id);
            read_parquet::<Narrow>(file).map(|row| (row.id, row.reversed)).semi_join(keys).len()
        };
        assert!(narrow.run_with(&in_order()).unwrap_err().to_string().contains("reversed"));
        let strict = pipeline! {
            let keys = read_csv::<Id>(&keys).map(|key| key.id);
            read_parquet::<Strict>(file).map(|row| (row.id, row.maybe)).semi_join(keys).len()
        };
        assert!(strict.run_with(&in_order()).unwrap_err().to_string().contains("maybe"));
    }
}
