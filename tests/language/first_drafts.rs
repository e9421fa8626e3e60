//! Programs as people write them before they have read the manual.

use std::collections::HashMap;

use flume_runtime::agg::{MaxBy, SkipNone};
use flume_runtime::{Options, pipeline};
use serde::{Deserialize, Serialize};

use crate::{owned, sorted};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Doc {
    id: String,
    tag: Option<String>,
    year: u32,
}

fn docs() -> Vec<Doc> {
    ["a", "b", "a"].map(|id| Doc { id: id.into(), tag: Some(id.into()), year: 2020 }).into()
}

#[test]
fn a_key_may_borrow_from_its_element() {
    let (fields, views, slices, mixed, pairs, joined) = pipeline! {
        let docs = from_iter(docs());
        (
            docs.key_by(|d| &d.id).keys().collect(),
            docs.key_by(|d| d.id.as_str()).group_by_key().map_values(|docs| docs.len()).collect(),
            docs.map(|d| d.id).key_by(|id| &id[..1]).keys().collect(),
            docs.key_by(|d| (d.tag.as_deref(), &d.year, d.id.len())).keys().take(1).collect(),
            docs.map(|d| (d.id, d.year)).key_by(|(id, _)| id).keys().collect(),
            docs.key_by(|d| &d.id).join(from_iter([("b", 1)])).len(),
        )
    }
    .run()
    .unwrap();
    assert_eq!([fields, slices, pairs], [["a", "b", "a"]; 3]);
    assert_eq!(sorted(views), owned(&[("a", 2), ("b", 1)]));
    assert_eq!((mixed, joined), (vec![(Some("a".to_owned()), 2020, 1)], 1));
}

#[test]
fn a_key_that_borrows_from_elsewhere_stays_borrowed() {
    struct Line<'a> {
        name: &'a str,
        id: String,
    }
    let docs = docs();
    let lengths = pipeline! {
        let of_references = from_iter(&docs).key_by(|d| &d.id).map(|(id, _): (&String, _)| id.len());
        let of_text = from_iter(["xy"]).key_by(|line| &line[..1]).map(|(first, _): (&str, _)| first.len());
        let lines = from_iter([Line { name: " xyz ", id: "id".into() }]);
        let of_a_field = lines.key_by(|l| (l.name.trim(), l.id.is_empty())).keys().map(|(name, _): (&str, bool)| name.len());
        (of_references.sum(), of_text.sum(), of_a_field.sum())
    };
    assert_eq!(lengths.run().unwrap(), (3, 1, 3));
}

pipeline! {
    fn shifted(pairs: Vec<(u8, u32)>) -> Vec<String> {
        let unit = String::from("kg");
        let lookup: HashMap<u8, u32> = from_iter([(1, 10), (2, 20)]).collect_map();
        let groups = from_iter(pairs).group_by_key();
        groups.flat_map(|(k, vs)| vs.map(move |v| format!("{}{unit}", v + lookup[&k]))).sort().collect()
    }

    fn chosen(mode: &str) -> u64 {
        let numbers = from_iter(0..10_u64);
        let fused = match mode {
            "all" | "waits" => numbers,
            "even" => numbers.filter(|n| n % 2 == 0),
            other => Err(format!("no mode {other}"))?,
        };
        let stored = match mode {
            "waits" => Err("not now")?,
            _ => {
                let least = fused.min().unwrap_or_default();
                fused.map(|n| n - least)
            }
        };
        stored.sum()
    }

    fn halved_away(numbers: PCollection<u64>) -> u32 {
        let mut rest = numbers;
        let first = rest.len();
        let mut rounds = 0;
        let second = numbers.filter(|n| *n < first).len();
        while rest.len() > second {
            rest = rest.filter(|n| n % 2 == 0).map(|n| n / 2);
            rounds += 1;
        }
        rounds
    }

    fn multiples_of(step: u32) -> PTable<u32, ()> {
        from_iter(0..5).map(|n| (n * step, ()))
    }

    fn words_of(text: &str) -> PCollection<usize> {
        from_iter([()]).flat_map(|()| text.split(' ').map(str::len))
    }

    fn gathered(rounds: u64) -> (u64, u64) {
        let mut all = from_iter(["first"]);
        for round in 0..rounds {
            let next = from_iter(0..1000).map(|n| format!("{round} {n}"));
            all = flatten([all, next]);
        }
        (all.len(), all.distinct().len())
    }

    fn gathered_tables() -> Vec<(u32, u32)> {
        let mut all = from_iter([(0, 1)]).reduce_by_key(|a, b| a + b);
        let mut before = from_iter([(9, 9)]);
        for round in 0..4 {
            before = all;
            all = flatten([from_iter([(round, 1)]).reduce_by_key(|a, b| a + b), all, all]);
        }
        flatten([all.reduce_by_key(|a, b| a + b), before.reduce_by_key(|a, b| a + b)]).sort().collect()
    }
}

#[test]
fn a_move_closure_inside_an_operator_shares_the_jobs_variables() {
    assert_eq!(shifted(vec![(1, 1), (2, 2), (1, 3)]).run().unwrap(), ["11kg", "13kg", "22kg"]);
}

#[test]
fn an_arm_may_fail_in_place_of_giving_a_collection() {
    assert_eq!(["all", "even"].map(|mode| chosen(mode).run().unwrap()), [45, 20]);
    let errors = ["odd", "waits"].map(|mode| chosen(mode).run().unwrap_err().to_string());
    assert_eq!(errors, ["no mode odd", "not now"]);
}

#[test]
#[deny(unused_mut)]
fn a_transform_counts_its_rounds() {
    let rounds = pipeline! { use self::halved_away; halved_away(from_iter([0, 8, 12, 16])) };
    assert_eq!(rounds.run().unwrap(), 5);
}

#[test]
fn an_array_of_text_is_a_key() {
    let bigrams = pipeline! {
        let lines = from_iter(["a b a b".to_owned()]);
        let pairs = lines.flat_map_ref(|line| line.split(' ').zip(line.split(' ').skip(1)).map(|(a, b)| [a, b]));
        pairs.count().map(|([a, b], n)| (a + &b, n)).sort().collect()
    };
    assert_eq!(bigrams.run().unwrap(), owned(&[("ab", 2), ("ba", 1)]));
}

#[test]
fn a_field_that_serde_skips_is_not_lost_in_silence() {
    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    struct Cached(u32, #[serde(skip)] u32);
    let shuffled = pipeline! { from_iter([Cached(1, 2)]).reshuffle().map(|c| c.1).sum() }.run();
    let stored = pipeline! {
        let all = from_iter([Cached(1, 2)]);
        let count = all.len();
        all.map(|c| u64::from(c.1) * count).sum()
    };
    for error in [shuffled.unwrap_err(), stored.run().unwrap_err()] {
        assert!(error.to_string().contains("Cached"), "{error}");
    }
}

#[test]
fn a_literal_crosses_a_shuffle_as_the_type_that_is_read() {
    let on = true;
    let (joined, spread, sorted) = pipeline! {
        let ids = from_iter([1_i64, 2]);
        let extras = ids.filter(|id| *id == 1).map(|id| (id, 1000));
        let mut halves = ids.map(|id| (id, 0.5));
        if on {
            halves = halves.sort_by_key(|(id, _)| *id);
        }
        (
            ids.key_by(|id| *id).left_join(extras).map(|(id, (_, extra))| id + extra.unwrap_or(0)).sum(),
            ids.map(|_| (1, 2)).reshuffle().map(|(a, b): (u64, u8)| a + u64::from(b)).sum(),
            halves.map(|(_, half): (i64, f32)| half).collect(),
        )
    }
    .run()
    .unwrap();
    assert_eq!((joined, spread, sorted), (1003, 6, vec![0.5, 0.5]));
}

#[test]
fn a_transform_may_be_lent_an_item() {
    let texts = ["a b".to_owned()].to_vec();
    let count = pipeline! { use self::words_of; words_of(&texts[0]).len() };
    assert_eq!(count.run().unwrap(), 2);
}

#[test]
fn a_block_may_be_an_array() {
    let lengths = pipeline! { [from_iter(0..2).len(), from_iter(0..3).len()] };
    assert_eq!(lengths.run().unwrap(), [2, 3]);
}

#[test]
fn a_transform_is_imported_for_a_joins_other_side() {
    let kept = pipeline! {
        use self::multiples_of;
        let threes = multiples_of(3);
        from_iter(0..13).key_by(|n| *n).semi_join(multiples_of(2).keys()).semi_join(threes.keys()).values().sum()
    };
    assert_eq!(kept.run().unwrap(), 6);
}

#[test]
fn a_closure_inside_skip_none_needs_no_annotation() {
    let longest = pipeline! { from_iter([Some("ab"), None, Some("c")]).aggregate(SkipNone(MaxBy(|word| word.len()))) };
    assert_eq!(longest.run().unwrap().as_deref(), Some("ab"));
}

#[test]
fn a_try_map_sees_a_variable_as_it_was() {
    let total = pipeline! {
        let mut k = 1_u32;
        let sums = from_iter(["1"]).try_map(|cell| cell.parse::<u32>()?.checked_add(k).ok_or("too large"));
        k = 100;
        sums.sum() + k
    };
    assert_eq!(total.run().unwrap(), 102);
}

#[test]
fn a_loop_that_adds_to_a_collection_stores_each_record_once() {
    let [few, many] = [10, 40].map(|rounds| {
        let outcome = gathered(rounds).run_with(&Options::new()).unwrap();
        assert_eq!(outcome.value, (rounds * 1000 + 1, rounds * 1000 + 1));
        outcome.report.stages.iter().map(|stage| stage.bytes_shuffled).sum::<u64>()
    });
    assert!(few > 0 && many < few * 5, "{few} bytes in 10 rounds, and {many} in 40");

    let expected = [(0, 12), (0, 24), (1, 2), (1, 4), (2, 1), (2, 2), (3, 1)];
    assert_eq!(gathered_tables().run().unwrap(), expected);
}

#[test]
fn the_advice_for_foreign_names_gives_their_results() {
    let (both, only_left, least, found, greatest) = pipeline! {
        let (left, right) = (from_iter([3_u8, 1, 1, 2, 2]), from_iter([1_u8, 1, 4]));
        (
            left.distinct().map(|x| (x, ())).semi_join(right).keys().collect(),
            left.map(|x| (x, ())).anti_join(right).keys().collect(),
            left.sort().take(3).collect(),
            left.filter(|x| *x < 3).take(1).collect().pop(),
            left.top_by(1, |a, b| a.cmp(b)).pop(),
        )
    }
    .run()
    .unwrap();
    assert_eq!((both, sorted(only_left), least), (vec![1], vec![2, 2, 3], vec![1, 1, 2]));
    assert_eq!((found, greatest), (Some(1), Some(3)));
}

#[test]
fn a_trait_of_the_users_may_give_a_group_the_methods_of_a_vec() {
    trait Listed: Iterator + Clone {
        fn to_vec(&self) -> Vec<Self::Item> {
            self.clone().collect()
        }
        fn first(mut self) -> Option<Self::Item> {
            self.next()
        }
    }
    impl<I: Iterator + Clone> Listed for I {}

    let groups = pipeline! {
        from_iter([(1, 2)]).group_by_key().map(|(_, values)| (values.to_vec(), values.first())).collect()
    };
    assert_eq!(groups.run().unwrap(), [(vec![2], Some(2))]);
}

#[test]
fn a_side_of_a_cogroup_says_whether_it_is_empty() {
    let job = pipeline!({
        let both = from_iter([(1, 'a'), (2, 'b')]).cogroup(from_iter([(2, 'c')]));
        both.filter(|(_, (_, right))| right.is_empty()).keys().collect()
    });
    assert_eq!(job.run().unwrap(), [1]);
}

struct Shelf {
    least: usize,
}

pipeline! {
    impl Shelf {
        const TEXT: &str = "A bb CCC";

        fn is_long(&self, word: &str) -> bool {
            word.len() >= self.least
        }

        fn long_words(&self) -> Vec<String> {
            let lines = from_iter([Self::TEXT]).map(|l| l.to_lowercase());
            lines.flat_map(|l| l.split(' ')).filter(|word| self.is_long(word)).collect()
        }
    }

    fn assigned_late(mode: u8) -> (u64, u64, Vec<String>) {
        let first;
        if mode == 0 { first = from_iter([1_u64]); } else { first = from_iter([2_u64, 3]); }
        let second: PCollection<u64>;
        match mode {
            0 => second = first,
            1 => {
                let count = first.len();
                second = first.map(|n| n * count);
            }
            _ => return (0, 0, Vec::new()),
        }
        let (mut round, rounds) = (0, second.len());
        let mut last;
        let count;
        loop {
            round += 1;
            last = from_iter(["a", "b", "c"]).take(round);
            if last.len() > rounds {
                count = last.len();
                break;
            }
        }
        (second.sum(), count, last.collect())
    }
}

#[test]
fn a_method_in_an_impl_may_be_a_job() {
    assert_eq!(Shelf { least: 2 }.long_words().run().unwrap(), ["bb", "ccc"]);
}

#[test]
fn a_collection_may_be_assigned_after_its_let() {
    let results = [0, 1, 2].map(|mode| assigned_late(mode).run().unwrap());
    let results = results.map(|(sum, count, last)| (sum, count, last.concat()));
    assert_eq!(results, [(1, 2, "ab".into()), (10, 3, "abc".into()), (0, 0, String::new())]);
}

#[test]
#[deny(unused_must_use)]
fn an_element_is_lent_to_a_split_only_if_it_owns_the_text() {
    use std::io::BufRead;

    let (years, lines, numbers) = pipeline! {
        let letters = from_iter(docs()).flat_map(|d| d.id.trim().chars().map(move |c| (c, d.year)));
        let lines = from_iter([std::io::Cursor::new("1\nx")]).flat_map(|file| file.lines().map(Result::unwrap));
        let (numbers, _others) = lines.parallel_do(|line, emit| emit(line.parse::<u8>())).split_results();
        (letters.take(1).collect(), lines.len(), numbers.collect())
    }
    .run()
    .unwrap();
    assert_eq!((years, lines, numbers), (vec![('a', 2020)], 2, vec![1]));
}
