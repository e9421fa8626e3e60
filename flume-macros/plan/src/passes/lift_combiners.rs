//! Runs a combiner before the shuffle too, when it is its group's only consumer.

use crate::graph::{Graph, Kind, NodeId, OpId, reachable};

pub fn run(graph: &mut Graph) {
    let (copies, mut predecessors) = (graph.copies(), graph.predecessors());
    let nodes_of = |ops: &[OpId]| -> Vec<NodeId> {
        ops.iter().filter_map(|op| copies.get(op)).flatten().copied().collect()
    };
    for (group, readers) in graph.consumers().into_iter().enumerate() {
        let [(reader, _)] = readers[..] else { continue };
        let (group, combiner) = (graph.nodes[group].clone(), graph.nodes[reader].clone());
        if group.kind != Kind::Group || group.escapes || combiner.kind != Kind::Combine {
            continue;
        }
        // A combiner that waits for a value would hold back the map side, and whatever is fused
        // with it would have to be stored.
        let needed = nodes_of(&combiner.needs);
        if waits_for_records(graph, &predecessors, &needed, &nodes_of(&group.needs)) {
            continue;
        }
        graph.lifted.insert(group.op, combiner.op);
        for (node, before) in graph.nodes.iter_mut().zip(&mut predecessors) {
            if node.op == group.op || node.feeds.contains(&group.op) {
                node.needs.extend(&combiner.needs);
                before.extend(&needed);
            }
        }
    }
}

/// Whether `needed` lead to a data node that the shuffle's `writers` do not already follow.
fn waits_for_records(
    graph: &Graph,
    predecessors: &[Vec<NodeId>],
    needed: &[NodeId],
    writers: &[NodeId],
) -> bool {
    let awaited = reachable(predecessors, needed.iter().copied());
    let writes: Vec<NodeId> =
        (0..awaited.len()).filter(|&id| awaited[id] && graph.nodes[id].is_data()).collect();
    !writes.is_empty() && {
        let already =
            reachable(predecessors, writers.iter().flat_map(|&id| predecessors[id].clone()));
        writes.iter().any(|&id| !already[id])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Port;
    use crate::sketch::Sketch;

    /// Whether the combiner is lifted once `change` has had the file, the group and the combiner.
    fn is_lifted(change: fn(&mut Sketch, [Port; 3])) -> bool {
        let mut s = Sketch::default();
        let file = s.file("a");
        let group = s.group("G", &[file]);
        let combined = s.combine("C", group);
        s.sink("out", combined);
        change(&mut s, [file, group, combined]);
        run(&mut s.graph);
        s.graph.lifted.get(&OpId(group.node)) == Some(&OpId(combined.node))
    }

    #[test]
    fn a_groups_only_consumer_is_lifted() {
        assert!(is_lifted(|_, _| {}));
    }

    #[test]
    fn other_readers_keep_their_values() {
        assert!(!is_lifted(|s, [_, group, _]| _ = s.sink("lengths", group)));
        assert!(!is_lifted(|s, [_, group, _]| s.node(group).escapes = true));
    }

    #[test]
    fn a_combiner_that_waits_for_a_value_stays() {
        assert!(!is_lifted(|s, [file, _, combined]| {
            let total = s.value(file);
            s.node(combined).needs.push(total);
        }));
    }
}
