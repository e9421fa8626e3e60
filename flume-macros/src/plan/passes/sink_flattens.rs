//! `h(f(a) + g(b))` becomes `h(f(a)) + h(g(b))`, so that `h` can fuse with `f` and with `g`.

use std::collections::BTreeMap;

use crate::plan::graph::{Graph, Kind, NodeId, Port, reachable};

/// The most nodes that sinking one flatten may add. Stacked diamonds would double at each layer.
const COPY_LIMIT: usize = 32;

pub fn run(graph: &mut Graph) {
    // Downstream first, so that each flatten knows the full size of what it would copy.
    for id in graph.topological_order().into_iter().rev() {
        if graph.nodes[id].kind != Kind::Flatten {
            continue;
        }
        let inputs = graph.nodes[id].inputs.clone();
        let downstream = downstream(graph, id);
        if downstream.len() * (inputs.len() - 1) <= COPY_LIMIT {
            graph.sunk.insert(graph.nodes[id].op);
            split(graph, id, &downstream, inputs.into_iter().map(|input| vec![input]).collect());
        }
    }
}

/// Splits each remaining flatten by the roots of its inputs, since a stage reads one root. This is
/// no optimization, and its cost is bounded by the number of roots.
pub fn separate_roots(graph: &mut Graph) {
    let mut root_of = BTreeMap::new();
    let mut order = graph.topological_order();
    let mut position = 0;
    while let Some(&id) = order.get(position) {
        position += 1;
        let node = &graph.nodes[id];
        if !node.is_data() || root_of.contains_key(&id) {
            continue;
        }
        let mut by_root: BTreeMap<NodeId, Vec<Port>> = BTreeMap::new();
        for &input in &node.inputs {
            by_root.entry(root_of[&input.node]).or_default().push(input);
        }
        if by_root.len() <= 1 {
            root_of.insert(id, by_root.into_keys().next().unwrap_or(id));
        } else {
            split(graph, id, &downstream(graph, id), by_root.into_values().collect());
            (order, position) = (graph.topological_order(), 0);
        }
    }
}

/// The nodes that records reach from `flatten`, itself excluded.
fn downstream(graph: &Graph, flatten: NodeId) -> Vec<NodeId> {
    let readers = |readers: Vec<(NodeId, usize)>| readers.into_iter().map(|(id, _)| id).collect();
    let edges: Vec<Vec<NodeId>> = graph.consumers().into_iter().map(readers).collect();
    let reached = reachable(&edges, [flatten]);
    (0..reached.len()).filter(|&id| reached[id] && id != flatten).collect()
}

/// Gives each part of a flatten's inputs its own copy of the flatten and of what follows it.
fn split(graph: &mut Graph, flatten: NodeId, downstream: &[NodeId], mut parts: Vec<Vec<Port>>) {
    graph.nodes[flatten].inputs = parts.remove(0);
    for part in parts {
        let originals = || std::iter::once(flatten).chain(downstream.iter().copied());
        let copy_of: BTreeMap<NodeId, NodeId> = originals().zip(graph.nodes.len()..).collect();
        for original in originals() {
            let mut copy = graph.nodes[original].clone();
            // A later flatten's other inputs still reach the original, and must not count twice.
            let copied = |input: &Port| Some(Port { node: *copy_of.get(&input.node)?, ..*input });
            copy.inputs = copy.inputs.iter().filter_map(copied).collect();
            graph.add(copy);
        }
        graph.nodes[copy_of[&flatten]].inputs = part;
    }
}
