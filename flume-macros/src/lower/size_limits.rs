//! Refuses functions whose plan or code would take the compiler too long, or overflow its stack.

use std::collections::{BTreeMap, BTreeSet};

use flume_plan::graph::{Graph, Port};
use flume_plan::{Pass, Plan, Skipped};
use proc_macro2::Span;

use crate::program::{Program, RegionId, Work};
use crate::syntax::errors::Errors;

/// An operator takes two steps, or about ten if it shuffles. A plain statement takes one.
pub const MAX_STEPS: usize = 10_000;

/// The most loops, closures and branches that one record may be inside.
const MAX_NESTING: usize = 100;

/// A stage reads one root, so what follows a flatten is compiled once for each root before it.
pub fn has_too_many_copies(
    graphs: &BTreeMap<RegionId, Graph>,
    errors: &mut Errors,
    span: Span,
) -> bool {
    let mut copies = 0;
    for graph in graphs.values() {
        let mut reads = vec![BTreeSet::new(); graph.nodes.len()];
        for id in graph.topological_order() {
            let mut own = BTreeSet::new();
            for input in &graph.nodes[id].inputs {
                match &graph.nodes[input.node] {
                    root if root.is_root() => {
                        _ = own.insert((input.node, root.repeatable.then_some(id)))
                    }
                    _ => own.extend(&reads[input.node]),
                }
            }
            copies += own.len();
            reads[id] = own;
            if copies > MAX_STEPS {
                let message = format!(
                    "what follows a `flatten` is compiled once for each source, and that makes over {MAX_STEPS} steps here; merge the sources with one `flatten`, and `reshuffle()` after it"
                );
                errors.at(span, message);
                return true;
            }
        }
    }
    false
}

pub fn nests_too_deeply(
    program: &Program,
    errors: &mut Errors,
    plan: &Plan,
    skipped: &Skipped,
) -> bool {
    for stage in &plan.stages {
        let mut depth_of: BTreeMap<usize, usize> = BTreeMap::new();
        for &id in &stage.nodes {
            let (node, op) = (&plan.graph.nodes[id], &program.ops[plan.graph.nodes[id].op]);
            // The code after a shared output is a function of its own, and starts afresh.
            let pasted = node.inputs.iter().filter(|input| !stage.shared.contains(input));
            let depth_at = |input: &Port| {
                depth_of[&input.node]
                    + usize::from(
                        plan.consumers[input.node].last().is_some_and(|&(last, _)| last != id),
                    )
            };
            let encloses = node.sites.len() > 1
                || skipped.contains(&Pass::Fuse)
                || matches!(&op.work, Work::Element(element) if element.traits().encloses);
            let depth = pasted.map(depth_at).max().unwrap_or_default() + usize::from(encloses);
            if depth > MAX_NESTING {
                let message = format!(
                    "over {MAX_NESTING} operators that fan out or branch lead here with no shuffle between them, too many to nest in one function; put a `reshuffle()` among them"
                );
                errors.at(op.span, message);
                return true;
            }
            depth_of.insert(id, depth);
        }
    }
    false
}
