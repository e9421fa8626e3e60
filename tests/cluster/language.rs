//! Each part of the language gives the local runner's result. An application is slow to start, so
//! each job covers many.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flume_runtime::agg::{Count, MaxBy, Mean, Sum};
use flume_runtime::{BoxError, Options, Outcome, Result, Sink, Source, pipeline};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::support::*;

crate::tests![
    groups_joins_and_sorts,
    variables_and_values,
    transforms_and_generic_jobs,
    a_long_loop,
    sources_and_sinks,
    workers_spill_within_their_budget,
];

#[derive(Clone, Deserialize, Serialize)]
struct Row<'a> {
    key: &'a str,
    number: u64,
}

/// Equal whatever the case of its letters.
#[derive(Deserialize, Serialize)]
struct Caseless(String);

impl PartialEq for Caseless {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl Eq for Caseless {}

impl Hash for Caseless {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_ascii_lowercase().hash(state);
    }
}

/// Stands for a compiled regular expression: it does not serialize.
struct Pattern(String);

impl Pattern {
    fn new(suffix: &str) -> std::result::Result<Self, &'static str> {
        if suffix.is_empty() { Err("empty") } else { Ok(Self(suffix.to_owned())) }
    }

    fn matches(&self, text: &str) -> bool {
        text.ends_with(&self.0)
    }
}

#[derive(Deserialize, Serialize)]
struct Squares(u64);

impl Source for Squares {
    type Item = u64;
    type Split = Range<u64>;

    fn splits(&self) -> Result<Vec<Range<u64>>, BoxError> {
        Ok((0..self.0).map(|n| n * 10..n * 10 + 10).collect())
    }

    fn read(
        &self,
        split: &Range<u64>,
    ) -> Result<impl Iterator<Item = Result<u64, BoxError>>, BoxError> {
        Ok(split.clone().map(|n| Ok(n * n)))
    }
}

#[derive(Deserialize, Serialize)]
struct Total(PathBuf);

impl Sink for Total {
    type Record<'r> = u64;
    type Batch = u64;
    type Receipt = u64;

    fn begin(&self) -> Result<u64, BoxError> {
        Ok(0)
    }

    fn write(&self, total: &mut u64, number: &u64) -> Result<(), BoxError> {
        *total += number;
        Ok(())
    }

    fn stage(&self, total: u64) -> Result<u64, BoxError> {
        Ok(total)
    }

    fn commit(&self, totals: Vec<u64>) -> Result<(), BoxError> {
        Ok(std::fs::write(&self.0, totals.iter().sum::<u64>().to_string())?)
    }
}

struct Settings {
    suffix: String,
    label: String,
}

pipeline! {
    fn keyed(input: &str, out: &Path) -> (Vec<u64>, Vec<u64>, Vec<u64>, u64) {
        let pairs = read_csv::<Row>(input).map(|row| (row.key, row.number));
        let stats = pairs.map_values(|n| (n, n, ())).group_by_key().aggregate_values((Sum, Mean, Count));
        stats.write_csv(out.join("stats.csv"));
        let wanted = from_iter([("key1", 'a'), ("key2", 'b'), ("absent", 'c')]);
        stats.full_join(wanted).write_jsonl(out.join("full.jsonl"));
        pairs.anti_join(wanted.keys()).join(stats).write_csv(out.join("joined/"));
        let middle = pairs.group_by_key().sort_values().map_values(|mut numbers| numbers.nth(7));
        middle.write_csv(out.join("middle.csv"));
        let numbers = pairs.values();
        let sorted = numbers.sort_by_key(|n| (n % 7, *n));
        let cased = pairs.map(|(key, n)| Caseless(if n % 3 == 0 { key.to_uppercase() } else { key.into() }));
        let firsts = flatten([numbers, numbers]).take(4500).len();
        (sorted.collect(), sorted.take(5).collect(), numbers.sample(0.01, 9).collect(), cased.distinct().len() + firsts)
    }

    fn captured(input: &str, suffix: String, weights: &[u64], salt: &[u8], extra: Option<u64>) -> (u64, Vec<String>, u64) {
        let settings = Settings { suffix, label: "n".to_owned() };
        let label = settings.label;
        let pattern = Pattern::new(&settings.suffix)?;
        let is_wanted = |key: &str| pattern.matches(key);
        let driver = std::process::id();
        let rows = read_csv::<Row>(input);
        let total = rows.map(|row| row.number).sum();
        let sizes = rows.map(|row| row.key).count().collect_map();
        let scale = total / 1000;
        let weigh = |n: u64| n * weights[n as usize % weights.len()] + scale + u64::from(salt[0]);
        let weighed = rows.filter(|row| is_wanted(row.key)).map(|row| {
            if row.number < 20 { println!("what a closure prints is no block"); }
            weigh(row.number) + sizes[row.key] + u64::from(driver)
        });
        let mut chosen = weighed;
        if let Some(extra) = extra {
            chosen = flatten([weighed, from_iter(0..extra)]);
        }
        let texts = from_iter(weights.iter()).map(|weight| format!("{label}{weight} of {total}"));
        let best = rows.map(|row| row.number).aggregate(MaxBy(|n: &u64| (n % scale, *n)));
        let mut floor = 5;
        let above = rows.map(|row| row.number).filter(|n| *n > floor);
        let old_floor = std::mem::replace(&mut floor, 0);
        (chosen.sum() + above.len() + old_floor + floor, texts.collect(), best)
    }

    fn ending_in(keys: PCollection<&str>, suffix: &str) -> PTable<String, u64> {
        let pattern = Pattern::new(suffix)?;
        keys.filter(|key| pattern.matches(key)).count()
    }

    fn histogram(counts: PTable<String, u64>, bucket: impl Fn(u64) -> u64, floor: u64) -> PTable<u64, u64> {
        let limit = Pattern::new("0")?;
        let total = counts.values().sum();
        let spread = counts.filter(|(key, _)| !limit.matches(key)).values().reshuffle();
        spread.map(|n| bucket(n + total).max(floor)).count().map_values(|n| n + total)
    }

    fn twice_bucketed(counts: PTable<String, u64>, bucket: impl Fn(u64) -> u64) -> PTable<u64, u64> {
        let buckets = histogram(counts, bucket, 3).keys().reshuffle();
        buckets.map(|n| bucket(n)).count()
    }

    fn composed<T>(input: &str, items: Vec<T>, suffix: &str) -> (HashMap<u64, u64>, u64)
    where
        T: Serialize + DeserializeOwned + Hash + Eq + Send + Sync + 'static,
    {
        let counts = ending_in(read_csv::<Row>(input).map(|row| row.key), suffix);
        (twice_bucketed(counts, |n| n / 2).collect_map(), from_iter(items).distinct().len())
    }

    fn walk(rounds: u64) -> HashMap<u64, u64> {
        let next = from_iter(0..50_u64).map(|n| (n, n * n % 50));
        let mut counts = from_iter(0..50_u64).map(|n| (n, n));
        for round in 0..rounds {
            counts = counts.join(next).flat_map(|(n, (count, to))| [(to, count % 97), (n, round)]).reduce_by_key(|a, b| a + b);
        }
        counts.collect_map()
    }

    fn files(input: &str, out: &Path) -> u64 {
        let (rows, rejects) = read_csv::<(String, u8)>(input).with_rejects();
        rows.write_jsonl(out.join("by_digit/")).partition_by(|(_, n)| format!("digit={}", n % 10));
        rejects.map(|reject| reject.line).write_lines(out.join("rejected.txt"));
        read_lines(input).write_lines(out.join("copy.txt"));
        read_lines(input).filter(|_| false).write_csv(out.join("empty.csv")).header(["line"]);
        from_iter(Vec::<u8>::new()).count().write_csv(out.join("nothing/"));
        read(Squares(5)).write(Total(out.with_extension("total")));
        read_files(input).map(|(_, bytes)| bytes.len() as u64).sum()
    }

    fn bulky(rows: u64) -> (u64, Vec<usize>) {
        let texts = from_iter(0..100_u64).flat_map(|n| (0..rows / 100).map(move |m| format!("{:040}", m * 100 + n)));
        let groups = texts.map(|text| ((), text)).group_by_key().map(|(_, texts)| texts.len());
        (texts.distinct().len(), groups.collect())
    }
}

/// Runs `job` on a file of pairs with each runner, and returns the folder that it wrote into.
fn assert_same<T: PartialEq + Debug>(
    job: impl Fn(&str, &Path, &Options) -> Result<Outcome<T>>,
) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let input = write_pairs(folder.path(), 3000);
    let [here, there] = ["local", "spark"].map(|name| folder.path().join(name));
    for out in [&here, &there] {
        std::fs::create_dir(out).unwrap();
    }
    let expected = job(&input, &here, &local()).unwrap();
    let outcome = job(&input, &there, &spark().split_size("4KB")).unwrap();
    assert_eq!(outcome.value, expected.value);
    assert_eq!(sorted_lines(&there), sorted_lines(&here));
    assert_eq!(names_in(&there), names_in(&here));
    folder
}

fn groups_joins_and_sorts() {
    assert_same(|input, out, options| keyed(input, out).run_with(options));
}

fn variables_and_values() {
    assert_same(|input, _, options| {
        captured(input, "7".into(), &[2, 3, 5], b"x", Some(9)).run_with(options)
    });
}

fn transforms_and_generic_jobs() {
    let items = || (0..40).map(|n| BTreeMap::from([(n % 13, n % 2 == 0)])).collect();
    assert_same(|input, _, options| composed(input, items(), "1").run_with(options));
}

/// Long enough for its lineage to be cut.
fn a_long_loop() {
    assert_same(|_, _, options| walk(14).run_with(options));
}

fn sources_and_sinks() {
    let folder = assert_same(|input, out, options| files(input, out).run_with(options));
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(read("spark/copy.txt"), read("pairs.csv"));
    assert_eq!(read("spark.total"), "40425");
}

fn workers_spill_within_their_budget() {
    let outcome = bulky(200_000).run_with(&spark().memory("4MB")).unwrap();
    assert_eq!(outcome.value, (200_000, vec![200_000]));
    assert!(outcome.report.bytes_spilled() > 0);
}
