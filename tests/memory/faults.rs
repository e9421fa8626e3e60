//! A type that cannot cross, or a spill that cannot be written, fails the job cleanly.

use std::sync::atomic::{AtomicU64, Ordering};

use flume_runtime::{ErrorKind, pipeline};
use serde::{Deserialize, Serialize, Serializer};

use crate::{ample, tiny};

#[derive(Clone, Serialize, Deserialize)]
struct Lopsided {
    #[serde(rename(serialize = "other"))]
    field: u64,
}

#[derive(Hash, PartialEq, Eq, Serialize, Deserialize)]
struct Forgetful {
    #[serde(skip)]
    id: u64,
}

#[derive(PartialEq, Deserialize)]
struct Refusing(u64);

impl Serialize for Refusing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            5_000 => Err(serde::ser::Error::custom("not this one")),
            n => serializer.serialize_u64(n),
        }
    }
}

pipeline! {
    fn group_lopsided(rows: u64, seen: &AtomicU64) -> u64 {
        from_iter(0..rows)
            .inspect(|_| _ = seen.fetch_add(1, Ordering::Relaxed))
            .map(|field| (field % 2, Lopsided { field }))
            .group_by_key()
            .map(|(_, values)| values.len() as u64)
            .sum()
    }

    fn combine_lopsided(rows: u64, seen: &AtomicU64) -> u64 {
        from_iter(0..rows)
            .inspect(|_| _ = seen.fetch_add(1, Ordering::Relaxed))
            .map(|field| (field % 2, Lopsided { field }))
            .reduce_by_key(|a, _| a)
            .len()
    }

    fn count_forgetful() -> u64 {
        from_iter(1..10).map(|id| Forgetful { id }).count().len()
    }

    fn spread_refusing() -> u64 {
        from_iter(0..10_000).map(Refusing).reshuffle().len()
    }

    fn sort_until(rows: u64, fatal: u64) -> u64 {
        from_iter(0..rows)
            .sort_by(|a, b| if *a == fatal { panic!("no order") } else { a.cmp(b) })
            .map(|n| n % 2)
            .sum()
    }

    fn group_many() -> u64 {
        from_iter(0..50_000_u64).map(|n| (n, n)).group_by_key().map(|(key, _)| key % 2).sum()
    }
}

#[test]
fn a_type_that_does_not_round_trip_fails_at_once_at_any_scale() {
    for rows in [1, 100_000_000] {
        let seen = AtomicU64::new(0);
        let grouped = group_lopsided(rows, &seen).run_with(&ample()).unwrap_err();
        let combined = combine_lopsided(rows, &seen).run_with(&ample()).unwrap_err();
        for message in [grouped.to_string(), combined.to_string()] {
            assert!(message.contains("Lopsided") && message.contains("missing field"), "{message}");
        }
        assert!(seen.into_inner() < 100_000);
    }
}

#[test]
fn a_key_that_loses_part_of_itself_is_named() {
    let message = count_forgetful().run_with(&ample()).unwrap_err().to_string();
    assert!(message.contains("Forgetful") && message.contains("round-trip"), "{message}");
}

#[test]
fn a_record_that_refuses_to_serialize_is_named() {
    let message = spread_refusing().run_with(&tiny()).unwrap_err().to_string();
    assert!(message.contains("Refusing") && message.contains("not this one"), "{message}");
}

#[test]
fn a_comparison_that_panics_fails_the_job() {
    for (rows, fatal) in [(20, 7), (50_000, 31_337)] {
        let error = sort_until(rows, fatal).run_with(&tiny()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert!(error.to_string().contains("sort_by"), "{error}");
    }
}

#[test]
fn spilling_leaves_nothing_in_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = group_many().run_with(&tiny().temp_dir(folder.path())).unwrap();
    assert_eq!(outcome.value, 25_000);
    assert!(outcome.report.bytes_spilled() > 0);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_folder_that_cannot_take_a_spill_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing");
    let message = group_many().run_with(&tiny().temp_dir(&missing)).unwrap_err().to_string();
    assert!(message.contains("FLUME_TEMP_DIR") && message.contains("missing"), "{message}");
}
