//! Groups, however large.

use flume_runtime::{Values, pipeline};

use crate::{assert_decided, check, scramble, sorted};

/// Half of the rows have the key 0.
fn skewed(n: u64) -> u64 {
    if n.is_multiple_of(2) { 0 } else { n % 1_000 }
}

/// The first pass is on another thread.
fn two_passes(values: Values<u64>) -> (usize, u64, Option<u64>) {
    let copy = values.clone();
    (values.len(), std::thread::spawn(|| copy.sum()).join().unwrap(), values.max())
}

pipeline! {
    fn summarize(rows: u64) -> Vec<(u64, (usize, u64, Option<u64>))> {
        from_iter(0..rows).map(|n| (skewed(n), n)).group_by_key().map_values(two_passes).sort().collect()
    }

    fn sizes_of_three_sides(rows: u64) -> Vec<(u64, (usize, usize, usize))> {
        let units = from_iter(0..rows).map(|n| (skewed(n), ()));
        let texts = from_iter(0..rows).map(|n| (n % 3, n.to_string()));
        let late = from_iter([(5_000_u64, 'x')]);
        units
            .cogroup(texts, late)
            .map_values(|(a, b, c)| (a.map(|()| 1).sum::<usize>(), b.filter(|text| !text.is_empty()).count(), c.len()))
            .sort()
            .collect()
    }

    fn in_order(rows: u64) -> Vec<(u64, Vec<u64>)> {
        from_iter(0..rows)
            .map(|n| (skewed(n), scramble(n)))
            .group_by_key()
            .sort_values()
            .map_values(|values| values.collect::<Vec<_>>())
            .sort()
            .collect()
    }

    fn fan_out(rows: u64) -> Vec<(u8, u64)> {
        from_iter([rows])
            .flat_map(|rows| 0..rows)
            .map(|n| (7_u8, n))
            .group_by_key()
            .map_values(|values| values.sum::<u64>())
            .collect()
    }
}

fn groups(rows: u64) -> Vec<(u64, Vec<u64>)> {
    let mut groups = std::collections::BTreeMap::<u64, Vec<u64>>::new();
    (0..rows).for_each(|n| groups.entry(skewed(n)).or_default().push(n));
    groups.into_iter().collect()
}

#[test]
fn a_key_larger_than_memory_can_be_read_twice() {
    let summary =
        |(key, rows): (u64, Vec<u64>)| (key, (rows.len(), rows.iter().sum(), rows.last().copied()));
    let expected = groups(60_000).into_iter().map(summary).collect();
    let report = check(&expected, |options| summarize(60_000).run_with(options));
    assert_decided(&report, "streamed a group");
}

#[test]
fn a_cogroup_keeps_its_sides_apart() {
    let sizes =
        |(key, rows): (u64, Vec<u64>)| (key, (rows.len(), if key < 3 { 10_000 } else { 0 }, 0));
    let others = [(2, (0, 10_000, 0)), (5_000, (0, 0, 1))];
    let expected = sorted(groups(30_000).into_iter().map(sizes).chain(others));
    check(&expected, |options| sizes_of_three_sides(30_000).run_with(options));
}

#[test]
fn values_larger_than_memory_are_sorted() {
    let order = |(key, rows): (u64, Vec<u64>)| (key, sorted(rows.into_iter().map(scramble)));
    let expected = groups(80_000).into_iter().map(order).collect();
    let report = check(&expected, |options| in_order(80_000).run_with(options));
    assert_decided(&report, "sorted a group");
}

#[test]
fn one_row_can_emit_more_than_memory() {
    check(&vec![(7, 99_999 * 50_000)], |options| fan_out(100_000).run_with(options));
}
