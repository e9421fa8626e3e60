//! Chooses where one MSCR ends and the next begins on the `ParallelDo`s between two groups: at the
//! smallest estimated collection.

use crate::plan::graph::{Graph, Kind, NodeId};

pub fn run(graph: &mut Graph) {
    let consumers = graph.consumers();
    let writers: Vec<NodeId> =
        graph.live().filter(|(_, node)| !node.feeds.is_empty()).map(|(id, _)| id).collect();
    for writer in writers {
        // From the writer back to the node after the root. A fork or a flatten ends the search,
        // because what is above it belongs to other paths as well.
        let mut path = vec![writer];
        let mut at = writer;
        while let [input] = graph.nodes[at].inputs[..] {
            at = input.node;
            path.push(at);
        }
        if graph.nodes[at].kind != Kind::Group || path.len() < 3 {
            continue;
        }
        // The root's own reader stays in the reducer: a group's values cannot leave it.
        let movable = &path[1..path.len() - 2];
        let own = movable.iter().take_while(|&&id| consumers[id].len() == 1).count();
        let (mut size, mut smallest, mut block) = (1.0, 1.0, own);
        for (index, &id) in movable[..own].iter().enumerate().rev() {
            size *= graph.nodes[id].ratio;
            if size <= smallest {
                (smallest, block) = (size, index);
            }
        }
        for &id in &movable[..block] {
            graph.nodes[id].past_block = true;
        }
    }
}
