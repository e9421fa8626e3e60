//! A struct that borrows goes through groups and combiners, also when they spill.

use std::path::{Path, PathBuf};

use flume_runtime::agg::{Count, MaxBy};
use flume_runtime::{Key, Options, Record, Values, pipeline};
use serde::{Deserialize, Serialize};

use crate::settings;

const ROWS: u64 = 12_000;

#[derive(Clone, Serialize, Deserialize)]
struct Sale<'a> {
    shop: &'a str,
    item: &'a str,
    cents: u64,
}

#[derive(Serialize, Deserialize)]
struct Cents(u64);

fn parse(line: &str) -> Option<Sale<'_>> {
    let [shop, item, cents] = Vec::from_iter(line.split(',')).try_into().ok()?;
    Some(Sale { shop, item, cents: cents.parse().ok()? })
}

/// The group of an owned struct keeps its type, wherever it came from.
fn total(values: Values<Cents>) -> u64 {
    values.map(|cents| cents.0).sum()
}

pipeline! {
    fn reduced(path: &Path) -> Vec<(String, String, u64)> {
        read_csv::<Sale>(path)
            .key_by(|sale| sale.shop)
            .reduce_by_key(|a, b| Sale { item: a.item.max(b.item), cents: a.cents + b.cents, ..a })
            .map(|(_, sale)| (sale.shop, sale.item, sale.cents))
            .sort()
            .collect()
    }

    fn grouped(path: &Path) -> [Vec<(String, String, u64)>; 3] {
        let sales = read_lines(path).filter_map(parse).key_by(|sale: &Sale| sale.shop);
        let groups = sales.group_by_key();
        let sorted = groups.sort_values_by_key(|sale| sale.item).map(|(shop, sales)| {
            let all: Vec<Sale> = sales.clone().collect();
            assert!(all.is_sorted_by_key(|sale| sale.cents) && all.len() == sales.len());
            (shop, all[all.len() - 1].item, sales.map(|sale| sale.cents).sum::<u64>())
        });
        let best = groups.aggregate_values(MaxBy(|sale| sale.cents));
        let both = best.cogroup(sales.map_values(|sale| Cents(sale.cents)));
        let both = both.map(|(shop, (mut best, cents))| (shop, best.next().unwrap().item, total(cents)));
        let lifted = sales.map_values(|sale| (sale, ())).group_by_key().aggregate_values((MaxBy(|sale| sale.item), Count));
        let lifted = any_of_each(lifted.map_ref(|(shop, (sale, n))| (shop.as_str(), (sale.item, *n))));
        [sorted.collect(), both.collect(), lifted.map(|(shop, (item, n))| (shop, item, n)).collect()]
    }

    fn any_of_each<K: Key, V: Record>(pairs: PTable<K, V>) -> PTable<K, V> {
        pairs.reduce_by_key(|first, _| first)
    }
}

/// One shop has a third of the rows, or all of them.
fn sales(folder: &Path, shops: u64) -> (PathBuf, Vec<(String, String, u64, u64)>) {
    let (mut text, mut shown) =
        (String::from("shop,item,cents\n"), std::collections::BTreeMap::new());
    for n in 0..ROWS {
        let shop = format!("shop {}", if n % 3 == 0 { 0 } else { n % shops });
        text += &format!("{shop},item {n:05},{n}\n");
        let (item, cents, count) = shown.entry(shop).or_insert((String::new(), 0, 0));
        (*item, *cents, *count) = (format!("item {n:05}"), *cents + n, *count + 1);
    }
    std::fs::write(folder.join("sales.csv"), text).unwrap();
    let shops = shown.into_iter().map(|(shop, (item, cents, count))| (shop, item, cents, count));
    (folder.join("sales.csv"), shops.collect())
}

#[test]
fn the_results_do_not_depend_on_the_budget() {
    let folder = tempfile::tempdir().unwrap();
    let (path, shops) = sales(folder.path(), 1_000);
    let totals = Vec::from_iter(shops.iter().cloned().map(|it| (it.0, it.1, it.2)));
    let counts = Vec::from_iter(shops.into_iter().map(|it| (it.0, it.1, it.3)));
    for (options, spills) in settings().iter().zip([false, true]) {
        let reduced = reduced(&path).run_with(options).unwrap();
        assert!(reduced.value == totals && (reduced.report.bytes_spilled() > 0) == spills);
        let mut grouped = grouped(&path).run_with(options).unwrap().value;
        grouped.iter_mut().for_each(|rows| rows.sort());
        assert!(grouped[0] == totals && grouped[1] == totals && grouped[2] == counts);
    }
}

#[test]
fn a_group_past_the_budget_can_be_reduced_but_not_iterated() {
    let folder = tempfile::tempdir().unwrap();
    let ((path, shops), options) = (sales(folder.path(), 1), Options::new().memory(64 << 10));
    assert_eq!(reduced(&path).run_with(&options).unwrap().value[0].2, shops[0].2);
    let error = grouped(&path).run_with(&options).unwrap_err().to_string();
    assert!(error.contains("too large for the memory budget; use `reduce_by_key`"), "{error}");
}
