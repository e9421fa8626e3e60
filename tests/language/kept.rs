//! What a transform keeps from one stage to the next: variables that borrow, and types that hold
//! closures.

use std::path::Path;

use flume_runtime::agg::{MaxBy, fold};
use flume_runtime::pipeline;

use crate::{Folder, sorted};

struct Rules<'a> {
    ending: &'a str,
    banned: Vec<String>,
}

pipeline! {
    fn starting(words: PCollection<&str>, name: &str) -> PCollection<String> {
        let prefix = name.trim();
        words.filter(|word| word.starts_with(prefix)).map(|name| format!("{prefix}:{name}"))
    }

    fn marked(words: PCollection<&str>, mark: String, pair: &str, gap: Option<&str>) -> PCollection<String> {
        let mark = mark.to_uppercase();
        let mark: &str = &mark;
        let (open, close) = pair.split_once(',').unwrap_or(("", ""));
        let gap = gap.unwrap_or(" ");
        let total = words.len();
        let last = format!("{total}{mark}");
        let last = &last[..2];
        words.map(|word| [open, mark, gap, word, gap, last, close].concat())
    }

    fn allowed<'a>(words: PCollection<&'a str>, rules: &Rules<'_>, name: &str) -> PCollection<String> {
        let ending = rules.ending;
        let banned = &rules.banned;
        let kept = words.filter(|w| w.ends_with(ending) && !banned.iter().any(|b| b == w));
        starting(kept, name.trim_end_matches('*'))
    }

    fn longer(words: PCollection<&str>, least: usize) -> PCollection<&str> {
        let is_long = |word: &str| word.len() >= least;
        words.filter(|least| is_long(least))
    }

    fn borrowing(input: &Path, name: &str, rules: &Rules<'_>) -> [Vec<String>; 4] {
        let words = read_lines(input);
        let marks = marked(words.take(1), "x".to_owned(), "<,>", Some("-"));
        let long = longer(words, 3);
        [starting(words, name).collect(), marks.collect(), allowed(words, rules, "b*").collect(), long.collect()]
    }
}

#[test]
fn a_let_borrows_from_a_parameter_or_from_another_let() {
    let folder = Folder::new();
    let input = folder.file("in", "as\nbus\nbs\nbe\n");
    let rules = Rules { ending: "s", banned: vec!["bs".to_owned()] };
    let found = borrowing(&input, &String::from(" a "), &rules).run().unwrap();
    assert_eq!(found, [["a:as"], ["<X-as-1X>"], ["b:bus"], ["bus"]]);
}

trait Scale: Sync {
    fn scale(&self, n: u64) -> u64;
}

impl<F: Fn(u64) -> u64 + Sync> Scale for F {
    fn scale(&self, n: u64) -> u64 {
        self(n)
    }
}

pipeline! {
    fn squares(count: u64, test: impl Fn(&u64) -> bool) -> PCollection<u64> {
        from_iter((0..count).map(|n| n * n)).filter(&test)
    }

    fn shifted<T, F>(items: PCollection<T>, size: F) -> PCollection<usize>
    where
        F: Fn(&T) -> usize + Send + 'static,
    {
        let steps = Box::new(|n: usize| n + 1);
        items.map_init(|| |n: usize| n * 2, |double, item| double(steps(size(&item))))
    }

    fn summary(numbers: PCollection<u64>, change: &impl Fn(u64) -> u64) -> (PCollection<u64>, u64) {
        let adder = fold(0_u64, |sum, n: u64| sum + n, |a, b| a + b);
        let total = numbers.map(change).aggregate(adder);
        let odd = squares(4, |n| change(*n) % 2 == 1);
        (odd.map(|n| n + total), total)
    }

    fn best(numbers: PCollection<u64>, a: impl Scale, b: &impl Scale) -> u64 {
        let lowest = MaxBy(|n: &u64| u64::MAX - n);
        numbers.map(|n| a.scale(b.scale(n))).aggregate(lowest)
    }

    fn holding(input: &Path, step: u64) -> (Vec<u64>, Vec<usize>, Vec<u64>, u64, u64) {
        let even = squares(5, |n| n % step == 0);
        let (odd, total) = summary(even, &|n| n + step);
        let least = best(even, |n: u64| n + step, &|n: u64| n + 1);
        (even.collect(), shifted(read_lines(input), |line| line.len()).collect(), odd.collect(), total, least)
    }
}

#[test]
fn a_transform_that_takes_closures_keeps_types_that_hold_its_own() {
    let folder = Folder::new();
    let (even, sizes, odd, total, least) = holding(&folder.file("in", "a\nbb\n"), 2).run().unwrap();
    assert_eq!((even, sizes), (vec![0, 4, 16], vec![4, 6]));
    assert_eq!((sorted(odd), total, least), (vec![27, 35], 26, 3));
}

pipeline! {
    use self::{best, marked};

    fn cut<'a, const N: usize, F>(lines: PCollection<&'a str>, part: F) -> PCollection<&'a str>
    where
        for<'b> F: Fn(&'b str) -> &'b str,
    {
        lines.map(|line| part(line)).filter(|part| part.len() >= N)
    }

    fn rounds(mut words: PCollection<String>, mark: &str, limit: impl FnOnce() -> u32, is_loud: bool) -> PCollection<String> {
        let mark = mark.trim();
        let seen = words.sort().collect();
        let first = &seen[0];
        for _ in 0..limit() {
            let tail = &mark[1..];
            words = words.map(|word| format!("{word}{tail}"));
        }
        let count = words.len();
        let size = first.len() as u64 + count;
        if is_loud { words.map(|word| format!("{word}{mark}{first}{size}")) } else { words }
    }

    fn relayed(words: PCollection<&str>, gap: &str, test: &(impl Fn(&&str) -> bool + ?Sized)) -> PCollection<String> {
        let double = |n: u64| n * 2;
        let least = best(words.map(|word| word.len() as u64), double, &double);
        marked(words.filter(test), least.to_string(), "(,)", Some(gap.trim()))
    }

    fn mixed(input: &Path) -> [Vec<String>; 2] {
        let words = cut::<2, _>(read_lines(input), |line| &line[1..]);
        [rounds(words.map(str::to_owned), " -+ ", || 2, true).collect(), relayed(words, " _ ", &|word| word.len() > 1).collect()]
    }
}

#[test]
fn views_and_closures_pass_through_loops_arms_and_other_transforms() {
    let folder = Folder::new();
    let found = mixed(&folder.file("in", "abc\nde\n")).run().unwrap();
    assert_eq!(found, [["bc++-+bc3"], ["(8_bc_18)"]]);
}
