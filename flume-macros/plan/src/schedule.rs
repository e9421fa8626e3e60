//! Orders stages among the driver's statements.
//!
//! Statements run as written and actions as soon as they can. Stages run as late as they can, so
//! that bad paths are refused before any work and independent stages run together.

use std::collections::BTreeSet;

use crate::graph::{Graph, Kind, NodeId, OpId, Port, reachable, topological_order};

/// One generated function: a root that reads, and everything fused to it.
#[derive(Debug)]
pub struct Stage {
    /// In topological order, so the root is first.
    pub nodes: Vec<NodeId>,
    /// Outputs whose downstream code is emitted once and called, not pasted at each use.
    pub shared: BTreeSet<Port>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Driver(OpId),
    /// Stages that the runner orders by their datasets.
    Batch(Vec<usize>),
}

/// The graph with each stage as one unit, named by its root node.
struct Units<'a> {
    graph: &'a Graph,
    stage_at: Vec<Option<usize>>,
    predecessors: Vec<Vec<usize>>,
    /// Those not yet run, in topological order.
    pending: Vec<usize>,
    done: Vec<bool>,
    steps: Vec<Step>,
}

pub fn order(graph: &Graph, stages: &[Stage]) -> Vec<Step> {
    let size = graph.nodes.len();
    let mut unit_of: Vec<usize> = (0..size).collect();
    let mut stage_at = vec![None; size];
    for (index, stage) in stages.iter().enumerate() {
        stage_at[stage.nodes[0]] = Some(index);
        for &node in &stage.nodes {
            unit_of[node] = stage.nodes[0];
        }
    }
    let mut predecessors = vec![Vec::new(); size];
    for (node, needed) in graph.needed().into_iter().enumerate() {
        predecessors[unit_of[node]].extend(needed.into_iter().map(|earlier| unit_of[earlier]));
    }
    let mut pending = topological_order(&predecessors);
    pending.retain(|&id| unit_of[id] == id && graph.nodes[id].kind != Kind::Removed);
    let mut units = Units {
        graph,
        stage_at,
        predecessors,
        pending,
        done: vec![false; size],
        steps: Vec::new(),
    };

    let copies = graph.copies();
    for (id, statement) in graph.live().filter(|(_, node)| node.kind == Kind::Statement) {
        units.run_actions();
        let mut wanted = units.predecessors[id].clone();
        let preferred = statement.prefers.iter().filter_map(|op| copies.get(op)).flatten();
        wanted.extend(preferred.map(|&node| unit_of[node]).filter(|&unit| units.can_run(unit)));
        units.run(wanted);
        units.done[id] = true;
        units.steps.push(Step::Driver(statement.op));
    }
    units.run_actions();
    units.run(units.pending.clone());
    units.steps
}

impl Units<'_> {
    /// Whether `unit` is still to run and waits for no statement.
    fn can_run(&self, unit: usize) -> bool {
        let blocks = |id: usize| !self.done[id] && self.graph.nodes[id].kind == Kind::Statement;
        !self.done[unit] && {
            let before = reachable(&self.predecessors, [unit]);
            !(0..before.len()).any(|id| before[id] && blocks(id))
        }
    }

    fn is_ready(&self, unit: usize) -> bool {
        self.predecessors[unit].iter().all(|&earlier| self.done[earlier])
    }

    fn run_actions(&mut self) {
        for unit in std::mem::take(&mut self.pending) {
            if self.graph.nodes[unit].kind == Kind::Action && self.is_ready(unit) {
                self.done[unit] = true;
                self.steps.push(Step::Driver(self.graph.nodes[unit].op));
            } else if !self.done[unit] {
                self.pending.push(unit);
            }
        }
    }

    /// Runs the stages among `wanted` and before them, in as few batches as actions allow.
    fn run(&mut self, mut wanted: Vec<usize>) {
        wanted.retain(|&unit| !self.done[unit]);
        if wanted.is_empty() {
            return;
        }
        let wanted = reachable(&self.predecessors, wanted);
        loop {
            let mut batch = Vec::new();
            for &unit in &self.pending {
                if let Some(stage) =
                    self.stage_at[unit].filter(|_| wanted[unit] && self.is_ready(unit))
                {
                    self.done[unit] = true;
                    batch.push(stage);
                }
            }
            if batch.is_empty() {
                return;
            }
            self.steps.push(Step::Batch(batch));
            self.run_actions();
        }
    }
}
