//! Chooses where one MSCR ends and the next begins on the `ParallelDo`s between two groups: at the
//! smallest estimated collection.

use crate::graph::{Graph, Kind, NodeId};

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sketch::Sketch;

    /// Which of the steps between a combiner and the next group lie past the block.
    fn past_block(ratios: [f64; 3]) -> [bool; 3] {
        let mut s = Sketch::default();
        let file = s.file("a");
        let group = s.group("G1", &[file]);
        let mut last = s.combine("C", group);
        let steps = ratios.map(|ratio| {
            last = s.map("step", last);
            s.node(last).ratio = ratio;
            last
        });
        s.group("G2", &[last]);
        run(&mut s.graph);
        steps.map(|step| s.node(step).past_block)
    }

    #[test]
    fn the_block_follows_the_smallest_collection() {
        assert_eq!(past_block([0.1, 5.0, 1.0]), [false, true, true]);
        assert_eq!(past_block([5.0, 1.0, 0.1]), [false, false, false]);
        assert_eq!(past_block([5.0, 1.0, 1.0]), [true, true, true]);
    }
}
