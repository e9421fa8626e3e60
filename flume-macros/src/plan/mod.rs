//! The planner. It sees user code only as opaque operator ids, and is deterministic.

mod clusters;
pub mod description;
pub mod graph;
mod invariants;
pub mod passes;
#[cfg(test)]
mod random_graphs;
mod schedule;
mod sharing;
#[cfg(test)]
mod sketch;

pub use schedule::Step;

use graph::{Graph, NodeId, OpId, Port};
use std::collections::BTreeSet;

/// A pass that `#[plan(skip(..))]` can turn off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    SinkFlattens,
    LiftCombiners,
    FusionBlocks,
    Fuse,
    Mscr,
}

impl Pass {
    pub const ALL: [Self; 5] =
        [Self::SinkFlattens, Self::LiftCombiners, Self::FusionBlocks, Self::Fuse, Self::Mscr];

    pub fn name(self) -> &'static str {
        match self {
            Self::SinkFlattens => "sink_flattens",
            Self::LiftCombiners => "lift_combiners",
            Self::FusionBlocks => "fusion_blocks",
            Self::Fuse => "fuse",
            Self::Mscr => "mscr",
        }
    }
}

pub type Skipped = BTreeSet<Pass>;

/// One generated function: a root that reads, and everything fused to it.
#[derive(Debug)]
pub struct Stage {
    /// In topological order, so the root is first.
    pub nodes: Vec<NodeId>,
    /// Outputs whose downstream code is emitted once and called, not pasted at each use.
    pub shared: BTreeSet<Port>,
}

/// The plan of one straight run of statements: a job's body, a loop's, or an arm of a branch.
#[derive(Debug)]
pub struct Plan {
    pub graph: Graph,
    pub consumers: graph::Consumers,
    pub stages: Vec<Stage>,
    pub steps: Vec<Step>,
}

/// Runs every pass over `graph`. Operators that it adds take their ids from `next_op`.
///
/// An `Err` is a fault of the planner's own, and names the pass.
pub fn plan(mut graph: Graph, skipped: &Skipped, next_op: &mut OpId) -> Result<Plan, String> {
    graph.prune();
    invariants::check(&graph, "lowering")?;
    let rewrites = [
        (Pass::SinkFlattens, passes::sink_flattens::run as fn(&mut Graph)),
        (Pass::LiftCombiners, passes::lift_combiners::run),
        (Pass::FusionBlocks, passes::place_fusion_blocks::run),
    ];
    for (pass, run) in rewrites.into_iter().filter(|(pass, _)| !skipped.contains(pass)) {
        run(&mut graph);
        invariants::check(&graph, pass.name())?;
    }
    let mut clusters = passes::fuse::run(&mut graph, !skipped.contains(&Pass::Fuse), next_op);
    invariants::check_stages(&graph, &clusters, Pass::Fuse.name())?;
    if !skipped.contains(&Pass::Mscr) {
        passes::fuse_mscrs::share_inputs(&mut graph, &mut clusters);
        invariants::check_stages(&graph, &clusters, Pass::Mscr.name())?;
    }
    let consumers = graph.consumers();
    let stages: Vec<Stage> = clusters
        .stages(&graph)
        .into_iter()
        .map(|nodes| Stage { shared: sharing::choose(&graph, &consumers, &nodes), nodes })
        .collect();
    let steps = schedule::order(&graph, &stages);
    invariants::check_steps(&graph, &stages, &steps)?;
    Ok(Plan { graph, consumers, stages, steps })
}
