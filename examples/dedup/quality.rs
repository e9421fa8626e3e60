//! Tells prose from menus, tables and spam, by the rules of DeepMind's Gopher corpus.

use serde::{Deserialize, Serialize};

const STOP_WORDS: [&str; 8] = ["the", "be", "to", "of", "and", "that", "have", "with"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Flaw {
    TooShort,
    TooLong,
    OddWordLength,
    ManySymbols,
    ManyBullets,
    ManyEllipses,
    FewLetters,
    FewStopWords,
}

/// Gives the first rule that `text` breaks.
pub fn check(text: &str) -> Result<(), Flaw> {
    let (mut words, mut characters, mut with_letters, mut stop_words) = (0, 0, 0, 0);
    for word in text.split_whitespace() {
        words += 1;
        characters += word.chars().count();
        with_letters += usize::from(word.chars().any(char::is_alphabetic));
        stop_words += usize::from(stop_words < 2 && STOP_WORDS.contains(&word));
    }
    let per_word = |count: usize| count as f64 / words as f64;
    let share_of_lines = |test: fn(&str) -> bool| {
        text.lines().filter(|line| test(line.trim())).count() as f64 / text.lines().count() as f64
    };
    let ellipses = text.matches("...").count() + text.matches('…').count();
    let rules = [
        (Flaw::TooShort, words < 50),
        (Flaw::TooLong, words > 100_000),
        (Flaw::OddWordLength, !(3.0..=10.0).contains(&per_word(characters))),
        (Flaw::ManySymbols, per_word(text.matches('#').count().max(ellipses)) > 0.1),
        (Flaw::ManyBullets, share_of_lines(|line| line.starts_with(['•', '-'])) > 0.9),
        (
            Flaw::ManyEllipses,
            share_of_lines(|line| line.ends_with("...") || line.ends_with('…')) > 0.3,
        ),
        (Flaw::FewLetters, per_word(with_letters) < 0.8),
        (Flaw::FewStopWords, stop_words < 2),
    ];
    rules.into_iter().find(|&(_, is_broken)| is_broken).map_or(Ok(()), |(flaw, _)| Err(flaw))
}
