//! A record comes back as it was, or the job fails and names its type.

use std::fmt::Debug;

use flume_runtime::{Options, Result, agg, pipeline};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

fn from_cents<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    f64::deserialize(input).map(|cents| cents / 100.0)
}

fn to_cents<S: Serializer>(price: &f64, output: S) -> Result<S::Ok, S::Error> {
    output.serialize_f64(price * 100.0)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Divided {
    #[serde(deserialize_with = "from_cents")]
    price: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Multiplied {
    #[serde(serialize_with = "to_cents")]
    price: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Paired {
    #[serde(deserialize_with = "from_cents", serialize_with = "to_cents")]
    price: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Renamed {
    #[serde(rename(deserialize = "Note"))]
    note: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Computed {
    #[serde(skip_deserializing)]
    total: u64,
}

const ROWS: u64 = 5_000;
/// The only row whose values are not defaults.
const RARE: u64 = 4_321;

fn price(n: u64) -> f64 {
    if n == RARE { 12.5 } else { 0.0 }
}

fn note(n: u64) -> Option<String> {
    (n == RARE).then(|| "rare".to_owned())
}

fn assert_refused<T: Debug>(outcome: Result<T>, name: &str) {
    let message = outcome.unwrap_err().to_string();
    let parts = [name, "does not round-trip", "`map` it to a plain struct"];
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn one_changed_record_among_many_fails_a_sort() {
    let job = pipeline! {
        from_iter(0..ROWS)
            .map(|n| (n, Divided { price: price(n) }))
            .sort_by_key(|row| row.0)
            .map(|row| row.1.price)
            .sum()
    };
    assert_refused(job.run(), "Divided");
}

#[test]
fn one_changed_record_among_many_fails_a_group_or_a_join() {
    let grouped = pipeline! {
        from_iter(0..ROWS)
            .map(|n| (n % 7, Renamed { note: note(n) }))
            .group_by_key()
            .flat_map(|(_, rows)| rows.filter_map(|row| row.note))
            .len()
    };
    assert_refused(grouped.run(), "Renamed");
    let joined = pipeline! {
        let left = from_iter(0..ROWS).map(|n| (n, Multiplied { price: price(n) }));
        let right = from_iter(0..ROWS).map(|n| (n, Multiplied { price: price(n) }));
        left.join(right).map(|(_, (left, right))| left.price + right.price).sum()
    };
    assert_refused(joined.run(), "Multiplied");
}

#[test]
fn one_changed_record_among_many_fails_a_store() {
    let job = pipeline! {
        let rows = from_iter(0..ROWS).map(|n| Computed { total: u64::from(n == RARE) });
        let count = rows.len();
        rows.map(|row| row.total * count).sum()
    };
    assert_refused(job.run(), "Computed");
}

#[test]
fn a_changed_accumulator_fails_its_shuffle() {
    let add = |a: Divided, b: f64| Divided { price: a.price + b };
    let job = pipeline! {
        from_iter(0..ROWS)
            .map(|n| (n, price(n)))
            .group_by_key()
            .aggregate_values(agg::fold(Divided { price: 0.0 }, add, |a, b| add(a, b.price)))
            .map(|(_, total)| total.price)
            .sum()
    };
    assert_refused(job.run(), "Divided");
}

#[test]
fn functions_that_undo_each_other_cross() {
    let job = pipeline! {
        from_iter(0..ROWS)
            .map(|n| (n, Paired { price: price(n) }))
            .sort_by_key(|row| row.0)
            .map(|row| row.1.price)
            .sum()
    };
    assert_eq!(job.run().unwrap(), 12.5);
}

#[test]
fn checkpoints_do_not_change_what_is_collected() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("numbers.txt");
    std::fs::write(&input, (0..ROWS).map(|n| format!("{n}\n")).collect::<String>()).unwrap();
    let saving = Options::new().checkpoint_dir(folder.path().join("checkpoints"));
    let expected: Vec<_> = (0..ROWS).map(|n| (price(n), note(n))).collect();
    for options in [&Options::new(), &saving, &saving] {
        let job = pipeline! {
            read_lines(&input)
                .map(|line| line.parse::<u64>().unwrap())
                .map(|n| (Divided { price: price(n) }, Renamed { note: note(n) }))
                .collect()
        };
        let rows = job.run_with(options).unwrap().value;
        let values: Vec<_> = rows.into_iter().map(|row| (row.0.price, row.1.note)).collect();
        assert_eq!(values, expected);
    }
}
