//! Merges the vertices of a DAG, and refuses any merge that would make a cycle.

use crate::graph::{Graph, NodeId};

pub struct Clusters {
    leader: Vec<usize>,
    members: Vec<Vec<usize>>,
    /// For each leader, the targets of its members' edges, and whether each edge is a wait, which
    /// cannot lie inside a cluster.
    edges: Vec<Vec<(usize, bool)>>,
}

impl Clusters {
    pub fn new(size: usize) -> Self {
        Self {
            leader: (0..size).collect(),
            members: (0..size).map(|id| vec![id]).collect(),
            edges: vec![Vec::new(); size],
        }
    }

    /// One cluster for each node. Records may flow within a cluster; needs are waits.
    pub fn of(graph: &Graph) -> Self {
        let mut clusters = Self::new(graph.nodes.len());
        for (id, needed) in graph.needed().into_iter().enumerate() {
            for earlier in needed {
                clusters.connect(earlier, id, true);
            }
            for input in &graph.nodes[id].inputs {
                clusters.connect(input.node, id, false);
            }
        }
        clusters
    }

    pub fn connect(&mut self, from: usize, to: usize, is_wait: bool) {
        self.edges[self.leader[from]].push((to, is_wait));
    }

    pub fn leader(&self, id: usize) -> usize {
        self.leader[id]
    }

    pub fn members(&self, id: usize) -> &[usize] {
        &self.members[self.leader[id]]
    }

    /// Whether `to` waits for `from`, or follows it by way of a third cluster.
    fn separates(&self, from: usize, to: usize) -> bool {
        let mut pending = Vec::new();
        for &(target, is_wait) in &self.edges[from] {
            match self.leader[target] {
                target if target == to && is_wait => return true,
                target if target == to || target == from => {}
                target => pending.push(target),
            }
        }
        let mut seen = vec![false; if pending.is_empty() { 0 } else { self.leader.len() }];
        while let Some(next) = pending.pop() {
            if next == to {
                return true;
            }
            if !std::mem::replace(&mut seen[next], true) {
                pending.extend(self.edges[next].iter().map(|&(target, _)| self.leader[target]));
            }
        }
        false
    }

    /// Merges the clusters of `a` and `b` if it can, and says whether they are now one.
    pub fn merge(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.leader[a], self.leader[b]);
        if a == b {
            return true;
        }
        if self.separates(a, b) || self.separates(b, a) {
            return false;
        }
        let (small, large) =
            if self.members[a].len() < self.members[b].len() { (a, b) } else { (b, a) };
        for member in std::mem::take(&mut self.members[small]) {
            self.leader[member] = large;
            self.members[large].push(member);
        }
        let mut edges = std::mem::take(&mut self.edges[small]);
        edges.append(&mut self.edges[large]);
        edges.retain(|&(target, _)| self.leader[target] != large);
        self.edges[large] = edges;
        true
    }

    /// The data nodes of each cluster, in topological order.
    pub fn stages(&self, graph: &Graph) -> Vec<Vec<NodeId>> {
        let mut index_of = vec![None; self.leader.len()];
        let mut stages: Vec<Vec<NodeId>> = Vec::new();
        for id in graph.topological_order().into_iter().filter(|&id| graph.nodes[id].is_data()) {
            let index = *index_of[self.leader[id]].get_or_insert(stages.len());
            stages.resize_with(stages.len().max(index + 1), Vec::new);
            stages[index].push(id);
        }
        stages
    }
}
