//! Makes a corpus with planted duplicates and flaws.
//!
//! Each document has the number of the `family` that it was made from. Of every ten families, one has
//! an exact copy, one has a chain of near-copies, one is too short and one is mostly numbers.

use std::path::Path;

use fastrand::Rng;
use flume_runtime::pipeline;
use serde_json::{Value, json};

/// Each near-copy changes a hundredth of the words of the one before it.
pub const NEAR_COPIES: u64 = 3;

fn word(random: &mut Rng) -> String {
    if random.u8(..4) == 0 {
        return ["the", "of", "and", "with", "that"][random.usize(..5)].to_owned();
    }
    // Common words are short, and much commoner than rare ones.
    let rank = 50_000_f64.powf(random.f64()) as u64;
    let mut letters = Rng::with_seed(rank);
    (0..4 + rank.ilog10()).map(|_| letters.lowercase()).collect()
}

fn family(number: u64) -> Vec<Value> {
    let random = &mut Rng::with_seed(number);
    let length = if number % 10 == 2 { 20 } else { random.usize(300..900) };
    let mut words: Vec<String> = (0..length).map(|_| word(random)).collect();
    if number % 10 == 3 {
        words.iter_mut().step_by(2).for_each(|word| *word = random.u32(1000..9999).to_string());
    }
    let copies = [1, NEAR_COPIES].get(number as usize % 10).copied().unwrap_or(0);
    let documents = (0..=copies).map(|copy| {
        if number % 10 == 1 && copy > 0 {
            (0..length / 100)
                .for_each(|_| words[random.usize(..length)] = format!("new{}", word(random)));
        }
        let lines: Vec<_> = words.chunks(40).map(|line| line.join(" ") + ".").collect();
        let metadata =
            json!({ "family": number, "url": format!("https://example.com/{number}/{copy}") });
        json!({ "id": format!("{number}-{copy}"), "text": lines.join("\n"), "metadata": metadata })
    });
    documents.collect()
}

pipeline!(
    /// A family makes about 4 KB of text.
    pub fn write(folder: &Path, families: u64, files: usize) {
        let documents = from_iter(0..families).flat_map(family).reshuffle();
        documents.write_jsonl(folder).compress("gzip").shards(files);
    }
);
