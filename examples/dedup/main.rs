//! Cleans a text corpus for training: `dedup [INPUT] [OUTPUT/]`.
//!
//! The input is JSON Lines with a `text` field, compressed or not. Documents that fail a quality rule,
//! exact duplicates and near-duplicates are dropped, and the rest are written in shards with all their
//! fields. With no input it cleans a made-up corpus; `dedup sample FOLDER/ FAMILIES [FILES]` writes a larger one.

#[path = "../common/mod.rs"]
mod common;
mod job;
mod minhash;
mod quality;
mod sample;

const SHARDS: usize = 8;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let (options, arguments) = (common::options()?, Vec::from_iter(std::env::args().skip(1)));
    if let [command, folder, families, files @ ..] = &arguments[..]
        && command == "sample"
    {
        let files = files.first().map_or(Ok(SHARDS), |files| files.parse())?;
        sample::write(folder.as_ref(), families.parse()?, files).run_with(&options)?;
        return Ok(());
    }
    let defaults = ["target/output/corpus/", "target/output/cleaned/"];
    let [input, output] = common::paths("dedup [INPUT] [OUTPUT/]", defaults);
    if arguments.is_empty() {
        sample::write(&input, 500, SHARDS).run_with(&options)?;
    }
    let summary = job::dedup(&input, &output, SHARDS).run_with(&options)?.value;

    println!("{:>10}  read", summary.read);
    for (flaw, count) in summary.flawed {
        println!("{count:>10}  {flaw:?}");
    }
    println!("{:>10}  exact duplicates", summary.exact_duplicates);
    println!("{:>10}  near-duplicates", summary.near_duplicates);
    println!("{:>10}  kept, in {}", summary.kept, output.display());
    Ok(())
}
