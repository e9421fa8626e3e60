//! Fuses each `ParallelDo` with its producer, and siblings with each other, into stages.
//!
//! An edge stays unfused only where its reader waits for a value that the producer's stage helps
//! to compute. That collection is stored, unless it is a root that can be read again.

use std::collections::BTreeMap;

use super::sink_flattens::separate_roots;
use crate::clusters::Clusters;
use crate::graph::{Cut, Graph, Kind, Node, NodeId, OpId, Port};

/// With `siblings` off, every reader of a repeatable root reads it for itself.
pub fn run(graph: &mut Graph, siblings: bool, next_op: &mut OpId) -> Clusters {
    loop {
        repeat_roots(graph);
        separate_roots(graph);
        let (mut clusters, unfused) = fuse_with_producers(graph);
        if unfused.is_empty() {
            if siblings {
                share_roots(graph, &mut clusters, |groups| groups < 2);
            }
            return clusters;
        }
        store(graph, &unfused, next_op);
    }
}

/// Gives each reader of a repeatable root a copy of its own.
fn repeat_roots(graph: &mut Graph) {
    for (root, readers) in graph.consumers().into_iter().enumerate() {
        for &(reader, _) in readers.iter().skip(1) {
            if graph.nodes[root].repeatable {
                let copy = graph.add(graph.nodes[root].clone());
                let mut inputs = graph.nodes[reader].inputs.iter_mut();
                if let Some(input) = inputs.find(|input| input.node == root) {
                    input.node = copy;
                }
            }
        }
    }
}

/// Returns the stages and the edges that could not be fused. Going upstream puts those edges at
/// the collection that forks, whose type the user knows to be waiting.
fn fuse_with_producers(graph: &Graph) -> (Clusters, Vec<(Port, NodeId)>) {
    let mut clusters = Clusters::of(graph);
    let consumers = graph.consumers();
    let mut unfused = Vec::new();
    for node in graph.topological_order().into_iter().rev() {
        for &(reader, output) in &consumers[node] {
            if !clusters.merge(node, reader) {
                unfused.push((Port { node, output }, reader));
            }
        }
    }
    (clusters, unfused)
}

fn store(graph: &mut Graph, unfused: &[(Port, NodeId)], next_op: &mut OpId) {
    let mut loads = BTreeMap::new();
    for &(port, reader) in unfused {
        let load = *loads.entry(port).or_insert_with(|| {
            let producer = graph.nodes[port.node].op;
            let cut =
                Cut { producer, output: port.output, store: *next_op, load: OpId(next_op.0 + 1) };
            next_op.0 += 2;
            graph.cuts.push(cut);
            graph.add(Node::new(cut.store, Kind::ParallelDo, vec![port], 0));
            let load = Node::new(cut.load, Kind::Read, Vec::new(), 1);
            graph.add(Node { needs: vec![cut.store], repeatable: true, ..load })
        });
        for input in graph.nodes[reader].inputs.iter_mut().filter(|input| **input == port) {
            *input = Port { node: load, output: 0 };
        }
    }
}

/// Lets stages that read copies of one root share a single read. `accept` is given the number of
/// the two stages that write to a group.
pub fn share_roots(graph: &mut Graph, clusters: &mut Clusters, accept: fn(usize) -> bool) {
    let consumers = graph.consumers();
    for roots in graph.copies().into_values() {
        let mut kept: Vec<NodeId> = Vec::new();
        for root in roots {
            if !graph.nodes[root].is_root() {
                break;
            }
            let shared = kept.iter().copied().find(|&other| {
                let groups = |id: NodeId| {
                    clusters.members(id).iter().any(|&id| !graph.nodes[id].feeds.is_empty())
                };
                let grouping = usize::from(groups(root)) + usize::from(groups(other));
                (graph.nodes[root].kind == Kind::Group || accept(grouping))
                    && clusters.merge(other, root)
            });
            let Some(shared) = shared else {
                kept.push(root);
                continue;
            };
            for &(reader, _) in &consumers[root] {
                for input in graph.nodes[reader].inputs.iter_mut().filter(|i| i.node == root) {
                    input.node = shared;
                }
            }
            graph.remove(root);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sketch::Sketch;

    fn stages(mut s: Sketch, siblings: bool) -> Vec<String> {
        let mut next_op = OpId(s.graph.nodes.len());
        let clusters = run(&mut s.graph, siblings, &mut next_op);
        s.stages(&clusters)
    }

    fn siblings() -> Sketch {
        let mut s = Sketch::default();
        let file = s.file("a");
        let (f, g) = (s.map("f", file), s.map("g", file));
        s.sink("x", f);
        s.sink("y", g);
        s
    }

    /// Scales a collection by a value that is computed from it.
    fn scaled(start: fn(&mut Sketch) -> Port) -> Sketch {
        let mut s = Sketch::default();
        let input = start(&mut s);
        let (most, scale) = (s.value(input), s.map("scale", input));
        s.node(scale).needs.push(most);
        s.sink("out", scale);
        s
    }

    #[test]
    fn siblings_share_one_read() {
        assert_eq!(stages(siblings(), true), ["a f g x y"]);
        assert_eq!(stages(siblings(), false), ["a f x", "a g y"]);
    }

    #[test]
    fn a_file_that_waits_is_read_again() {
        assert_eq!(stages(scaled(|s| s.file("a")), true), ["a aggregate", "a scale out"]);
    }

    #[test]
    fn anything_else_that_waits_is_stored() {
        let stored = ["a aggregate store", "load scale out"];
        assert_eq!(stages(scaled(|s| s.stream("a")), true), stored);
    }
}
