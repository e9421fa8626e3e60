//! Runs the passes over a graph, and checks the invariants after each.

use crate::graph::{Consumers, Graph, NodeId, OpId, Port};
use crate::pass::{Pass, Skipped};
use crate::schedule::{self, Stage, Step};
use crate::{invariants, passes, sharing};

/// The plan of one straight run of statements: a job's body, a loop's, or an arm of a branch.
#[derive(Debug)]
pub struct Plan {
    pub graph: Graph,
    pub consumers: Consumers,
    pub stages: Vec<Stage>,
    pub steps: Vec<Step>,
}

impl Plan {
    /// The nodes that read `port`, once for each edge.
    pub fn readers(&self, port: Port) -> impl Iterator<Item = NodeId> {
        let readers = self.consumers[port.node].iter();
        readers.filter(move |(_, output)| *output == port.output).map(|&(reader, _)| reader)
    }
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
