//! Elements that borrow, and the places where they turn owned.

use std::borrow::Cow;
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use flume_runtime::pipeline;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Folder, owned, sorted};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Shop(u8);

#[test]
fn borrowed_parts_turn_owned_inside_tuples_and_options() {
    let folder = Folder::new();
    let input = folder.file("in", "a\na\n");
    let job = pipeline! {
        let keys = read_lines(input).map(|line| (Shop(1), (Some((line, line.as_bytes())), Cow::from(line))));
        keys.count().collect()
    };
    let key = (Shop(1), (Some(("a".to_owned(), b"a".to_vec())), "a".to_owned()));
    assert_eq!(job.run().unwrap(), [(key, 2)]);
}

#[test]
fn references_into_the_callers_data_turn_owned() {
    let words = vec!["b".to_owned(), "a".to_owned()];
    let job = pipeline! { from_iter(&words).sort().collect() };
    assert_eq!(job.run().unwrap(), ["a", "b"]);
}

#[test]
fn emit_takes_data_borrowed_from_locals() {
    let lower = 1;
    let job = pipeline! {
        let words = from_iter(["A bb", "BB"]).parallel_do(|line, emit| {
            let lower = line.to_lowercase();
            for word in lower.split(' ') {
                emit(word);
            }
        });
        words.filter(|word| word.len() > lower).count().collect()
    };
    assert_eq!(job.run().unwrap(), owned(&[("bb", 2)]));
}

#[test]
fn a_flatten_turns_owned_only_if_its_inputs_differ() {
    let folder = Folder::new();
    let input = folder.file("in", "a b\n");
    let job = pipeline! {
        let lines = read_lines(input);
        let borrowed = flatten([lines, lines.map(str::trim)]).flat_map(|line| line.split(' '));
        let mixed = flatten([lines, lines.map(str::to_uppercase)]).map(|line: String| line);
        (borrowed.len(), mixed.collect())
    };
    let (words, lines) = job.run().unwrap();
    assert_eq!((words, sorted(lines)), (4, vec!["A B".to_owned(), "a b".to_owned()]));
}

#[derive(Serialize, Deserialize)]
struct Word<'a> {
    text: &'a str,
}

#[test]
fn a_collection_that_waits_keeps_its_type() {
    let folder = Folder::new();
    let input = folder.file("in", "a bbb\ncc\n");
    let job = pipeline! {
        let words = read_lines(input).flat_map(|line| line.split(' ')).map(|text| Word { text });
        let count = words.len();
        words.filter(|word| word.text.len() as u64 == count).flat_map(|word| word.text.split('x')).collect()
    };
    assert_eq!(job.run().unwrap(), ["bbb"]);
}

/// Neither `Clone` nor serializable.
struct Unique(u32);

#[test]
fn fused_elements_need_no_traits() {
    let doubles = true;
    let job = pipeline! {
        let x = from_iter(1..=3).map(Unique);
        let borrowed = x.map_ref(|unique| unique.0).sum();
        let (odd, even) = x.partition(|unique| unique.0 % 2 == 1);
        let odd = if doubles { odd.map(|unique| Unique(unique.0 * 2)) } else { odd };
        (borrowed, x.len(), odd.map(|unique| unique.0).sum(), even.collect().len())
    };
    assert_eq!(job.run().unwrap(), (6, 3, 8, 1));
}

struct Counted<'a>(&'a AtomicU64);

impl Clone for Counted<'_> {
    fn clone(&self) -> Self {
        self.0.fetch_add(1, SeqCst);
        Self(self.0)
    }
}

#[test]
fn only_a_second_consumer_by_value_clones() {
    let clones = AtomicU64::new(0);
    let job = pipeline! {
        let x = from_iter(0..10).map(|n| (n, Counted(&clones)));
        (x.filter(|(n, _)| *n < 3).map(drop).len(), x.map_ref(|(n, _)| *n).sum(), x.map(drop).len())
    };
    assert_eq!(job.run().unwrap(), (3, 45, 10));
    assert_eq!(clones.into_inner(), 3);
}

pipeline! {
    fn distinct_of<T>(items: Vec<T>) -> Vec<T>
    where
        T: Hash + Ord + Send + Serialize + DeserializeOwned + 'static,
    {
        from_iter(items).distinct().sort().collect()
    }
}

#[test]
fn jobs_may_be_generic() {
    assert_eq!(distinct_of(vec![2, 1, 2]).run().unwrap(), [1, 2]);
    assert_eq!(distinct_of(vec![Some('a'), None, None]).run().unwrap(), [None, Some('a')]);
}
