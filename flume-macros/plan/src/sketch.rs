//! Graphs for tests, built as lowering builds them and shown as text.

use crate::clusters::Clusters;
use crate::graph::{Graph, Kind, Node, NodeId, OpId, Port};

/// Each operator's id is that of its first node.
#[derive(Default)]
pub struct Sketch {
    pub graph: Graph,
    names: Vec<&'static str>,
}

impl Sketch {
    pub fn add(&mut self, name: &'static str, kind: Kind, inputs: &[Port], outputs: usize) -> Port {
        self.names.push(name);
        let node = Node::new(OpId(self.graph.nodes.len()), kind, inputs.to_vec(), outputs);
        Port { node: self.graph.add(node), output: 0 }
    }

    pub fn node(&mut self, port: Port) -> &mut Node {
        &mut self.graph.nodes[port.node]
    }

    /// A source that can be read only once.
    pub fn stream(&mut self, name: &'static str) -> Port {
        self.add(name, Kind::Read, &[], 1)
    }

    pub fn file(&mut self, name: &'static str) -> Port {
        let file = self.stream(name);
        self.node(file).repeatable = true;
        file
    }

    pub fn map(&mut self, name: &'static str, input: Port) -> Port {
        self.add(name, Kind::ParallelDo, &[input], 1)
    }

    pub fn flatten(&mut self, inputs: &[Port]) -> Port {
        self.add("+", Kind::Flatten, inputs, 1)
    }

    pub fn sink(&mut self, name: &'static str, input: Port) -> Port {
        let sink = self.add(name, Kind::ParallelDo, &[input], 0);
        self.node(sink).has_effect = true;
        sink
    }

    pub fn group(&mut self, name: &'static str, sides: &[Port]) -> Port {
        let write = |side: &Port| OpId(self.add("shuffle", Kind::ParallelDo, &[*side], 0).node);
        let writers: Vec<OpId> = sides.iter().map(write).collect();
        let group = self.add(name, Kind::Group, &[], 1);
        for &writer in &writers {
            self.graph.nodes[writer].feeds.push(OpId(group.node));
        }
        (self.node(group).needs, self.node(group).repeatable) = (writers, true);
        group
    }

    pub fn combine(&mut self, name: &'static str, group: Port) -> Port {
        self.add(name, Kind::Combine, &[group], 1)
    }

    /// Aggregates `input`, and returns the action that reads the result.
    pub fn value(&mut self, input: Port) -> OpId {
        let partial = self.add("aggregate", Kind::ParallelDo, &[input], 0);
        let value = self.add("value", Kind::Action, &[], 0);
        self.node(value).needs.push(OpId(partial.node));
        OpId(value.node)
    }

    fn name(&self, id: NodeId) -> &'static str {
        let node = &self.graph.nodes[id];
        let added = if node.is_root() { "load" } else { "store" };
        self.names.get(node.op.0).copied().unwrap_or(added)
    }

    fn expression(&self, id: NodeId) -> String {
        let inputs = self.graph.nodes[id].inputs.iter().map(|input| self.expression(input.node));
        match (self.name(id), &inputs.collect::<Vec<_>>()[..]) {
            (name, []) => name.to_owned(),
            ("+", inputs) => inputs.join(" + "),
            (name, inputs) => format!("{name}({})", inputs.concat()),
        }
    }

    /// Each node that writes, as an expression over roots.
    pub fn writes(&self) -> Vec<String> {
        let writes = self.graph.live().filter(|(_, node)| node.is_data() && node.sites.is_empty());
        sorted(writes.map(|(id, _)| self.expression(id)))
    }

    /// Each stage, as the names of its operators.
    pub fn stages(&self, clusters: &Clusters) -> Vec<String> {
        let names = |stage: Vec<NodeId>| stage.into_iter().map(|id| self.name(id)).collect();
        sorted(clusters.stages(&self.graph).into_iter().map(names).map(|all: Vec<_>| all.join(" ")))
    }
}

fn sorted(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut texts: Vec<String> = texts.collect();
    texts.sort();
    texts
}
