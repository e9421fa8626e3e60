//! Public transforms that are made of private things.

#![deny(warnings, missing_docs)]

use std::hash::Hash;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const SHORTEST: usize = 2;

#[derive(Serialize, Deserialize)]
struct Tally(u64);

trait Weight {
    fn weight(&self) -> usize;
}

impl Weight for str {
    fn weight(&self) -> usize {
        self.len()
    }
}

macro_rules! one {
    () => {
        Tally(1)
    };
}

fn clean(word: &str) -> &str {
    word.trim_matches('!')
}

RUNTIME::pipeline! {
    fn split(lines: PCollection<&str>) -> PCollection<&str> {
        lines.flat_map(|line| line.split_whitespace())
    }

    /// The words that are long enough.
    pub fn words(lines: PCollection<&str>) -> PCollection<&str> {
        split(lines).map(clean).filter(|word| word.weight() >= crate::SHORTEST)
    }

    /// How many items have each key.
    pub fn count_by<T, K>(items: PCollection<T>, key: impl Fn(&T) -> K) -> PTable<K, u64>
    where
        K: Hash + Eq + Serialize + DeserializeOwned + 'static,
    {
        let tallies = items.map(|item| (key(&item), one!()));
        tallies.reduce_by_key(|a, b| Tally(a.0 + b.0)).map_values(|tally| tally.0)
    }
}

/// Transforms that call those of another module.
pub mod files {
    RUNTIME::pipeline! {
        use crate::{count_by, words};

        /// How many words have each length.
        pub fn lengths(path: &str) -> PTable<usize, u64> {
            count_by(words(read_lines(path)), |word| word.len().max(super::SHORTEST))
        }
    }
}

pub use files::lengths as word_lengths;
