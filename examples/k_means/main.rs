//! Divides points into three clusters, by Lloyd's k-means algorithm.
//!
//! The input is CSV with the columns `x` and `y`.

#[path = "../common/mod.rs"]
mod common;
mod job;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let [input, output] = common::paths(
        "k_means [POINTS.csv [CLUSTERS.csv]]",
        ["examples/data/points.csv", "target/output/k_means.csv"],
    );
    let centres = job::k_means(&input, &output, 3).run_with(&common::options()?)?.value;

    for (cluster, centre) in centres.iter().enumerate() {
        println!("cluster {cluster} is around ({:.2}, {:.2})", centre.x, centre.y);
    }
    println!("wrote {}", output.display());
    Ok(())
}
