//! Runs a combiner before the shuffle too, when it is its group's only consumer.

use crate::plan::graph::{Graph, Kind};

pub fn run(graph: &mut Graph) {
    for (group, readers) in graph.consumers().into_iter().enumerate() {
        let [(reader, _)] = readers[..] else { continue };
        let (group, combiner) = (graph.nodes[group].clone(), graph.nodes[reader].clone());
        if group.kind != Kind::Group || group.escapes || combiner.kind != Kind::Combine {
            continue;
        }
        // A combiner that waits for a value would hold back the map side, and whatever is fused
        // with it would have to be stored.
        if waits_for_records(graph, &combiner.needs, &group.needs) {
            continue;
        }
        graph.lifted.insert(group.op, combiner.op);
        for node in &mut graph.nodes {
            if node.op == group.op || node.feeds.contains(&group.op) {
                node.needs.extend(&combiner.needs);
            }
        }
    }
}

/// Whether `needs` lead to a data node that the shuffle's `writers` do not already follow.
fn waits_for_records(graph: &Graph, needs: &[usize], writers: &[usize]) -> bool {
    let nodes_of = |ops: &[usize]| -> Vec<usize> {
        graph.live().filter(|(_, node)| ops.contains(&node.op)).map(|(id, _)| id).collect()
    };
    let predecessors = graph.predecessors();
    let awaited = crate::plan::graph::reachable(&predecessors, nodes_of(needs));
    let is_write = |id: usize| graph.nodes[id].is_data() && awaited[id];
    if !(0..awaited.len()).any(is_write) {
        return false;
    }
    let before_writers = nodes_of(writers).into_iter().flat_map(|id| predecessors[id].clone());
    let already = crate::plan::graph::reachable(&predecessors, before_writers);
    (0..awaited.len()).any(|id| is_write(id) && !already[id])
}
