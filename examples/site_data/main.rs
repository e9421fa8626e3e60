//! SiteData, figure 5 of the FlumeJava paper: four inputs, two outputs and two MSCRs.
//!
//! The input is a directory with the four files that `examples/data/sites` has.

#[path = "../common/mod.rs"]
mod common;
mod job;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let [input, owners, profiles] = common::paths(
        "site_data [INPUT_DIRECTORY [OWNERS.csv [PROFILES.csv]]]",
        ["examples/data/sites", "target/output/owners.csv", "target/output/profiles.csv"],
    );
    let job = job::site_data(&input, &owners, &profiles);
    println!("{}", job.plan());
    let sites = job.run_with(&common::options()?)?.value;

    println!("{sites} sites; wrote {} and {}", owners.display(), profiles.display());
    Ok(())
}
