use std::path::Path;

use flume_runtime::{Reject, pipeline};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Invoice<'a> {
    invoice: &'a str,
    total: f64,
}

#[derive(Deserialize)]
struct Payment<'a> {
    reference: &'a str,
    amount: f64,
}

#[derive(Serialize)]
struct Difference {
    invoice: String,
    problem: &'static str,
    billed_cents: Option<i64>,
    paid_cents: Option<i64>,
}

pub struct Summary {
    pub settled: u64,
    pub differences: u64,
    pub unreadable: Vec<Reject>,
}

/// Whole cents, so that sums compare exactly, under a reference as people should have typed it.
fn entry(reference: &str, amount: f64) -> (String, i64) {
    (reference.trim().to_uppercase(), (amount * 100.0).round() as i64)
}

fn problem(billed: Option<i64>, paid: Option<i64>) -> &'static str {
    match (billed, paid) {
        (None, _) => "no such invoice",
        (_, None) => "unpaid",
        _ if paid < billed => "underpaid",
        _ => "overpaid",
    }
}

pipeline!(
    /// Writes the invoices whose payments do not add up, in order. Unreadable rows are returned.
    pub fn reconcile(invoices: &Path, payments: &Path, output: &Path) -> Summary {
        let (invoices, bad_invoices) = read_csv::<Invoice>(invoices).with_rejects();
        let (payments, bad_payments) = read_csv::<Payment>(payments).decimal_comma().with_rejects();

        // Adding up first leaves one row for each invoice, however many instalments it has.
        let billed = invoices.map(|row| entry(row.invoice, row.total)).reduce_by_key(|a, b| a + b);
        let paid = payments.map(|row| entry(row.reference, row.amount)).reduce_by_key(|a, b| a + b);
        let (settled, open) =
            billed.full_join(paid).partition(|(_, (billed, paid))| billed == paid);

        open.sort()
            .map(|(invoice, (billed_cents, paid_cents))| Difference {
                invoice,
                problem: problem(billed_cents, paid_cents),
                billed_cents,
                paid_cents,
            })
            .write_csv(output)
            .for_spreadsheet();

        Summary {
            settled: settled.len(),
            differences: open.len(),
            unreadable: flatten([bad_invoices, bad_payments]).sort().collect(),
        }
    }
);
