use std::path::PathBuf;

use flume_runtime::pipeline;

pub struct Summary {
    pub words: u64,
    pub distinct: u64,
    pub most_frequent: Vec<(String, u64)>,
}

pipeline!(
    /// Counts words, whatever their case. All three results come from one pass and one shuffle.
    pub fn word_count(inputs: &[PathBuf], shown: usize) -> Summary {
        let counts = read_lines(inputs)
            .flat_map(|line| line.split(|c: char| !c.is_alphabetic()))
            .filter(|word| !word.is_empty())
            .map(|word| word.to_lowercase())
            .count();

        let words = counts.values().sum();
        let distinct = counts.len();
        // Short words say little. Of equally frequent ones, the first in the alphabet wins.
        let long = counts.filter(|(word, _)| word.chars().count() >= 5);
        let most_frequent = long.top_by(shown, |a, b| a.1.cmp(&b.1).then(b.0.cmp(&a.0)));
        Summary { words, distinct, most_frequent }
    }
);
