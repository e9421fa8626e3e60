//! What must hold after every pass.

use std::collections::BTreeMap;

use crate::clusters::Clusters;
use crate::graph::{Graph, Kind, topological_order};
use crate::schedule::{Stage, Step};

fn require(holds: bool, pass: &str, invariant: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("after `{pass}`, it is not true that {invariant}")) }
}

pub fn check(graph: &Graph, pass: &str) -> Result<(), String> {
    let acyclic = graph.topological_order().len() == graph.live().count();
    require(acyclic, pass, "the graph has no cycle")?;
    let (consumers, copies) = (graph.consumers(), graph.copies());
    for (id, node) in graph.live() {
        let arity = match node.kind {
            Kind::ParallelDo | Kind::Combine => node.inputs.len() == 1,
            Kind::Flatten => !node.inputs.is_empty(),
            _ => node.inputs.is_empty(),
        };
        require(arity, pass, "each node has the inputs that its kind takes")?;
        let exist = node.inputs.iter().all(|i| i.output < graph.nodes[i.node].sites.len());
        require(exist, pass, "each input is an output of a live node")?;
        require(node.needs.iter().all(|op| copies.contains_key(op)), pass, "each need exists")?;
        if node.kind == Kind::Combine {
            let reads_group = graph.nodes[node.inputs[0].node].kind == Kind::Group;
            require(reads_group, pass, "each combiner reads a group")?;
        }
        if let Some(combiner) = graph.lifted.get(&node.op) {
            let alone =
                consumers[id].iter().all(|(reader, _)| graph.nodes[*reader].op == *combiner);
            require(alone, pass, "a lifted combiner is its group's only consumer")?;
        }
    }
    Ok(())
}

pub fn check_stages(graph: &Graph, clusters: &Clusters, pass: &str) -> Result<(), String> {
    check(graph, pass)?;
    for stage in clusters.stages(graph) {
        let roots = stage.iter().filter(|&&id| graph.nodes[id].is_root()).count();
        require(roots == 1, pass, "each stage has one root")?;
        let mut inputs = stage.iter().flat_map(|&id| &graph.nodes[id].inputs);
        let closed = inputs.all(|input| clusters.leader(input.node) == clusters.leader(stage[0]));
        require(closed, pass, "records stay in their stage until they are written")?;
    }
    let mut earlier = vec![Vec::new(); graph.nodes.len()];
    for (id, needed) in graph.needed().into_iter().enumerate() {
        earlier[clusters.leader(id)].extend(needed.into_iter().map(|node| clusters.leader(node)));
    }
    require(topological_order(&earlier).len() == earlier.len(), pass, "no stage waits for itself")
}

pub fn check_steps(graph: &Graph, stages: &[Stage], steps: &[Step]) -> Result<(), String> {
    let copies = graph.copies();
    let mut units = Vec::new();
    for step in steps {
        match step {
            Step::Driver(op) => units.push(&copies[op]),
            Step::Batch(batch) => units.extend(batch.iter().map(|&stage| &stages[stage].nodes)),
        }
    }
    let times =
        units.iter().enumerate().flat_map(|(time, unit)| unit.iter().map(move |&id| (id, time)));
    let time_of: BTreeMap<_, _> = times.clone().collect();
    let once = times.count() == time_of.len() && time_of.len() == graph.live().count();
    require(once, "scheduling", "each node runs once")?;
    let needed = graph.needed();
    let ordered = time_of.iter().all(|(&id, time)| needed[id].iter().all(|n| time_of[n] < *time));
    require(ordered, "scheduling", "each node runs after what it needs")
}
