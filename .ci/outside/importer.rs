//! Imports the library's transforms, and gives each of its private names another meaning.

#![deny(warnings)]
#![allow(dead_code, unused_macros)]

const SHORTEST: usize = 100;

struct Tally;

trait Weight {
    fn weight(&self) -> usize {
        0
    }
}

impl Weight for str {}

macro_rules! one {
    () => {
        2
    };
}

fn clean(_: &str) -> &'static str {
    "wrong"
}

fn split() {}

RUNTIME::pipeline! {
    use library::{count_by, word_lengths, words as long_words};

    #[plan(max_mscrs = 1)]
    fn initials(input: &str) -> Vec<(u8, u64)> {
        let words = long_words(read_lines(input)).filter(|word| *word != "or");
        count_by(words, |word| word.as_bytes()[0]).filter(|(_, n)| *n > 1).collect()
    }

    fn initials_in_place(input: &str) -> Vec<(u8, u64)> {
        let words = read_lines(input).flat_map(|line| line.split(' '));
        words.map(|word| word.as_bytes()[0]).count().collect()
    }

    fn lengths(input: &str) -> Vec<(usize, u64)> {
        word_lengths(input).sort().collect()
    }
}

fn main() -> RUNTIME::Result<()> {
    let (input, options) = ("words.txt", RUNTIME::Options::from_env()?);
    std::fs::write(input, "!to be! or\nnot to be\nto a\n").unwrap();

    let plan = initials(input).plan();
    assert_eq!((plan.mscr_count(), plan.shuffle_count()), (1, 1), "{plan}");
    let mut imported = initials(input).run_with(&options)?;
    imported.value.sort_unstable();
    assert_eq!(imported.value, [(b'b', 2), (b't', 3)]);
    let in_place = initials_in_place(input).run_with(&options)?;
    assert_eq!(imported.report.stages.len(), in_place.report.stages.len(), "{plan}");

    assert_eq!(lengths(input).run()?, [(2, 6), (3, 1)]);
    let by_path = RUNTIME::pipeline! { library::words(read_lines(input)).len() };
    assert_eq!(by_path.run()?, 7);
    Ok(())
}
