//! Refuses functions whose plan or code would take the compiler too long, or overflow its stack.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::Span;
use syn::Stmt;

use super::Lowering;
use crate::program::Work;
use flume_plan::graph::Port;
use flume_plan::{Pass, Plan, Skipped};

/// An operator takes two steps, or about ten if it shuffles. A plain statement takes one.
const MAX_STEPS: usize = 10_000;
/// The most loops, closures and branches that one record may be inside.
const MAX_NESTING: usize = 100;

impl Lowering<'_> {
    /// `statement` is the last that was lowered.
    pub(super) fn is_too_long(&mut self, statement: &Stmt) -> bool {
        let is_too_long = self.program.ops.len() > MAX_STEPS;
        if is_too_long {
            if !std::mem::replace(&mut self.gave_up, true) {
                let message = format!(
                    "this function passes the planner's limit of {MAX_STEPS} steps here; write what repeats as a loop, or split the job"
                );
                self.errors.on(statement, message);
            }
            self.outputs.give_up_all();
        }
        is_too_long
    }

    /// A stage reads one root, so what follows a flatten is compiled once for each root before it.
    pub(super) fn has_too_many_copies(&mut self, span: Span) -> bool {
        let mut copies = 0;
        for (graph, _) in self.regions.closed.values() {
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
                    self.errors.at(span, message);
                    return true;
                }
            }
        }
        false
    }

    pub(super) fn nests_too_deeply(&mut self, plan: &Plan, skipped: &Skipped) -> bool {
        for stage in &plan.stages {
            let mut depth_of: BTreeMap<usize, usize> = BTreeMap::new();
            for &id in &stage.nodes {
                let (node, op) =
                    (&plan.graph.nodes[id], &self.program.ops[plan.graph.nodes[id].op]);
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
                    self.errors.at(op.span, message);
                    return true;
                }
                depth_of.insert(id, depth);
            }
        }
        false
    }
}
