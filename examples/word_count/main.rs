//! Shows a plan, and counts words: `word_count [FILE, GLOB or DIRECTORY]...`, by default in Flume's own docs.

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
    let job = job::word_count(&inputs, 10);
    println!("{}", job.plan());
    let summary = job.run_with(&common::options()?)?.value;

    println!("{} words, {} distinct. The commonest long ones:", summary.words, summary.distinct);
    let most = summary.most_frequent.first().map_or(1, |&(_, count)| count);
    for (word, count) in summary.most_frequent {
        println!("{word:>14} {} {count}", "█".repeat((40 * count).div_ceil(most) as usize));
    }
    Ok(())
}
