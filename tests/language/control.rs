//! Loops and branches around collections.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use flume_runtime::pipeline;

use crate::{Folder, sorted};

pipeline! {
    /// Each node's distance from node 0, and the number of rounds that it took.
    fn distances(edges: &[(u8, u8)], calls: &AtomicU64) -> (Vec<(u8, u32)>, u32) {
        let edges = from_iter(edges.iter().copied()).inspect(|_| _ = calls.fetch_add(1, SeqCst));
        let mut known = from_iter([(0, 0)]);
        let mut rounds = 0;
        loop {
            let further = edges.join(known).map(|(_, (to, distance))| (to, distance + 1));
            let next = flatten([known, further]).reduce_by_key(u32::min);
            let is_stable = next.len() == known.len();
            known = next;
            rounds += 1;
            if is_stable {
                break;
            }
        }
        (known.collect(), rounds)
    }

    fn optional_steps(input: &Path, least: Option<usize>, debug: Option<&Path>, calls: &AtomicU64) -> Vec<String> {
        let mut lines = read_lines(input);
        if let Some(least) = least {
            lines = lines.filter(|line| line.len() >= least);
        }
        let traced = lines.inspect(|_| _ = calls.fetch_add(1, SeqCst));
        if let Some(path) = debug {
            let prefix = "seen";
            traced.count().map(|(line, n)| format!("{prefix} {line} {n}")).write_lines(path);
        }
        from_iter([String::new()]).filter(String::is_empty).write_lines(input.with_extension("done"));
        lines.collect()
    }

    fn choose(mode: u8, missing: &Path) -> Vec<u64> {
        let x = from_iter([1_u64, 2]);
        let y = match mode {
            0 => x,
            1 => read_lines(missing).map(|line| line.len() as u64),
            n if n < 9 => x.map(|v| v * u64::from(n)),
            _ => {
                let total = x.sum();
                x.map(|v| v + total)
            }
        };
        y.collect()
    }
}

#[test]
fn a_loop_carries_collections_and_computes_outer_ones_once() {
    let calls = AtomicU64::new(0);
    let (known, rounds) = distances(&[(0, 1), (1, 2), (0, 2), (2, 3)], &calls).run().unwrap();
    assert_eq!((sorted(known), rounds), (vec![(0, 0), (1, 1), (2, 1), (3, 2)], 3));
    assert_eq!(calls.into_inner(), 4);
}

#[test]
fn for_and_while_have_run_time_bounds() {
    for rounds in [0, 3] {
        let job = pipeline! {
            let mut x = from_iter(["a"]);
            let mut total = 0;
            for round in 0..rounds {
                if round == 1 {
                    continue;
                }
                x = x.map(|text| format!("{text}{round}"));
                total += x.len();
            }
            let mut y = from_iter(0..20);
            while y.len() > 3 {
                y = y.filter(|n| n % 2 == 0).map(|n| n / 2);
            }
            (x.collect().concat(), total, y.collect())
        };
        let (text, total) = if rounds == 0 { ("a", 0) } else { ("a02", 2) };
        assert_eq!(job.run().unwrap(), (text.to_owned(), total, vec![0, 1, 2]));
    }
}

#[test]
fn a_jump_from_a_nested_region_keeps_what_was_assigned() {
    let job = pipeline! {
        let mut x = from_iter([1]);
        'outer: for _ in 0..5 {
            for _ in 0..2 {
                let old = x;
                x = x.map(|v| v * 2);
                if old.sum() > 3 {
                    x = flatten([x, old]);
                    break 'outer;
                }
            }
            x = x.map(|v| v + 1);
        }
        x.collect()
    };
    assert_eq!(sorted(job.run().unwrap()), [5, 10]);
}

#[test]
fn a_sink_after_a_break_is_not_written() {
    let folder = Folder::new();
    let job = pipeline! {
        let x = from_iter([7]);
        for round in 0..3 {
            x.write_lines(folder.path(&format!("before{round}")));
            if round == 1 {
                break;
            }
            x.write_lines(folder.path(&format!("after{round}")));
        }
    };
    job.run().unwrap();
    let written = ["before0", "after0", "before1", "after1", "before2"]
        .map(|name| folder.path(name).exists());
    assert_eq!(written, [true, true, true, false, false]);
}

#[test]
fn an_arm_that_is_not_taken_touches_no_file() {
    let (folder, calls) = (Folder::new(), AtomicU64::new(0));
    let (input, debug) = (folder.file("in", "a\nbb\n"), folder.path("debug"));
    assert_eq!(optional_steps(&input, None, None, &calls).run().unwrap(), ["a", "bb"]);
    assert!(!debug.exists());
    assert_eq!(optional_steps(&input, Some(2), Some(&debug), &calls).run().unwrap(), ["bb"]);
    assert_eq!(folder.lines("debug"), ["seen bb 1"]);
}

#[test]
fn a_collection_that_only_an_untaken_arm_reads_is_not_computed() {
    let (folder, calls, writes) = (Folder::new(), AtomicU64::new(0), false);
    let job = pipeline! {
        let x = from_iter(0..9).inspect(|_| _ = calls.fetch_add(1, SeqCst));
        if writes {
            x.write_lines(folder.path("out"));
        }
    };
    job.run().unwrap();
    assert_eq!(calls.into_inner(), 0);
}

#[test]
fn a_match_gives_a_collection() {
    let missing = Path::new("no such file");
    let results = [0, 3, 9].map(|mode| choose(mode, missing).run().unwrap());
    assert_eq!(results, [[1, 2], [3, 6], [4, 5]]);
    assert!(choose(1, missing).run().is_err());
}

#[test]
fn branches_and_blocks_give_values_and_tuples() {
    for counts in [true, false] {
        let job = pipeline! {
            let x = from_iter([5_u64, 6]);
            let k = 1;
            let shifted = {
                let k = 10;
                x.map(|v| v + k)
            };
            let (y, n) = if counts { (shifted, x.len()) } else if k > 5 { (x, 1) } else { (x.map(|v| v * k), 0) };
            (y.collect(), n + if counts { x.sum() } else { 100 })
        };
        assert_eq!(job.run().unwrap(), if counts { (vec![15, 16], 13) } else { (vec![5, 6], 100) });
    }
}
