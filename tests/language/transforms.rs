//! Transforms: generic, nested, and imported from other modules.

use std::collections::HashSet;
use std::path::Path;

use flume_runtime::pipeline;

use crate::{Folder, owned, sorted};

mod text {
    use std::hash::Hash;
    use std::path::Path;

    use flume_runtime::pipeline;
    use serde::Serialize;
    use serde::de::DeserializeOwned;

    fn clean(word: &str) -> &str {
        word.trim_matches('!')
    }

    trait Weight {
        fn weight(&self) -> usize;
    }

    impl Weight for str {
        fn weight(&self) -> usize {
            self.len()
        }
    }

    pipeline! {
        /// The words of at least `least` letters.
        pub fn words(lines: PCollection<&str>, least: usize) -> PCollection<&str> {
            lines.flat_map(|line| line.split(' ')).map(clean).filter(|word| word.weight() >= least)
        }

        pub fn count_by<T, K>(items: PCollection<T>, key: impl Fn(&T) -> K) -> PTable<K, u64>
        where
            K: Hash + Eq + Serialize + DeserializeOwned + 'static,
        {
            items.map_ref(key).count()
        }

        pub fn keep<T>(items: PCollection<T>, test: impl Fn(&T) -> bool) -> PCollection<T> {
            items.filter(test)
        }

        pub fn load(path: &Path, least: usize) -> PCollection<&str> {
            words(read_lines(path), least)
        }
    }
}

/// Neither this nor the trait below may be what the transform's closures call.
#[allow(dead_code)]
fn clean(_: &str) -> &'static str {
    "wrong"
}

#[allow(dead_code)]
trait Weight {
    fn weight(&self) -> usize {
        0
    }
}

impl Weight for str {}

pipeline! {
    use text::{count_by, load, words};

    #[plan(max_mscrs = 1)]
    fn vocabulary(input: &Path) -> (Vec<String>, Vec<(usize, u64)>) {
        let all = words(read_lines(input), 2);
        let short = text::keep(all, |word| word.len() < 3);
        (short.distinct().collect(), count_by(all, |word| word.len()).collect())
    }

    fn nested(input: &Path) -> u64 {
        text::keep(words(read_lines(input), 1).map(str::len), |length| *length == 2).len()
    }

    fn loaded(input: &Path) -> u64 {
        let all = load(input, 1);
        all.map(str::len).len()
    }

    fn without(words: PCollection<&str>, stop: Vec<String>, suffix: &str) -> PCollection<String> {
        let stop: HashSet<String> = stop.into_iter().collect();
        let is_kept = |word: &str| !stop.contains(word);
        words.filter(|word| is_kept(word)).map(|word| format!("{word}{suffix}"))
    }

    fn shares(x: PCollection<u64>) -> (PCollection<u64>, u64) {
        let total = x.sum();
        (x.map(|v| v * 100 / total), total)
    }

    fn histogram_of_counts(words: PCollection<&str>) -> PTable<u64, u64> {
        words.count().values().count()
    }

    fn halve(mut x: PCollection<u32>, rounds: u32, keeps_odd: bool) -> PCollection<u32> {
        for _ in 0..rounds {
            x = x.map(|v| v / 2);
        }
        if keeps_odd { x.filter(|v| v % 2 == 1) } else { x }
    }

    fn reconcile<'a>(a: PTable<&'a str, i32>, b: PTable<&'a str, i32>) -> (PCollection<String>, PCollection<String>) {
        let (same, different) = a.join(b).partition(|(_, (a, b))| a == b);
        (same.keys(), different.keys())
    }

    fn save(lines: PCollection<&str>, folder: &Path) {
        lines.sort().write_lines(folder.join("saved"));
    }

    fn squares(count: u64) -> PCollection<u64> {
        from_iter((0..count).map(|n| n * n))
    }

    fn everything(folder: &Path, shouts: bool) -> (Vec<String>, Vec<u64>, u64, Vec<(u64, u64)>, Vec<u32>, (Vec<String>, Vec<String>)) {
        let text = from_iter(["a", "b", "a"]);
        save(text, folder);
        let marked = if shouts { without(text, vec!["b".to_owned()], "!") } else { text };
        let (percent, total) = shares(squares(4).filter(|n| *n > 0));
        let (same, different) = reconcile(from_iter([("x", 1), ("y", 2)]), from_iter([("x", 1), ("y", 3)]));
        let halved = halve(from_iter([4, 8]), 2, true);
        (marked.collect(), percent.map(|p| p + total).collect(), total, histogram_of_counts(text).collect(), halved.collect(), (same.collect(), different.collect()))
    }
}

#[test]
fn imported_transforms_fuse_and_keep_their_names() {
    let folder = Folder::new();
    let input = folder.file("in", "a bb!\nbb ccc\n");
    let (short, lengths) = vocabulary(&input).run().unwrap();
    assert_eq!((short, sorted(lengths)), (vec!["bb".to_owned()], vec![(2, 2), (3, 1)]));
    assert_eq!((loaded(&input).run().unwrap(), nested(&input).run().unwrap()), (4, 2));
}

#[test]
fn transforms_hold_statements_values_loops_sources_and_sinks() {
    let folder = Folder::new();
    let (marked, percent, total, histogram, halved, (same, different)) =
        everything(&folder.path(""), true).run().unwrap();
    assert_eq!((marked.concat().as_str(), percent, total), ("a!a!", vec![21, 42, 78], 14));
    assert_eq!((sorted(histogram), halved), (vec![(1, 1), (2, 1)], vec![1]));
    assert_eq!((same.concat(), different.concat()), ("x".to_owned(), "y".to_owned()));
    assert_eq!(folder.lines("saved"), ["a", "a", "b"]);
    assert_eq!(everything(&folder.path(""), false).run().unwrap().0.concat(), "aba");
}

#[test]
fn an_expression_imports_a_transform_and_reports_its_rows() {
    let job = pipeline! {
        use text::words;
        words(from_iter(["a bb", "bb"]), 2).count().collect()
    };
    assert!(job.plan().to_string().contains("words"), "{}", job.plan());
    assert_eq!(job.run().unwrap(), owned(&[("bb", 2)]));
}

pipeline! {
    fn repeated<T>(items: PCollection<T>) -> PCollection<T>
    where
        T: std::hash::Hash + Eq + serde::Serialize + serde::de::DeserializeOwned + 'static,
    {
        items.count().filter(|(_, n)| *n > 1).keys()
    }

    fn repeated_lines(input: &Path) -> Vec<String> {
        repeated(read_lines(input)).collect()
    }
}

#[test]
fn borrowed_elements_turn_owned_for_a_generic_that_has_to_be() {
    let folder = Folder::new();
    assert_eq!(repeated_lines(&folder.file("in", "a\nb\na\n")).run().unwrap(), ["a"]);
}

mod beside {
    use flume_runtime::pipeline;

    #[allow(clippy::wildcard_imports, reason = "a glob is what is being tested")]
    use super::text::*;

    pipeline! {
        fn lengths(words: PCollection<&str>) -> PCollection<usize> {
            words.map(str::len)
        }
    }

    pipeline! {
        use self::{lengths, load, words};

        fn long_words(input: &std::path::Path) -> PCollection<&str> {
            load(input, 3)
        }

        pub fn longest(input: &std::path::Path) -> Option<usize> {
            lengths(long_words(input)).max()
        }

        pub fn letters(text: &str) -> usize {
            lengths(words(from_iter([text]), 2)).sum()
        }
    }
}

#[test]
fn use_self_finds_what_the_module_defines_or_imports() {
    assert_eq!(beside::letters("a bb ccc").run().unwrap(), 5);
}

#[test]
fn a_transform_returns_what_an_imported_one_reads() {
    let folder = Folder::new();
    assert_eq!(beside::longest(&folder.file("in", "a cccc\n")).run().unwrap(), Some(4));
}
