//! The places where a source that can skip is read.

use flume_plan::graph::NodeId;

use crate::program::{OpId, Program, RegionId, Root, Skips, SourceFilter, Ty, VarId, Wanted, Work};

/// One stage's read of a source that can skip.
#[derive(Clone, Copy)]
pub struct Scan {
    pub region: RegionId,
    pub node: NodeId,
    pub op: OpId,
    pub source: VarId,
    pub record: Ty,
    pub with_file: bool,
    pub with_rejects: bool,
    pub skips: Skips,
}

impl Scan {
    pub fn filter(&self, wanted: Wanted) -> SourceFilter {
        SourceFilter { wanted, record: self.record }
    }
}

pub fn scans(program: &Program) -> Vec<Scan> {
    let mut scans = Vec::new();
    for region in (0..program.regions.len()).map(RegionId) {
        for (node, planned) in program.plan(region).graph.live() {
            let op = &program.ops[planned.op];
            if let Work::Root(Root::Source {
                source,
                record: Some(record),
                with_file,
                with_rejects,
                skips,
                ..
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
                    with_rejects: *with_rejects,
                    // A reject is made of a whole row, whatever a filter would have said of it.
                    skips: if *with_rejects { Skips::Partitions } else { *skips },
                });
            }
        }
    }
    scans
}
