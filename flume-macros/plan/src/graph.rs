//! The dataflow graph that the passes rewrite.

use std::collections::{BTreeMap, BTreeSet};

crate::ids! {
    /// Names a piece of the user's program. Nodes that a pass copies keep their id.
    OpId;
}

/// An index into [`Graph::nodes`].
pub type NodeId = usize;

/// One output of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Port {
    pub node: NodeId,
    pub output: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Reads a source or a stored collection.
    Read,
    /// Reads a shuffle. It needs the nodes that feed it.
    Group,
    /// Folds each of a group's lists of values.
    Combine,
    /// Anything done to one element at a time. With no outputs, it writes somewhere.
    ParallelDo,
    Flatten,
    /// Driver code that runs as soon as its needs are met.
    Action,
    /// Driver code that runs in the order written.
    Statement,
    /// Pruned or replaced.
    Removed,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: OpId,
    pub kind: Kind,
    pub inputs: Vec<Port>,
    /// Operators that must have finished, in all their copies, before this starts.
    pub needs: Vec<OpId>,
    /// Operators that a statement lets finish first, if they can.
    pub prefers: Vec<OpId>,
    /// For each output, how many times its downstream code is pasted.
    pub sites: Vec<usize>,
    /// Estimated size of the output over that of the input.
    pub ratio: f64,
    /// The groups that this node writes to.
    pub feeds: Vec<OpId>,
    /// Whether it runs even if nothing needs it.
    pub has_effect: bool,
    /// Whether a root can be read a second time without running any of the user's closures again.
    pub repeatable: bool,
    /// Whether a group has readers outside this graph.
    pub escapes: bool,
    /// Whether it lies past a fusion block, on the map side of the next shuffle.
    pub past_block: bool,
}

impl Node {
    pub fn new(op: OpId, kind: Kind, inputs: Vec<Port>, outputs: usize) -> Self {
        Self {
            op,
            kind,
            inputs,
            needs: Vec::new(),
            prefers: Vec::new(),
            sites: vec![1; outputs],
            ratio: 1.0,
            feeds: Vec::new(),
            has_effect: matches!(kind, Kind::Action | Kind::Statement),
            repeatable: false,
            escapes: false,
            past_block: false,
        }
    }

    pub fn is_root(&self) -> bool {
        matches!(self.kind, Kind::Read | Kind::Group)
    }

    /// Whether records pass through it.
    pub fn is_data(&self) -> bool {
        !matches!(self.kind, Kind::Action | Kind::Statement | Kind::Removed)
    }
}

/// A collection that is stored because a reader has to wait.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub producer: OpId,
    pub output: usize,
    pub store: OpId,
    pub load: OpId,
}

/// For each node, the nodes that read it and the output that they read, once for each edge.
pub type Consumers = Vec<Vec<(NodeId, usize)>>;

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub cuts: Vec<Cut>,
    /// Each group whose combiner runs on the map side, with that combiner.
    pub lifted: BTreeMap<OpId, OpId>,
    /// Flattens that have been sunk.
    pub sunk: BTreeSet<OpId>,
}

impl Graph {
    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn remove(&mut self, id: NodeId) {
        self.nodes[id] = Node::new(self.nodes[id].op, Kind::Removed, Vec::new(), 0);
    }

    pub fn live(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.kind != Kind::Removed)
    }

    pub fn consumers(&self) -> Consumers {
        let mut consumers = vec![Vec::new(); self.nodes.len()];
        for (id, node) in self.live() {
            for input in &node.inputs {
                consumers[input.node].push((id, input.output));
            }
        }
        for readers in &mut consumers {
            readers.sort_by_key(|&(reader, _)| (self.nodes[reader].op, reader));
        }
        consumers
    }

    pub fn copies(&self) -> BTreeMap<OpId, Vec<NodeId>> {
        let mut copies: BTreeMap<OpId, Vec<NodeId>> = BTreeMap::new();
        for (id, node) in self.live() {
            copies.entry(node.op).or_default().push(id);
        }
        copies
    }

    /// For each node, the nodes that must have finished before it starts.
    pub fn needed(&self) -> Vec<Vec<NodeId>> {
        let copies = self.copies();
        let nodes_of =
            |ops: &[OpId]| ops.iter().filter_map(|op| copies.get(op)).flatten().copied().collect();
        self.nodes.iter().map(|node| nodes_of(&node.needs)).collect()
    }

    /// For each node, its inputs and what it needs.
    pub fn predecessors(&self) -> Vec<Vec<NodeId>> {
        let mut predecessors = self.needed();
        for (before, node) in predecessors.iter_mut().zip(&self.nodes) {
            before.extend(node.inputs.iter().map(|input| input.node));
        }
        predecessors
    }

    /// Live nodes, each after its predecessors. Those on a cycle are left out.
    pub fn topological_order(&self) -> Vec<NodeId> {
        let order = topological_order(&self.predecessors());
        order.into_iter().filter(|&id| self.nodes[id].kind != Kind::Removed).collect()
    }

    /// Removes what leads to no effect.
    pub fn prune(&mut self) {
        let effects = self.live().filter(|(_, node)| node.has_effect).map(|(id, _)| id);
        let kept = reachable(&self.predecessors(), effects);
        for id in (0..self.nodes.len()).filter(|&id| !kept[id]) {
            self.remove(id);
        }
    }
}

/// Marks `starts` and everything that `edges` lead to from them.
pub fn reachable(edges: &[Vec<usize>], starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut seen = vec![false; edges.len()];
    let mut pending: Vec<usize> = starts.into_iter().collect();
    while let Some(next) = pending.pop() {
        if !std::mem::replace(&mut seen[next], true) {
            pending.extend(&edges[next]);
        }
    }
    seen
}

/// Orders indices after their predecessors, lowest first where there is a choice.
pub fn topological_order(predecessors: &[Vec<usize>]) -> Vec<usize> {
    let mut successors = vec![Vec::new(); predecessors.len()];
    for (id, before) in predecessors.iter().enumerate() {
        for &earlier in before {
            successors[earlier].push(id);
        }
    }
    let mut waiting: Vec<usize> = predecessors.iter().map(Vec::len).collect();
    let mut ready: BTreeSet<usize> = (0..waiting.len()).filter(|&id| waiting[id] == 0).collect();
    let mut order = Vec::with_capacity(waiting.len());
    while let Some(id) = ready.pop_first() {
        order.push(id);
        for &later in &successors[id] {
            waiting[later] -= 1;
            if waiting[later] == 0 {
                ready.insert(later);
            }
        }
    }
    order
}
