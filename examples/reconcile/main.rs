//! Checks a shop's export of invoices against a bank's export of payments.
//!
//! The invoices have the columns `invoice` and `total`. The payments have `reference` and
//! `amount`, with decimal commas.

#[path = "../common/mod.rs"]
mod common;
mod job;

fn main() -> Result<(), flume_runtime::BoxError> {
    flume_runtime::init();
    let [invoices, payments, output] = common::paths(
        "reconcile [INVOICES.csv [PAYMENTS.csv [DIFFERENCES.csv]]]",
        ["examples/data/invoices.csv", "examples/data/payments.csv", "target/output/reconcile.csv"],
    );
    let job = job::reconcile(&invoices, &payments, &output);
    let summary = job.run_with(&common::options()?)?.value;

    for reject in &summary.unreadable {
        eprintln!("left out {reject}");
    }
    println!("{} settled, {} to look into", summary.settled, summary.differences);
    println!("wrote {}", output.display());
    Ok(())
}
