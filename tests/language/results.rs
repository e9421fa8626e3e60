//! Small inputs on which other engines have given wrong answers.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use flume_runtime::{Options, pipeline};
use serde::{Deserialize, Serialize};

use crate::{Folder, owned, sorted};

#[test]
fn a_collection_flattened_twice_counts_twice() {
    let job = pipeline! {
        let x = from_iter(["a", "b"]);
        flatten([x, x]).count().collect()
    };
    assert_eq!(sorted(job.run().unwrap()), owned(&[("a", 2), ("b", 2)]));
}

#[test]
fn a_value_used_twice_costs_no_second_call() {
    let calls = AtomicU64::new(0);
    let job = pipeline! {
        let x = from_iter([1, 2, 3]).inspect(|_| _ = calls.fetch_add(1, SeqCst));
        let sum = x.sum();
        x.map(|v| v + sum).map(|v| v + sum).collect()
    };
    assert_eq!(job.run().unwrap(), [13, 14, 15]);
    assert_eq!(calls.into_inner(), 3);
}

#[test]
fn a_shared_group_is_not_combined_early() {
    let job = pipeline! {
        let groups = from_iter([('a', 1), ('a', 2), ('a', 3)]).group_by_key();
        (groups.combine_values(|a, b| a + b).collect(), groups.map_values(|values| values.len()).collect())
    };
    assert_eq!(job.run().unwrap(), (vec![('a', 6)], vec![('a', 3)]));
}

#[test]
fn a_self_join_keeps_its_sides_apart() {
    let job = pipeline! {
        let edges = from_iter([(1, 2), (2, 3)]);
        edges.map(|(from, to)| (to, from)).join(edges).values().collect()
    };
    assert_eq!(job.run().unwrap(), [(1, 3)]);
}

#[test]
fn a_closure_behind_three_branches_runs_once() {
    let calls = AtomicU64::new(0);
    let job = pipeline! {
        let x = from_iter(0..100_u64).map(|v| v + calls.fetch_add(1, SeqCst) / 1000);
        let count = x.len();
        (x.count().len(), x.filter(|v| v * 2 < count).len())
    };
    assert_eq!(job.run().unwrap(), (100, 50));
    assert_eq!(calls.into_inner(), 100);
}

#[test]
fn an_empty_input_has_results_and_a_header() {
    let folder = Folder::new();
    let (input, output) = (folder.file("in", ""), folder.path("out"));
    let job = pipeline! {
        let lengths = read_lines(input).map(str::len);
        lengths.count().write_csv(output).header(["length", "lines"]);
        (lengths.len(), lengths.sum(), lengths.max())
    };
    assert_eq!(job.run().unwrap(), (0, 0, None));
    assert_eq!(folder.lines("out"), ["length,lines"]);
}

macro_rules! diamonds {
    ($x:ident [$($done:tt)*]) => { pipeline! { let $x = from_iter([1_u32]); $($done)* $x.len() } };
    ($x:ident [$($done:tt)*] $_layer:tt $($rest:tt)*) => {
        diamonds!($x [$($done)* let $x = flatten([$x.map(|v| v + 1), $x.filter(|v| *v > 0)]);] $($rest)*)
    };
}

#[test]
fn stacked_diamonds_make_small_code() {
    let job = diamonds!(x [] 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20);
    assert_eq!(job.run().unwrap(), 1 << 20);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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

#[test]
fn keys_group_by_their_own_equality() {
    for options in [Options::default(), Options::default().memory(64 << 10)] {
        let job = pipeline! {
            let words = from_iter(0..20_000).flat_map(|n| [format!("key{n}"), format!("KEY{n}")]).map(Caseless);
            words.count().values().count().collect()
        };
        assert_eq!(job.run_with(&options).unwrap().value, [(2, 20_000)]);
    }
}
