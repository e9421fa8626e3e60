//! `h(f(a) + g(b))` becomes `h(f(a)) + h(g(b))`, so that `h` can fuse with `f` and with `g`.

use std::collections::BTreeMap;

use crate::graph::{Graph, Kind, NodeId, Port, reachable};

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
            split(graph, id, &downstream, &inputs);
        }
    }
}

/// Splits each remaining flatten by the roots of its inputs, since a stage reads one root. This is
/// no optimization, and its cost is bounded by the number of roots.
pub fn separate_roots(graph: &mut Graph) {
    // For each node, the roots that reach it and its copy for each.
    let mut copies: Vec<Vec<(NodeId, NodeId)>> = vec![Vec::new(); graph.nodes.len()];
    for id in graph.topological_order() {
        if graph.nodes[id].is_root() {
            copies[id].push((id, id));
        }
        let mut by_root: BTreeMap<NodeId, Vec<Port>> = BTreeMap::new();
        for input in std::mem::take(&mut graph.nodes[id].inputs) {
            for &(root, node) in &copies[input.node] {
                by_root.entry(root).or_default().push(Port { node, ..input });
            }
        }
        for (root, inputs) in by_root {
            let copy = if copies[id].is_empty() { id } else { graph.add(graph.nodes[id].clone()) };
            graph.nodes[copy].inputs = inputs;
            copies[id].push((root, copy));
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

/// Gives each of a flatten's inputs its own copy of the flatten and of what follows it.
fn split(graph: &mut Graph, flatten: NodeId, downstream: &[NodeId], inputs: &[Port]) {
    graph.nodes[flatten].inputs.truncate(1);
    for &input in &inputs[1..] {
        let originals = || std::iter::once(flatten).chain(downstream.iter().copied());
        let copy_of: BTreeMap<NodeId, NodeId> = originals().zip(graph.nodes.len()..).collect();
        for original in originals() {
            let mut copy = graph.nodes[original].clone();
            // A later flatten's other inputs still reach the original, and must not count twice.
            let copied = |input: &Port| Some(Port { node: *copy_of.get(&input.node)?, ..*input });
            copy.inputs = copy.inputs.iter().filter_map(copied).collect();
            graph.add(copy);
        }
        graph.nodes[copy_of[&flatten]].inputs = vec![input];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sketch::Sketch;

    #[test]
    fn what_follows_a_flatten_is_copied_to_each_input() {
        let mut s = Sketch::default();
        let (a, b) = (s.file("a"), s.file("b"));
        let all = s.flatten(&[a, b, a]);
        let h = s.map("h", all);
        s.sink("out", h);
        assert_eq!(s.writes(), ["out(h(a + b + a))"]);
        run(&mut s.graph);
        assert_eq!(s.writes(), ["out(h(a))", "out(h(a))", "out(h(b))"]);
    }

    #[test]
    fn separating_keeps_the_inputs_of_one_root_together() {
        let mut s = Sketch::default();
        let (a, b) = (s.file("a"), s.file("b"));
        let f = s.map("f", a);
        let all = s.flatten(&[a, b, f]);
        s.sink("out", all);
        separate_roots(&mut s.graph);
        assert_eq!(s.writes(), ["out(a + f(a))", "out(b)"]);
    }

    #[test]
    fn stacked_diamonds_stay_small() {
        let mut s = Sketch::default();
        let mut top = s.file("a");
        for _ in 0..20 {
            let sides = [s.map("left", top), s.map("right", top)];
            top = s.flatten(&sides);
        }
        s.sink("out", top);
        let before = s.graph.live().count();
        run(&mut s.graph);
        assert!((before + 1..=before + 2 * COPY_LIMIT).contains(&s.graph.live().count()));
    }
}
