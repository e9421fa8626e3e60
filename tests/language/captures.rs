//! A closure sees its variables as they were where it was written, and a checkpoint knows them all.
//! The changes that the macro cannot see are compile errors, in `ui-tests/types`.

#![allow(
    non_snake_case,
    clippy::toplevel_ref_arg,
    reason = "odd spellings are what is being tested"
)]

use std::path::Path;

use flume_runtime::{Job, JobBody, Options, pipeline};

use crate::Folder;

#[test]
fn a_later_change_is_not_seen() {
    let counts = pipeline! {
        let numbers = from_iter(0..10);
        let mut k = 3;
        let by_pattern = numbers.filter(|n| *n < k);
        let ref mut alias = k;
        *alias = 5;
        let by_arm = numbers.filter(|n| *n < k);
        if let ref mut alias @ 0.. = k {
            *alias = 7;
        }
        let by_closure = numbers.filter(|n| *n < k);
        (0..2).for_each(|_| k += 1);
        (by_pattern.len(), by_arm.len(), by_closure.len(), k)
    };
    assert_eq!(counts.run().unwrap(), (3, 5, 7, 9));
}

#[test]
fn a_change_later_in_the_same_arm_is_not_seen() {
    let on = true;
    let kept = pipeline! {
        let mut wanted = vec![1];
        let mut numbers = from_iter(0..10);
        if on {
            numbers = numbers.filter(|n| wanted.contains(n));
            wanted.push(2);
        }
        numbers.collect()
    };
    assert_eq!(kept.run().unwrap(), [1]);
}

#[test]
fn other_fields_and_generic_functions_stay_free() {
    struct Settings {
        limit: u32,
        items: Vec<u32>,
    }
    fn same<T>(value: T) -> T {
        value
    }
    let settings = Settings { limit: 3, items: vec![1, 2] };
    let total = pipeline! {
        let small = from_iter(0..10).filter(|n| same(*n) < settings.limit);
        let offset = same(100);
        flatten([small, from_iter(settings.items)]).sum() + offset
    };
    assert_eq!(total.run().unwrap(), 106);
}

pipeline! {
    fn capitalized(input: &Path, Factor: usize) -> Vec<(usize, u64)> {
        read_lines(input).map(|line| line.len() * Factor).count().collect()
    }

    fn in_a_pattern(input: &Path, factor: Option<usize>) -> Vec<(usize, u64)> {
        match factor {
            Some(Factor) => read_lines(input).map(|line| line.len() * Factor).count().collect(),
            None => Vec::new(),
        }
    }

    fn in_the_closures_macro(input: &Path, factor: usize) -> Vec<(usize, u64)> {
        let scaled = read_lines(input).map(|line| {
            macro_rules! scale { ($n:expr) => { $n * factor }; }
            scale!(line.len())
        });
        scaled.count().collect()
    }

    fn in_the_jobs_macro(input: &Path, factor: usize) -> Vec<(usize, u64)> {
        macro_rules! scale { ($n:expr) => { $n * factor }; }
        read_lines(input).map(|line| scale!(line.len())).count().collect()
    }

    fn in_a_format_string(input: &Path, r#type: usize) -> Vec<(usize, u64)> {
        read_lines(input).map(|_| format!("{type}").parse::<usize>().unwrap()).count().collect()
    }
}

fn resumed<T>(job: Job<T, impl JobBody<T>>, folder: &Folder) -> T {
    job.run_with(&Options::new().checkpoint_dir(folder.path("checkpoints"))).unwrap().value
}

#[test]
fn a_checkpoint_is_not_reused_after_a_variable_has_changed() {
    let folder = Folder::new();
    let input = &folder.file("input", "a\n");
    for factor in [2, 3] {
        let results = [
            resumed(capitalized(input, factor), &folder),
            resumed(in_a_pattern(input, Some(factor)), &folder),
            resumed(in_the_closures_macro(input, factor), &folder),
            resumed(in_the_jobs_macro(input, factor), &folder),
            resumed(in_a_format_string(input, factor), &folder),
        ];
        assert_eq!(results, [[(factor, 1)]; 5]);
    }
}
