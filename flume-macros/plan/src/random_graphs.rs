//! Plans random graphs under every choice of passes. `plan` itself checks the invariants after each
//! pass; this also checks that records still take the same paths.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::graph::{Graph, Kind, NodeId, OpId, Port};
use crate::pass::{Pass, Skipped};
use crate::planner::{Plan, plan};
use crate::sketch::Sketch;

const GRAPHS: u64 = 60;

fn random_graph(seed: u64) -> Graph {
    let (mut rng, mut sketch) = (Rng::with_seed(seed), Sketch::default());
    let mut ports = vec![sketch.file("file")];
    let (mut variables, mut last_statement): (Vec<OpId>, _) = (Vec::new(), None);
    for _ in 0..rng.u32(3..22) {
        // Mostly recent collections, so that graphs are deep as well as wide.
        let mut pick = || ports[rng.usize(..ports.len()).max(rng.usize(..ports.len()))];
        let (inputs, input) = ([pick(), pick(), pick()], pick());
        let captured = rng.choice(&variables).copied().filter(|_| rng.bool());
        let added = match rng.u32(..14) {
            0 => sketch.file("file"),
            1 => sketch.stream("stream"),
            2..=4 => sketch.map("map", input),
            5 => sketch.add("split", Kind::ParallelDo, &[input], 2),
            6 | 7 => sketch.flatten(&inputs[..rng.usize(2..=3)]),
            8 | 9 => {
                let group = sketch.group("group", &inputs[..rng.usize(1..=2)]);
                sketch.node(group).escapes = rng.u32(..8) == 0;
                ports.extend(rng.bool().then_some(group));
                if rng.u32(..4) > 0 {
                    sketch.combine("combine", group)
                } else {
                    // As a join is.
                    sketch.node(group).repeatable = false;
                    sketch.map("map", group)
                }
            }
            10 | 11 => {
                variables.push(sketch.value(input));
                continue;
            }
            12 => sketch.sink("sink", input),
            _ => {
                let statement = sketch.add("statement", Kind::Statement, &[], 0);
                sketch.node(statement).needs.extend(last_statement.replace(OpId(statement.node)));
                sketch.node(statement).prefers.push(OpId(input.node));
                variables.push(OpId(statement.node));
                statement
            }
        };
        let node = sketch.node(added);
        node.needs.extend(captured.filter(|_| node.kind != Kind::Flatten));
        node.ratio = [0.1, 1.0, 5.0][rng.usize(..3)];
        ports.extend((0..node.sites.len()).map(|output| Port { output, ..added }));
    }
    let consumers = sketch.graph.consumers();
    for port in ports.into_iter().filter(|port| consumers[port.node].is_empty()) {
        // The rest are left for pruning.
        if rng.u32(..5) > 0 {
            sketch.sink("sink", port);
        }
    }
    sketch.graph
}

/// How often records take each route. A route is the operators from a root on, each with the output
/// taken. Flattens and stored collections change no record, so they are no part of it.
type Routes = BTreeMap<Vec<(OpId, usize)>, u64>;

fn routes_to(graph: &Graph, id: NodeId, output: usize) -> Routes {
    let node = &graph.nodes[id];
    let stored = graph.cuts.iter().find(|cut| cut.load == node.op);
    let inputs: Vec<Port> = match stored {
        Some(cut) => graph.copies()[&cut.store].iter().map(|&s| graph.nodes[s].inputs[0]).collect(),
        None if node.is_root() => return Routes::from([(vec![(node.op, output)], 1)]),
        None => node.inputs.clone(),
    };
    let step = (stored.is_none() && node.kind != Kind::Flatten).then_some((node.op, output));
    let mut routes = Routes::new();
    for (mut route, count) in inputs.iter().flat_map(|i| routes_to(graph, i.node, i.output)) {
        route.extend(step);
        *routes.entry(route).or_default() += count;
    }
    routes
}

/// The routes to every operator, so that a closure that would run twice shows as well as a lost row.
fn routes(graph: &Graph) -> Routes {
    let mut all = Routes::new();
    for (id, node) in graph.live() {
        let is_store = graph.cuts.iter().any(|cut| cut.store == node.op);
        if matches!(node.kind, Kind::ParallelDo | Kind::Combine) && !is_store {
            for (route, count) in routes_to(graph, id, 0) {
                *all.entry(route).or_default() += count;
            }
        }
    }
    all
}

fn planned(graph: &Graph, skipped: &Skipped) -> Result<Plan, String> {
    plan(graph.clone(), skipped, &mut OpId(graph.nodes.len()))
}

#[test]
fn every_choice_of_passes_keeps_the_invariants_and_the_routes() {
    let (mut stored, mut lifted, mut sunk) = (0, 0, 0);
    for seed in 0..GRAPHS {
        let mut graph = random_graph(seed);
        graph.prune();
        let expected = routes(&graph);
        // `push_filters` and `prune_fields` come last, and change no graph.
        for choice in 0..1 << Pass::PushFilters as u32 {
            let skipped = Pass::ALL.into_iter().filter(|&pass| choice >> pass as u32 & 1 == 1);
            let skipped: Skipped = skipped.collect();
            let case = format!("seed {seed}, skipping {skipped:?}");
            let after = planned(&graph, &skipped).unwrap_or_else(|e| panic!("{case}: {e}")).graph;
            assert_eq!(routes(&after), expected, "{case}");
            let copies = after.copies();
            for (_, node) in after.live() {
                let read_once = node.is_root() && !node.repeatable;
                assert!(!read_once || copies[&node.op].len() == 1, "{case}: a root is read twice");
                let needed = graph.nodes.get(node.op.0).map_or(&[][..], |before| &before.needs);
                assert!(needed.iter().all(|op| node.needs.contains(op)), "{case}: a need is lost");
            }
            stored += after.cuts.len();
            lifted += after.lifted.len();
            sunk += after.sunk.len();
        }
    }
    assert!(stored.min(lifted).min(sunk) > 100, "the graphs are too plain to test the passes");
}

#[test]
fn a_graph_always_gets_the_same_plan() {
    for graph in (0..GRAPHS).map(random_graph) {
        let [first, second] = [(); 2].map(|()| format!("{:?}", planned(&graph, &Skipped::new())));
        assert_eq!(first, second);
    }
}
