//! Caps the size of a stage's code.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::{Consumers, Graph, NodeId, Port};

/// The most operators that pasting one output's downstream code again may add.
const PASTE_LIMIT: usize = 32;

/// The outputs among `stage` whose downstream code is too large to paste at each use.
pub fn choose(graph: &Graph, consumers: &Consumers, stage: &[NodeId]) -> BTreeSet<Port> {
    let mut shared = BTreeSet::new();
    let mut size_of: BTreeMap<NodeId, usize> = BTreeMap::new();
    for &id in stage.iter().rev() {
        let node = &graph.nodes[id];
        let mut size = 1;
        for (output, &sites) in node.sites.iter().enumerate() {
            let readers = consumers[id].iter().filter(|(_, read)| *read == output);
            let downstream: usize = readers.map(|(reader, _)| size_of[reader]).sum();
            let pastes = sites * node.inputs.len().max(1);
            if downstream * pastes.saturating_sub(1) > PASTE_LIMIT {
                shared.insert(Port { node: id, output });
            } else {
                size += downstream * sites;
            }
        }
        size_of.insert(id, size);
    }
    shared
}
