//! Values in conditions, which are computed only where Rust would evaluate them.

use std::path::Path;

use flume_runtime::pipeline;

use crate::Folder;

pipeline! {
    fn has_lines(path: &Path) -> bool {
        path.exists() && read_lines(path).len() > 0
    }

    fn divides(by: u32) -> bool {
        let numbers = from_iter([6_u32, 9]);
        let is_exact = by == 0 || numbers.map(|n| n % by).sum() == 0;
        is_exact && numbers.len() == 2
    }

    #[plan(max_mscrs = 1)]
    fn both_have_rows() -> bool {
        let (even, odd) = from_iter(0..3).partition(|n| n % 2 == 0);
        even.len() > 0 && odd.len() > 0
    }

    fn chained(least: Option<u32>) -> u32 {
        let numbers = from_iter(0..5_u32);
        if let Some(least) = least && least > 0 && numbers.filter(|n| n / least > 0).len() > 2 {
            least
        } else {
            100
        }
    }

    fn drained(mut limits: Vec<u32>) -> Vec<u32> {
        let numbers = from_iter(0..5_u32);
        while let Some(limit) = limits.pop() && numbers.filter(|n| *n > limit).len() > 0 {}
        limits
    }

    fn guarded(limit: Option<u64>) -> u32 {
        let numbers = from_iter(0..5_u32);
        match limit {
            Some(limit) if numbers.len() > limit => numbers.sum(),
            _ => 0,
        }
    }
}

#[test]
fn the_right_of_a_short_circuit_runs_only_if_it_is_reached() {
    let folder = Folder::new();
    assert!(!has_lines(&folder.path("none")).run().unwrap());
    assert!(has_lines(&folder.file("some", "a\n")).run().unwrap());
    assert_eq!([0, 2, 3].map(|by| divides(by).run().unwrap()), [true, false, true]);
    assert!(both_have_rows().run().unwrap());
}

#[test]
fn a_let_chain_binds_for_the_values_after_it() {
    let found = [None, Some(0), Some(2), Some(3)].map(|least| chained(least).run().unwrap());
    assert_eq!(found, [100, 100, 2, 100]);
    assert_eq!(drained(vec![1, 9, 3, 2]).run().unwrap(), [1]);
}

#[test]
fn a_guard_takes_the_length_of_a_named_collection() {
    assert_eq!([Some(4), Some(5)].map(|limit| guarded(limit).run().unwrap()), [10, 0]);
}

pipeline! {
    /// So many paths reach `map_init` that they share its code, and its state is in a cell.
    fn state_in_shared_code_of_an_arm(on: bool) -> u64 {
        let mut numbers = from_iter(0..4_u64);
        if on {
            let some = flatten([numbers, numbers, numbers, numbers]).map(|n| n + 1);
            let more = flatten([some, some, some, some]).map(|n| n - 1);
            numbers = flatten([more, more, more, more]).map_init(|| 100, |base, n| *base + n);
        }
        numbers.sum()
    }
}

#[test]
fn an_operator_with_state_can_follow_many_flattens_inside_an_arm() {
    assert_eq!(state_in_shared_code_of_an_arm(true).run().unwrap(), 64 * 406);
    assert_eq!(state_in_shared_code_of_an_arm(false).run().unwrap(), 6);
}
