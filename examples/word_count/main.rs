//! Counts words: `word_count [FILE, GLOB or DIRECTORY]...`, by default in Flume's own docs.

#[path = "../common/mod.rs"]
mod common;
mod job;

use std::path::PathBuf;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let mut inputs: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if inputs.is_empty() {
        inputs = vec![common::in_repository("README.md"), common::in_repository("docs/*.md")];
    }
    let summary = job::word_count(&inputs, 10).run_with(&common::options()?)?.value;

    println!("{} words, {} distinct", summary.words, summary.distinct);
    for (word, count) in summary.most_frequent {
        println!("{count:>10}  {word}");
    }
    Ok(())
}
