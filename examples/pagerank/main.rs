//! Ranks pages by the links between them, in a loop that runs until the ranks settle.
//!
//! The input is CSV with the columns `from` and `to`.

#[path = "../common/mod.rs"]
mod common;
mod job;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let [input, output] = common::paths(
        "pagerank [LINKS.csv [RANKS.csv]]",
        ["examples/data/links.csv", "target/output/pagerank.csv"],
    );
    let highest = job::pagerank(&input, &output, 1e-6).run_with(&common::options()?)?.value;

    for (page, rank) in highest {
        println!("{rank:.4}  {page}");
    }
    println!("wrote {}", output.display());
    Ok(())
}
