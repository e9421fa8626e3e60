//! Each operator and aggregator spelling, on a small input.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use flume_runtime::agg::{Count, MaxBy, Mean, MinBy, Sum, TopBy, fold};
use flume_runtime::{ErrorKind, Options, Values, pipeline};

use crate::{Folder, owned, sorted};

fn both(n: u32, emit: &mut impl FnMut(u32)) {
    emit(n);
    emit(n + 10);
}

#[test]
fn element_wise_operators() {
    let job = pipeline! {
        let x = from_iter(["1", "two", "3"]).map(str::to_owned);
        let numbers = x.map_ref(|text| text.as_str()).filter_map(|text| text.parse::<u32>().ok());
        let letters = x.flat_map_ref(|text| text.chars()).filter(char::is_ascii_alphabetic).size_ratio(0.5);
        let padded = x.map_init(String::new, |buffer, text| {
            buffer.clone_from(&text);
            buffer.push('!');
            buffer.len()
        });
        let keyed = numbers.key_by(|n| n % 2).map_values(|n| n * 2);
        (numbers.parallel_do(both).collect(), letters.collect(), padded.collect(), keyed.keys().sum(), keyed.values().sum())
    };
    assert_eq!(job.run().unwrap(), (vec![1, 11, 3, 13], vec!['t', 'w', 'o'], vec![2, 4, 2], 2, 8));
}

#[test]
fn operators_with_several_outputs() {
    let job = pipeline! {
        let (numbers, errors) = from_iter(["1", "x", "4"]).map(str::parse::<u32>).split_results();
        let (even, odd) = numbers.partition(|n| n % 2 == 0);
        let (small, names) = numbers.parallel_do(|n, small, name| {
            if n > 3 {
                return name(format!("#{n}"));
            }
            (0..2).for_each(move |k| small(n + k));
            [7, 8].into_iter().for_each(small);
        });
        (errors.len(), even.collect(), odd.collect(), small.collect(), names.collect())
    };
    assert_eq!(job.run().unwrap(), (1, vec![4], vec![1], vec![1, 2, 7, 8], vec!["#4".to_owned()]));
}

#[test]
fn try_map_takes_any_error() {
    let folder = Folder::new();
    let input = folder.file("numbers.txt", "1 2.5\n3 x\n");
    let mixed = pipeline! {
        let products = read_lines(&input).try_map(|line| {
            let (count, price) = line.split_once(' ').ok_or("no space")?;
            let count: u32 = count.parse()?;
            price.parse::<f64>().map(|price| price * f64::from(count))
        });
        products.sum()
    };
    let error = mixed.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::User);
    for part in ["try_map", "products", "numbers.txt:2", "invalid float"] {
        assert!(error.to_string().contains(part), "{error}");
    }
    let plain = pipeline! {
        let x = from_iter(["1", "2"]);
        (x.try_map(str::parse::<u8>).sum(), x.try_map(|s| s.parse::<u8>()).sum(), x.try_map(|s| Ok(s.parse::<u8>()? + 1)).sum())
    };
    assert_eq!(plain.run().unwrap(), (3, 3, 5));
}

#[test]
fn a_panic_names_its_operator() {
    let line = line!() + 2;
    let job = pipeline! {
        let halves = from_iter([2, 3]).flat_map(|n| (0..1).map(move |_| if n == 3 { panic!("odd") } else { n / 2 }));
        halves.map(|n| n + 1).sum()
    };
    let error = job.run().unwrap_err().to_string();
    assert!(
        error.contains("flat_map")
            && error.contains(&format!("operators.rs:{line}"))
            && error.contains("odd"),
        "{error}"
    );
}

#[test]
fn joins() {
    let job = pipeline! {
        let (a, b) = (from_iter([("x", 1), ("y", 2)]), from_iter([("y".to_owned(), 'b'), ("z".to_owned(), 'c')]));
        let keys = b.keys();
        (a.join(b).collect(), a.left_join(b).collect(), a.full_join(b).collect(), a.semi_join(keys).collect(), a.anti_join(keys).collect())
    };
    let (inner, left, full, semi, anti) = job.run().unwrap();
    assert_eq!(inner, owned(&[("y", (2, 'b'))]));
    assert_eq!(sorted(left), owned(&[("x", (1, None)), ("y", (2, Some('b')))]));
    assert_eq!(
        sorted(full),
        owned(&[("x", (Some(1), None)), ("y", (Some(2), Some('b'))), ("z", (None, Some('c')))])
    );
    assert_eq!((semi, anti), (owned(&[("y", 2)]), owned(&[("x", 1)])));
}

fn spread(values: Values<u32>) -> u32 {
    values.clone().max().unwrap() - values.min().unwrap()
}

#[test]
fn groups() {
    let job = pipeline! {
        let groups = from_iter([3, 9, 1, 4]).key_by(|n: &u32| n % 2).group_by_key();
        let rising = groups.sort_values().map_values(Iterator::collect::<Vec<_>>);
        let falling = groups.sort_values_by_key(|n| Reverse(*n)).map_values(|mut values| values.next());
        (rising.collect_map(), falling.collect_map(), groups.map_values(spread).collect_map())
    };
    let (rising, falling, spreads) = job.run().unwrap();
    assert_eq!(rising, HashMap::from([(0, vec![4]), (1, vec![1, 3, 9])]));
    assert_eq!((falling[&1], spreads[&1]), (Some(9), 8));
}

#[test]
fn aggregator_closures_need_no_annotations() {
    let count = 2;
    let job = pipeline! {
        let words = from_iter(["bb", "a", "ccc"]);
        let groups = words.map(|word| (0, (word.len(), word.len(), (), word, word))).group_by_key();
        let summary = groups.aggregate_values((Sum, Mean, Count, MinBy(|w| w.len()), TopBy(count, |w| w.len())));
        let letters = words.aggregate(fold(0, |total, word| total + word.len(), |a, b| a + b));
        let set = words.aggregate(fold(|| HashSet::from([0]), |mut set, word| { set.insert(word.len()); set }, |a, b| &a | &b));
        (summary.values().collect(), letters, set.len(), words.aggregate(MaxBy(|word| word.len())))
    };
    let (summary, letters, lengths, longest) = job.run().unwrap();
    assert_eq!(summary, [(6, 2.0, 3, "a".to_owned(), vec!["ccc".to_owned(), "bb".to_owned()])]);
    assert_eq!((letters, lengths, longest.as_str()), (6, 4, "ccc"));
}

#[test]
fn distinct_and_reshuffle() {
    let job = pipeline! {
        let words = from_iter(["a", "bb", "a", "cc"]).reshuffle();
        (words.distinct().collect_set(), words.distinct_by_key(String::len).len(), words.len())
    };
    let (set, lengths, all) = job.run().unwrap();
    assert_eq!((set, lengths, all), (HashSet::from(["a", "bb", "cc"].map(String::from)), 2, 4));
}

#[test]
fn ranking_takes_floats_in_total_order() {
    let job = pipeline! {
        let x = from_iter([(2.5, "b"), (f64::NAN, "z"), (f64::NAN, "y"), (-1.0, "a")]);
        let names = x.sort().values().collect().concat();
        let backwards = x.sort_by(|a, b| b.1.cmp(&a.1)).values().collect().concat();
        let by_key = x.sort_by_key(|(score, name)| (Reverse(*score), name)).take(3).values().collect().concat();
        (names, backwards, by_key, x.keys().min(), x.values().top(2), x.top_by(1, |a, b| b.1.cmp(&a.1)))
    };
    let (names, backwards, by_key, least, top, top_by) = job.run().unwrap();
    assert_eq!([names, backwards, by_key], ["abyz", "zyba", "yzb"]);
    assert_eq!(
        (least, top.concat().as_str(), top_by),
        (Some(-1.0), "zy", vec![(-1.0, "a".to_owned())])
    );
}

#[test]
fn take_stops_an_endless_source() {
    let job =
        pipeline! { from_iter(0_u64..).flat_map(|n| n..).filter(|n| n % 2 == 1).take(3).collect() };
    assert_eq!(job.run().unwrap(), [1, 3, 5]);
}

#[test]
fn a_sample_is_the_same_at_any_split() {
    let folder = Folder::new();
    let input = folder.file("in", &"same same\n".repeat(2000));
    let run = |options: Options| {
        let job = pipeline! {
            let numbers = from_iter(0..4000).reshuffle().sample(0.25, 7);
            (read_lines(&input).flat_map(|line| line.split(' ')).sample(0.25, 7).len(), numbers.collect_set())
        };
        job.run_with(&options).unwrap().value
    };
    let (words, numbers) = run(Options::default().threads(1));
    assert!(
        (900..1100).contains(&words) && (900..1100).contains(&numbers.len()),
        "{words}, {}",
        numbers.len()
    );
    assert_eq!(run(Options::default().threads(4).split_size(97)), (words, numbers));
}

#[test]
fn values_report_what_they_cannot_hold() {
    let overflow = pipeline! { from_iter([200_u8, 100]).sum() }.run().unwrap_err();
    let repeated = pipeline! { from_iter([(1, 2), (1, 3)]).collect_map() }.run().unwrap_err();
    assert_eq!((overflow.kind(), repeated.kind()), (ErrorKind::Data, ErrorKind::Data));
    assert_eq!(pipeline! { from_iter(1..=4).reduce(|a, b| a * b) }.run().unwrap(), Some(24));
}

#[test]
fn annotations_choose_types_as_with_iterators() {
    let job = pipeline! {
        let numbers: PCollection<u8> = from_iter(["2", "1", "2"]).map(|text| text.parse().unwrap());
        let set: HashSet<_> = numbers.collect();
        let ordered = numbers.aggregate(fold(BTreeSet::new, |mut set, n| { set.insert(n); set }, |a, b| &a | &b));
        (set.len(), ordered, numbers.map(|n| n.to_string()).collect::<String>())
    };
    assert_eq!(job.run().unwrap(), (2, BTreeSet::from([1, 2]), "212".to_owned()));
}
