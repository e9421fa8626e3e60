//! Plan shapes: each test asserts the result and the number of MSCRs together.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::time::Duration;

use flume_runtime::{Options, pipeline};

use crate::{Folder, owned, sorted};

const TEXT: &str = "a b a\nc a b\n";

macro_rules! check {
    ($mscrs:literal, $job:expr) => {{
        let job = $job;
        assert_eq!(job.plan().mscr_count(), $mscrs, "{}", job.plan());
        job.run().unwrap()
    }};
}

#[test]
fn word_count_is_one_mscr() {
    let folder = Folder::new();
    let (input, output) = (folder.file("in", TEXT), folder.path("out"));
    check!(
        1,
        pipeline! { read_lines(input).flat_map(|line| line.split(' ')).count().write_csv(output); }
    );
    assert_eq!(folder.lines("out"), ["a,3", "b,2", "c,1"]);
}

#[test]
fn top_rides_in_the_reducer() {
    let job = pipeline! { from_iter(TEXT.split_whitespace()).count().top_by_key(2, |(_, n)| *n) };
    assert_eq!(check!(1, job), owned(&[("a", 3), ("b", 2)]));
}

#[test]
fn counting_counts_is_two() {
    let job = pipeline! { from_iter("a b a c".split(' ')).count().values().count().collect() };
    assert_eq!(sorted(check!(2, job)), [(1, 2), (2, 1)]);
}

#[test]
fn outputs_before_a_group_pass_through() {
    let job = pipeline! {
        let a = from_iter(1..=4).map(|x| x * 10);
        let b = a.map(|x| x % 20);
        (a.collect(), b.collect(), b.count().collect())
    };
    let (a, b, counts) = check!(1, job);
    assert_eq!(
        (a, b, sorted(counts)),
        (vec![10, 20, 30, 40], vec![10, 0, 10, 0], vec![(0, 2), (10, 2)])
    );
}

#[test]
fn three_groupings_read_their_input_once() {
    let folder = Folder::new();
    let input = folder.file("in", "ab\nac\nbcd\n");
    let job = pipeline! {
        let lines = read_lines(input);
        let by_length = lines.map(str::len).count();
        let by_first = lines.map(|line| &line[..1]).count();
        (by_length.len(), by_first.len(), lines.count().len())
    };
    let plan: serde_json::Value = serde_json::from_str(&job.plan().to_json()).unwrap();
    let stages = plan["stages"].as_array().unwrap();
    assert_eq!(stages.iter().filter(|stage| stage["reads"] == "source").count(), 1);
    assert_eq!(check!(1, job), (2, 2, 3));
}

#[test]
fn unrelated_groupings_run_at_the_same_time() {
    let ((to_b, at_b), (to_a, at_a)) = (channel(), channel());
    let (at_a, at_b) = (Mutex::new(at_a), Mutex::new(at_b));
    let patience = Duration::from_mins(1);
    let job = pipeline! {
        let a = from_iter([()]).map(|()| to_b.send(()).is_ok() && at_a.lock().unwrap().recv_timeout(patience).is_ok());
        let b = from_iter([()]).map(|()| to_a.send(()).is_ok() && at_b.lock().unwrap().recv_timeout(patience).is_ok());
        (a.count().collect(), b.count().collect())
    };
    assert_eq!(job.plan().mscr_count(), 2);
    let met = job.run_with(&Options::default().threads(2)).unwrap().value;
    assert_eq!(met, (vec![(true, 1)], vec![(true, 1)]));
}

#[test]
fn figure_four_is_one_mscr() {
    let job = pipeline! {
        let (i2, i4) = (from_iter([2]), from_iter([4]));
        let g1 = flatten([from_iter([1]).map(|x| (0, x)), i2.map(|x| (0, x))]).group_by_key();
        let g2 = flatten([i2.map(|x| (1, x)), from_iter([3]).map(|x| (1, x)), i4.map(|x| (1, x))]).group_by_key();
        let r = g2.combine_values(|a, b| a + b).map(|(_, sum)| sum * 2);
        let s = i4.map(|x| (2, x)).group_by_key().map(|(key, values)| key + values.sum::<i32>());
        (g1.map_values(|values| values.len()).collect(), r.collect(), s.collect())
    };
    assert_eq!(check!(1, job), (vec![(0, 2)], vec![18], vec![6]));
}

macro_rules! site_data {
    ($($setting:tt)*) => {
        pipeline! {
            #![plan($($setting)*)]
            let a = from_iter(["x", "y"]).map(|site| (site, site.len()));
            let b = from_iter(["x"]).map(|site| (site, 1));
            let c = from_iter(["x", "z"]).map(|site| (site, 2));
            let d = flatten([b, c]).map(|(site, n)| (site, n * 10));
            let e = from_iter(["y", "y"]).count().map(|(site, n)| (site, n + 1));
            let f = a.cogroup(d, e).map(|(site, (a, d, e))| (site, (a.len(), d.sum::<i32>(), e.sum::<u64>())));
            (a.len(), f.collect())
        }
    };
}

#[test]
fn site_data_is_two_mscrs_and_more_without_passes() {
    let expected = (2, owned(&[("x", (1, 30, 0)), ("y", (1, 0, 3)), ("z", (0, 20, 0))]));
    let in_order = |(n, rows)| (n, sorted(rows));
    assert_eq!(in_order(check!(2, site_data!(max_mscrs = 2))), expected);
    assert_eq!(in_order(check!(3, site_data!(skip(sink_flattens)))), expected);
    assert_eq!(
        in_order(check!(9, site_data!(skip(sink_flattens, lift_combiners, fuse, mscr)))),
        expected
    );
}

#[test]
fn related_groups_that_depend_on_each_other_are_two() {
    let job = pipeline! {
        let i = from_iter([1, 2]);
        let (a, b, c) = (i.map(|x| (0, x)), i.map(|x| (0, x * 10)), i.map(|x| (1, x * 100)));
        let u = flatten([a, b]).group_by_key().map(|(_, values)| (1, values.sum::<i32>()));
        flatten([u, c]).reduce_by_key(|a, b| a + b).collect()
    };
    assert_eq!(check!(2, job), [(1, 333)]);
}

#[test]
fn a_value_between_related_groups_makes_two() {
    let calls = AtomicU64::new(0);
    let job = pipeline! {
        let p = from_iter([1, 2, 3]).inspect(|_| _ = calls.fetch_add(1, SeqCst)).map(|x| (x % 2, x));
        let sums = p.group_by_key().combine_values(|a, b| a + b).collect_map();
        p.group_by_key().map(|(key, values)| (sums[&key], values.len())).collect()
    };
    assert_eq!(sorted(check!(2, job)), [(2, 1), (4, 2)]);
    assert_eq!(calls.into_inner(), 3);
}

#[test]
fn scaling_by_the_maximum_is_two() {
    let job = pipeline! {
        let x = from_iter([1, 2, 4]);
        let max = x.max();
        x.map(|v| v * 100 / max.unwrap()).collect()
    };
    assert_eq!(check!(2, job), [25, 50, 100]);
}

#[test]
fn a_partitioned_table_is_not_shuffled_again() {
    let job = pipeline! {
        let sums = from_iter([(1, 2), (1, 3), (2, 4)]).reduce_by_key(|a, b| a + b);
        let large = sums.filter(|(_, sum)| *sum > 4).map_values(|sum| sum * 2);
        sums.join(large).collect()
    };
    assert_eq!(job.plan().shuffle_count(), 1);
    assert_eq!(job.run().unwrap(), [(1, (5, 10))]);
}
