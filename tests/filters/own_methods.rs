//! A method of the user's own that has the name of a standard one is not taken for it.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flume_runtime::__private::Choice;
use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

use crate::table::{ROWS, Record, Tables};
use crate::{filters, options, skipped};

mod on_options {
    use super::*;

    trait Blank {
        fn is_empty(&self) -> bool;
        fn as_str(&self) -> &str;
        fn starts_with(&self, start: &str) -> bool;
    }

    impl Blank for Option<String> {
        fn is_empty(&self) -> bool {
            self.as_str().is_empty()
        }
        fn as_str(&self) -> &str {
            self.as_deref().unwrap_or_default()
        }
        fn starts_with(&self, start: &str) -> bool {
            self.as_ref().is_none_or(|text| text.starts_with(start))
        }
    }

    filters! {
        a_method_that_the_type_lacks, Record, [low, high],
        ReadsAll |row| row.note.is_empty();
        ReadsAll |row| matches!(row.note.as_str(), "" | "red");
        ReadsAll |Record { note, .. }| note.starts_with("g");
        ReadsAll |row| row.note.as_str().len() < 4 && row.id < low.id;
        Skips |row| row.id < high.id && row.note.is_empty();
        Skips |Record { name, .. }| name.is_empty() || name.as_str().starts_with('z');
    }

    #[test]
    fn no_partition_is_lost() {
        #[derive(Deserialize)]
        struct Noted {
            id: u8,
            note: Option<String>,
        }
        let folder = tempfile::tempdir().unwrap();
        for (id, name) in [(1, "note=__HIVE_DEFAULT_PARTITION__"), (2, "note=a")] {
            std::fs::create_dir(folder.path().join(name)).unwrap();
            std::fs::write(folder.path().join(name).join("a.csv"), format!("id\n{id}\n")).unwrap();
        }
        let rows = pipeline! {
            read_csv::<Noted>(folder.path()).filter(|r| r.note.is_empty()).map(|r| r.id).collect()
        };
        assert_eq!(rows.run().unwrap(), [1]);
    }
}

mod ahead_of_a_deref {
    use super::*;

    trait Caseless {
        fn starts_with(&self, start: &str) -> bool;
    }

    impl Caseless for String {
        fn starts_with(&self, start: &str) -> bool {
            self.to_uppercase().as_str().starts_with(start)
        }
    }

    trait Near {
        fn contains(&self, number: &i64) -> bool;
    }

    impl Near for [i64; 2] {
        fn contains(&self, number: &i64) -> bool {
            self.iter().any(|own| own.abs_diff(*number) < 50)
        }
    }

    trait OrNone {
        fn is_some_and(&self, test: impl Fn(i32) -> bool) -> bool;
    }

    impl OrNone for Option<i32> {
        fn is_some_and(&self, test: impl Fn(i32) -> bool) -> bool {
            self.is_none_or(test)
        }
    }

    filters! {
        only_the_calls_that_reach_the_users_method_skip_nothing, Record, [low, high],
        ReadsAll |row| row.name.starts_with("Z");
        ReadsAll |Record { name, .. }| name.starts_with("Z");
        Skips |row| row.name.as_str().starts_with("z");
        ReadsAll |row| [low.id, high.id].contains(&row.id);
        Skips |row| [low.id, high.id, 7].contains(&row.id);
        ReadsAll |Record { maybe, .. }| maybe.is_some_and(|maybe| maybe < 0);
        Skips |row| row.maybe.is_some_and(|maybe| maybe < 0);
    }
}

#[allow(non_upper_case_globals)]
mod shadowed {
    use super::*;

    const None: Option<i32> = Some(0);

    filters! {
        none_is_what_the_user_says, Record, [low, high],
        ReadsAll |row| matches!(row.maybe, None);
        Skips |row| row.maybe == None;
    }
}

#[derive(Default)]
struct Counter(AtomicU64);

impl Counter {
    fn len(&self) -> i64 {
        self.0.fetch_add(1, Relaxed);
        5
    }
}

impl std::ops::Add<i64> for &Counter {
    type Output = i64;

    fn add(self, number: i64) -> i64 {
        self.len() + number
    }
}

#[derive(Serialize, Deserialize)]
struct Key {
    id: i64,
    maybe: Option<i32>,
}

#[test]
fn a_call_with_an_effect_is_made_once_for_every_row() {
    let tables = Tables::new();
    let (path, counter) = (&tables.files[0], &Counter::default());
    macro_rules! keeps_five {
        ($($calls:tt)*) => {
            let job = pipeline! { read_parquet::<Key>(path) $($calls)* .len() };
            assert_eq!(job.run_with(&options()).unwrap().value, 5);
            assert_eq!(counter.0.swap(0, Relaxed), ROWS as u64, stringify!($($calls)*));
        };
    }
    keeps_five!(.filter(|row| row.id < counter.len()));
    keeps_five!(.filter(|row| row.id < counter + 0));
    keeps_five!(.filter(|row| (counter.len(), row.id) > (0, 0) && row.id < 5));
    keeps_five!(.filter(|row| (counter.len(), row.id) > (0, 0)).filter(|row| row.id < 5));
}

#[test]
fn a_joins_key_is_a_field_only_through_standard_methods() {
    trait Next {
        fn as_ref(&self) -> Self;
    }
    impl Next for i64 {
        fn as_ref(&self) -> i64 {
            self + 100
        }
    }
    pipeline! {
        fn own(path: &Path) -> Vec<i64> {
            let rows = read_parquet::<Key>(path).map(|row| (row.id.as_ref(), row.id));
            rows.semi_join(from_iter([107_i64])).values().collect()
        }

        #[allow(clippy::clone_on_copy)]
        fn standard(path: &Path) -> Vec<i64> {
            let rows = read_parquet::<Key>(path).filter(|row| row.maybe.is_some());
            let pairs: PTable<i64, (i64, Option<i64>)> = rows.map(|row| (row.id.clone(), (row.id, None)));
            pairs.semi_join(from_iter([7_i64])).map(|(_, (id, other))| other.unwrap_or(id)).collect()
        }
    }
    let (tables, options) = (Tables::new(), options().threads(1).force(Choice::KeyFilter, true));
    assert_eq!(own(&tables.files[0]).run_with(&options).unwrap().value, [7]);
    let outcome = standard(&tables.files[0]).run_with(&options).unwrap();
    assert_eq!((outcome.value, skipped(&outcome.report).rows), (vec![7], ROWS as u64 - 1));
}
