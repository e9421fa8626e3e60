//! A record comes back as it was, or the job fails and names its type.

use std::fmt::Debug;
use std::path::Path;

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Skipping {
    #[serde(skip)]
    price: f64,
}

/// The same, without the `==` that could show what is lost.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Hiding {
    #[serde(skip)]
    price: f64,
}

#[test]
fn a_skipped_field_that_has_a_value_fails_a_shuffle() {
    let total = |price: f64| {
        let job = pipeline! {
            from_iter(0..10).map(|n| (n, Skipping { price })).reshuffle().map(|row| row.1.price).sum()
        };
        job.run()
    };
    assert_eq!(total(0.0).unwrap(), 0.0);
    assert_refused(total(12.5), "Skipping");
}

pipeline! {
    fn collect_all(input: &Path) -> (Vec<Divided>, Vec<Renamed>, Vec<Skipping>, Vec<Hiding>) {
        let numbers = read_lines(input).try_map(|line| line.parse::<u64>());
        (
            numbers.map(|n| Divided { price: price(n) }).collect(),
            numbers.map(|n| Renamed { note: note(n) }).collect(),
            numbers.map(|n| Skipping { price: price(n) }).collect(),
            numbers.map(|n| Hiding { price: price(n) }).collect(),
        )
    }
}

#[test]
fn checkpoints_do_not_change_what_is_collected() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("numbers.txt");
    std::fs::write(&input, (0..ROWS).map(|n| format!("{n}\n")).collect::<String>()).unwrap();
    let saving = Options::new().split_size("4KB").checkpoint_dir(folder.path().join("saved"));
    let expected: Vec<_> = (0..ROWS).map(price).collect();
    for options in [&Options::new(), &saving, &saving] {
        let (divided, renamed, skipping, hiding) =
            collect_all(&input).run_with(options).unwrap().value;
        assert!(divided.iter().map(|row| &row.price).eq(&expected));
        assert!(renamed.into_iter().map(|row| row.note).eq((0..ROWS).map(note)));
        assert!(skipping.iter().map(|row| &row.price).eq(&expected));
        assert!(hiding.iter().map(|row| &row.price).eq(&expected));
    }
}
