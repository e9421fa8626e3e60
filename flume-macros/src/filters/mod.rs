//! The `push_filters` pass: tells a file source what the filters after it will drop.
//!
//! It changes no graph, and each closure still runs on all that its source gives. So whatever is
//! not understood costs only speed. The runtime decides what the types allow.

mod closure;
mod condition;
mod join_keys;
mod listing;
mod patterns;
mod purity;
mod scope;
mod text;
mod wanted;

use std::collections::BTreeMap;

pub use self::condition::operand_of;
pub use self::join_keys::KeyedField;
use self::wanted::Search;
pub use self::wanted::Wanted;
use crate::program::{OpId, Program, RegionId, Root, Skips, Ty, VarId, Work};
use flume_plan::graph::NodeId;
use flume_plan::outline::push_new;

/// What each source is told.
#[derive(Default)]
pub struct Pushed {
    /// For the source that a variable holds, while it lists its files.
    pub listings: BTreeMap<VarId, SourceFilter>,
    /// For the root of a stage, while it reads.
    pub readers: BTreeMap<(RegionId, NodeId), SourceFilter>,
    pub joins: BTreeMap<(RegionId, NodeId), KeyedField>,
}

pub struct SourceFilter {
    pub wanted: Wanted,
    pub record: Ty,
}

/// One stage's read of a source that can skip.
#[derive(Clone, Copy)]
struct Scan {
    region: RegionId,
    node: NodeId,
    op: OpId,
    source: VarId,
    record: Ty,
    with_file: bool,
    skips: Skips,
}

impl Scan {
    fn filter(&self, wanted: Wanted) -> SourceFilter {
        SourceFilter { wanted, record: self.record }
    }
}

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

fn scans(program: &Program) -> Vec<Scan> {
    let mut scans = Vec::new();
    for region in (0..program.regions.len()).map(RegionId) {
        for (node, planned) in program.plan(region).graph.live() {
            let op = &program.ops[planned.op];
            // A reject is made of a whole row, whatever a filter would have said of it.
            if let Work::Root(Root::Source {
                source,
                record: Some(record),
                with_file,
                with_rejects: false,
                skips,
            }) = &op.work
                && *skips != Skips::Nothing
            {
                scans.push(Scan {
                    region,
                    node,
                    op: planned.op,
                    source: source.captures[0].variable,
                    record: *record,
                    with_file: *with_file,
                    skips: *skips,
                });
            }
        }
    }
    scans
}
