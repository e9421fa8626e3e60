//! Ordinary Rust habits, which mean in a job what they mean outside one.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use flume_runtime::{ErrorKind, pipeline};

use crate::{Folder, owned};

/// As `anyhow` defines them.
macro_rules! bail {
    ($($message:tt)*) => { return Err(std::io::Error::other(format!($($message)*))) };
}
macro_rules! ensure {
    ($test:expr, $($message:tt)*) => { match $test { true => {}, false => bail!($($message)*) } };
}

struct Digits {
    odd: BTreeSet<u8>,
    all: Vec<u8>,
}

pipeline! {
    fn counts(text: &str) -> BTreeMap<String, u64> {
        from_iter(text.split(' ')).count().collect()
    }

    fn digits() -> (Digits, Option<HashSet<u8>>) {
        let all = from_iter([3, 1, 3, 2]);
        (Digits { odd: all.filter(|n| n % 2 == 1).collect(), all: all.collect() }, Some(all.collect()))
    }

    fn returned() -> u64 {
        return from_iter(0..3).len();
    }

    fn converged(rounds: u8) -> BTreeSet<u8> {
        let mut numbers = match rounds {
            0 => unreachable!(),
            _ => from_iter([4, 5, 9]),
        };
        for _ in 0..rounds {
            numbers = numbers.map(|n| n / 2);
            if numbers.max() < Some(3) {
                return numbers.collect();
            }
        }
        bail!("no convergence");
    }

    fn checked(limit: u32) -> u32 {
        let numbers = from_iter(0..limit);
        ensure!(numbers.len() > 0, "none below {limit}");
        let total = numbers.sum();
        if total > 10 {
            bail!("{total} is too much");
        }
        match total {
            0 => bail!("only zero"),
            _ => numbers.map(|n| n * total).sum(),
        }
    }

    fn lines<P: AsRef<Path>>(one: impl AsRef<Path>, slice: &[P], list: Vec<P>) -> u64 {
        flatten([read_lines(one), read_lines(slice), read_lines(list)]).len()
    }
}

#[test]
fn a_result_is_collected_into_its_declared_type() {
    assert_eq!(Vec::from_iter(counts("b a b").run().unwrap()), owned(&[("a", 1), ("b", 2)]));
    let (Digits { odd, all }, set) = digits().run().unwrap();
    assert_eq!((odd, all, set), ([1, 3].into(), vec![3, 1, 3, 2], Some([1, 2, 3].into())));
}

#[test]
fn a_job_may_end_in_a_jump() {
    assert_eq!(returned().run().unwrap(), 3);
    assert_eq!(converged(2).run().unwrap(), [1, 2].into());
    assert_eq!(converged(1).run().unwrap_err().to_string(), "no convergence");
}

#[test]
fn bail_and_ensure_fail_the_job() {
    assert_eq!(checked(3).run().unwrap(), 9);
    for (limit, message) in [(0, "none below 0"), (1, "only zero"), (6, "15 is too much")] {
        let error = checked(limit).run().unwrap_err();
        assert_eq!((error.kind(), error.to_string().as_str()), (ErrorKind::User, message));
    }
}

#[test]
fn a_source_takes_generic_paths() {
    let folder = Folder::new();
    let path = folder.file("in", "a\n");
    assert_eq!(lines(&path, &[&path, &path], vec![&path]).run().unwrap(), 4);
}

#[test]
fn a_macro_with_its_own_syntax_takes_values() {
    let job = pipeline! {
        let numbers = from_iter([2, 1]);
        serde_json::json!({
            "rows": numbers.len(),
            "pairs": { "all": numbers.map(|n| (n, n)).collect::<Vec<(u8, u8)>>() },
            "other": from_iter(0..4).len() + 1,
        })
    };
    let expected =
        serde_json::json!({ "rows": 2, "pairs": { "all": [[2, 2], [1, 1]] }, "other": 5 });
    assert_eq!(job.run().unwrap(), expected);
}

#[test]
fn a_key_for_distinct_may_borrow_from_its_element() {
    let rows = || owned(&[("a", 1), ("b", 2), ("a", 1)]);
    let job = pipeline! {
        let rows = from_iter(rows());
        (rows.distinct_by_key(|row| &row.0).len(), rows.distinct_by_key(|(name, n)| (name.as_str(), *n)).sort().collect())
    };
    assert_eq!(job.run().unwrap(), (2, owned(&[("a", 1), ("b", 2)])));
}
