//! Finds the terms that set each text file apart from the others, by TF-IDF.

#[path = "../common/mod.rs"]
mod common;
mod job;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let [input, output] = common::paths(
        "tf_idf [DOCUMENTS [SCORES.csv]]",
        ["examples/data/notes", "target/output/tf_idf.csv"],
    );
    let best = job::tf_idf(&input, &output).run_with(&common::options()?)?.value;

    for (document, (term, score)) in best {
        println!("{score:.3}  {term:<12}  {document}");
    }
    println!("wrote {}", output.display());
    Ok(())
}
