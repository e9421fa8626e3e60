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
    successors: Vec<Vec<usize>>,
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
    let mut successors = vec![Vec::new(); size];
    for &unit in &pending {
        predecessors[unit].iter().for_each(|&earlier| successors[earlier].push(unit));
    }
    let mut units = Units {
        graph,
        stage_at,
        predecessors,
        successors,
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
                if self.stage_at[unit].is_some() && wanted[unit] && self.is_ready(unit) {
                    self.done[unit] = true;
                    batch.push(unit);
                }
            }
            self.put_off_early_reads(&batch, &wanted);
            batch.retain(|&unit| self.done[unit]);
            if batch.is_empty() {
                return;
            }
            let batch = batch.iter().filter_map(|&unit| self.stage_at[unit]).collect();
            self.steps.push(Step::Batch(batch));
            self.run_actions();
        }
    }

    /// Takes back the stages of `batch` that start from sources and only feed a later batch. A join
    /// then sees both its sides in one batch, and can read the small one first.
    fn put_off_early_reads(&mut self, batch: &[usize], wanted: &[bool]) {
        let is_stage = |unit: usize| self.stage_at[unit].is_some();
        let mut can_wait: BTreeSet<usize> = batch.iter().copied().collect();
        let is_held = |unit: &usize, can_wait: &BTreeSet<usize>| {
            let stays = |other: usize| self.done[other] && !can_wait.contains(&other);
            let (earlier, later) = (&self.predecessors[*unit], &self.successors[*unit]);
            earlier.iter().any(|&other| is_stage(other) && stays(other))
                || later.iter().any(|&other| !is_stage(other) || stays(other))
                || !later.iter().any(|&other| wanted[other])
        };
        let mut suspects = batch.to_vec();
        while let Some(unit) = suspects.pop() {
            if can_wait.contains(&unit) && is_held(&unit, &can_wait) {
                can_wait.remove(&unit);
                suspects.extend(self.predecessors[unit].iter().chain(&self.successors[unit]));
            }
        }
        can_wait.into_iter().for_each(|unit| self.done[unit] = false);
    }
}
