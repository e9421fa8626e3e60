//! The `push_filters` pass: tells a file source what the filters after it will drop.
//!
//! It changes no graph, and each closure still runs on all that its source gives. So whatever is
//! not understood costs only speed. The runtime decides what the types allow, and whether
//! each method that was taken by its name is the standard one.

mod closure;
mod condition;
mod join_keys;
mod listing;
mod patterns;
mod probes;
mod purity;
mod scan;
mod scope;
mod text;
mod wanted;

use std::collections::BTreeMap;

pub use self::condition::{operand_of, operand_of_field};
use self::scan::{Scan, scans};
use self::wanted::Search;
use crate::program::{Program, Skips, VarId};
use flume_plan::outline::push_new;

pub fn push(program: &mut Program) {
    let mut by_source = BTreeMap::<VarId, Vec<Scan>>::new();
    for scan in scans(program) {
        by_source.entry(scan.source).or_default().push(scan);
    }
    for (source, scans) in by_source {
        let mut texts = Vec::new();
        for scan in scans.iter().filter(|scan| scan.skips == Skips::Rows) {
            if let Some(wanted) = Search::new(program, scan, &|_, _| true).wanted() {
                texts.push(format!("`{}`", wanted.text()));
                program.pushed.readers.insert((scan.region, scan.node), scan.filter(wanted));
            }
            if let Some(keyed) = join_keys::find(program, scan) {
                texts.push(format!("a join's keys, as values of `{}`,", keyed.field));
                program.pushed.joins.insert((scan.region, scan.node), keyed);
            }
        }
        if let Some(wanted) = listing::wanted(program, &scans) {
            if texts.is_empty() {
                texts.push(format!("`{}`, for partitions only,", wanted.text()));
            }
            listing::keep_variables(program, source, &wanted);
            program.pushed.listings.insert(source, scans[0].filter(wanted));
        }
        let label = program.ops[scans[0].op].label;
        for note in
            label.into_iter().flat_map(|label| texts.iter().map(move |text| (label, text.clone())))
        {
            push_new(&mut program.outline.pushed, note);
        }
    }
}
