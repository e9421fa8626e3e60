//! `shuffle` and `random_split`, and `try_flat_map` on the way to them.

use std::path::Path;

use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

use crate::settings;

#[derive(Serialize, Deserialize)]
struct Word<'a> {
    text: &'a str,
}

pipeline! {
    fn shuffled(input: &Path, output: &Path, seed: u64) -> Vec<String> {
        let words = read_lines(input).try_flat_map(|line| Ok(std::iter::repeat_n(line, line.parse::<usize>()?.min(2))));
        let words = words.map(|text| Word { text }).reshuffle().shuffle(seed).map(|word| word.text);
        words.write_lines(output);
        words.collect()
    }

    fn split(input: &Path) -> [Vec<String>; 3] {
        let lines = read_lines(input);
        let (train, test) = lines.random_split(0.9, 7);
        [train.collect(), test.collect(), lines.sample(0.9, 7).collect()]
    }
}

fn numbers(folder: &Path) -> std::path::PathBuf {
    let (path, lines) = (folder.join("numbers"), (2..2002).map(|n| format!("{n}\n")));
    std::fs::write(&path, String::from_iter(lines)).unwrap();
    path
}

#[test]
fn a_seed_gives_one_order_in_which_copies_are_apart() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (numbers(folder.path()), folder.path().join("out"));
    let [mut order, again] =
        settings().map(|options| shuffled(&input, &output, 1).run_with(&options).unwrap().value);
    assert!(order == again && std::fs::read_to_string(&output).unwrap().lines().eq(&order));
    assert!(order != shuffled(&input, &output, 2).run().unwrap());
    assert!(order.windows(2).filter(|pair| pair[0] == pair[1]).count() < 10);
    order.sort_by_key(|text| text.parse::<u32>().unwrap());
    assert!(order.into_iter().eq((4..4004).map(|n| (n / 2).to_string())));

    std::fs::write(&input, "1\nx\n").unwrap();
    let error = shuffled(&input, &output, 1).run().unwrap_err().to_string();
    assert!(error.contains("numbers:2") && error.contains("invalid digit"), "{error}");
}

#[test]
fn a_split_is_a_sample_and_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let input = numbers(folder.path());
    let [one, other] = settings().map(|options| split(&input).run_with(&options).unwrap().value);
    assert!(one == other);
    let [train, test, sample] = one;
    assert!(train == sample && (150..250).contains(&test.len()));
    assert!(train.len() + test.len() == 2000 && test.iter().all(|line| !train.contains(line)));
}
