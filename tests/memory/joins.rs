//! Every kind of join against nested loops, with either side the smaller.

use std::collections::{BTreeMap, BTreeSet};

use flume_runtime::pipeline;

use crate::{ample, assert_decided, check, scramble, sorted};

type Rows = Vec<(u32, String)>;
type Joined = Vec<(u32, Option<u32>, Option<u32>)>;

fn id(text: String) -> u32 {
    text.trim().parse().unwrap()
}

pipeline! {
    fn every_join(left: &Rows, right: &Rows) -> [Joined; 5] {
        let a = from_iter(left.clone());
        let b = from_iter(right.clone());
        let inner = a.join(b).map(|(key, (a, b))| (key, Some(id(a)), Some(id(b)))).sort().collect();
        let outer = a.left_join(b).map(|(key, (a, b))| (key, Some(id(a)), b.map(id))).sort().collect();
        let full = a.full_join(b).map(|(key, (a, b))| (key, a.map(id), b.map(id))).sort().collect();
        let keys = b.keys();
        let semi = a.semi_join(keys).map(|(key, a)| (key, Some(id(a)), None::<u32>)).sort().collect();
        let anti = a.anti_join(keys).map(|(key, a)| (key, Some(id(a)), None::<u32>)).sort().collect();
        [inner, outer, full, semi, anti]
    }

    fn semi_and_anti(rows: u64) -> (u64, u64) {
        let a = from_iter(0..rows).map(|n| (n % 2, ()));
        let b = from_iter(0..rows).map(|_| 0_u64);
        let kept = a.semi_join(b).len();
        let dropped = a.anti_join(b).len();
        (kept, dropped)
    }

    fn few_match(rows: u64) -> u64 {
        let wanted = from_iter((0..rows).step_by(100)).map(|n| (n, ()));
        wanted.join(from_iter(0..rows).map(|n| (n, 1_u8))).len()
    }

    fn walk(nodes: u64, rounds: u64) -> Vec<u64> {
        let edges = from_iter(0..nodes).map(|n| (n, (n + 7) % nodes));
        let mut at = from_iter(0..100_u64).map(|n| (n, ()));
        for _ in 0..rounds {
            at = edges.join(at).map(|(_, (next, ()))| (next, ()));
        }
        at.keys().sort().collect()
    }
}

fn model(left: &Rows, right: &Rows) -> [Joined; 5] {
    let mut partners = BTreeMap::<u32, Vec<u32>>::new();
    right.iter().for_each(|(key, b)| partners.entry(*key).or_default().push(id(b.clone())));
    let (mut inner, mut semi, mut anti) = (Joined::new(), Joined::new(), Joined::new());
    for (key, a) in left {
        let a = Some(id(a.clone()));
        inner.extend(partners.get(key).into_iter().flatten().map(|b| (*key, a, Some(*b))));
        if partners.contains_key(key) { &mut semi } else { &mut anti }.push((*key, a, None));
    }
    let left_keys: BTreeSet<u32> = left.iter().map(|row| row.0).collect();
    let lone = right.iter().filter(|row| !left_keys.contains(&row.0));
    let outer = [&inner[..], &anti].concat();
    let full =
        lone.map(|(key, b)| (*key, None, Some(id(b.clone())))).chain(outer.clone()).collect();
    [inner, outer, full, semi, anti].map(sorted)
}

fn rows(count: u64, width: usize, key: impl Fn(u64) -> u64) -> Rows {
    (0..count).map(|n| (key(n) as u32, format!("{n:width$}"))).collect()
}

#[test]
fn either_side_may_be_the_smaller_or_empty() {
    let small = rows(2_000, 1, |n| scramble(n) % 9_000);
    let large = rows(6_000, 120, |n| scramble(n + 5) % 4_000);
    for (left, right) in [(&small, &large), (&large, &small), (&large, &vec![]), (&vec![], &large)]
    {
        check(&model(left, right), |options| every_join(left, right).run_with(options));
    }
}

#[test]
fn both_sides_may_be_larger_than_memory() {
    let (left, right) = (rows(5_000, 150, |n| n), rows(5_000, 150, |n| 2 * n));
    let report =
        check(&model(&left, &right), |options| every_join(&left, &right).run_with(options));
    assert_decided(&report, "split partitions");
}

#[test]
fn one_key_may_be_larger_than_memory_on_both_sides() {
    let left = rows(80, 2_000, |n| if n < 60 { 0 } else { n });
    let right = rows(90, 2_000, |n| if n < 70 { 0 } else { n });
    let report =
        check(&model(&left, &right), |options| every_join(&left, &right).run_with(options));
    assert_decided(&report, "in parts");
    check(&(30_000, 30_000), |options| semi_and_anti(60_000).run_with(options));
}

#[test]
fn the_small_side_filters_the_large_one_before_its_shuffle() {
    let outcome = few_match(100_000).run_with(&ample().threads(1)).unwrap();
    assert_eq!(outcome.value, 1_000);
    assert_decided(&outcome.report, "dropped rows");
    assert!(outcome.report.bytes_shuffled() < 100_000, "{}", outcome.report.bytes_shuffled());
}

#[test]
fn a_loop_indexes_its_unchanged_side_once() {
    let expected: Vec<u64> = (35..135).collect();
    check(&expected, |options| walk(20_000, 5).run_with(options));
    assert_decided(&walk(20_000, 5).run_with(&ample()).unwrap().report, "only once");
}
