//! Checks a lowered function as a whole, and plans each of its regions.

use flume_plan::{Pass, Plan};
use proc_macro2::Span;

use super::Lowering;
use super::captures::protect_captures;
use super::graph::Built;
use super::size_limits::{has_too_many_copies, nests_too_deeply};
use crate::program::{Dataset, Op, Program, RegionId, Root, Work, Write};
use crate::syntax::errors::Errors;
use crate::syntax::input::Settings;

impl Lowering<'_> {
    /// `errors` is how many there were before this function.
    pub(super) fn finish(self, errors: usize, settings: &Settings, span: Span) -> Option<Program> {
        if self.errors.count() > errors || self.gave_up {
            return None;
        }
        plan_regions(self.graph.finish(), settings, span, self.errors)
    }
}

fn plan_regions(
    built: Built,
    settings: &Settings,
    span: Span,
    errors: &mut Errors,
) -> Option<Program> {
    let Built { mut program, graphs, histories } = built;
    if has_too_many_copies(&graphs, errors, span) {
        return None;
    }
    for (region, graph) in graphs {
        match flume_plan::plan(graph, &settings.skipped, &mut program.next_op()) {
            Ok(plan) => {
                add_cuts(&mut program, region, &plan);
                if nests_too_deeply(&program, errors, &plan, &settings.skipped) {
                    return None;
                }
                program.regions[region].plan = Some(plan);
            }
            Err(fault) => {
                errors.at(
                    span,
                    format!("this is a fault in Flume's planner, not in the job: {fault}"),
                );
                return None;
            }
        }
    }
    program.is_unfused = settings.skipped.contains(&Pass::Fuse);
    if !settings.skipped.contains(&Pass::PushFilters) {
        crate::filters::push(&mut program);
    }
    if !settings.skipped.contains(&Pass::PruneFields) {
        crate::fields::prune(&mut program);
    }
    for region in 0..program.regions.len() {
        protect_captures(&mut program, &histories, RegionId(region));
    }
    program.stores_positions |= program.samples_anywhere();
    super::outline::describe(&mut program, &settings.skipped);
    Some(program)
}

/// Gives meaning to the operators that the planner added.
fn add_cuts(program: &mut Program, region: RegionId, plan: &Plan) {
    let copies = plan.graph.copies();
    for cut in &plan.graph.cuts {
        let dataset = Dataset(program.datasets.len());
        program.datasets.push(region);
        let first = copies.get(&cut.store).map(|nodes| nodes[0]);
        let upstream = std::iter::successors(first, |&id| {
            plan.graph.nodes[id].inputs.first().map(|input| input.node)
        });
        let label =
            upstream.skip(1).find_map(|id| program.ops.get(plan.graph.nodes[id].op.0)?.label);
        let Op { span, aligned, ref outputs, .. } = program.ops[cut.producer];
        let ty = outputs[cut.output];
        let op = |work, input, outputs| Op {
            work,
            span,
            region,
            label,
            counts: (false, false),
            guard: None,
            input,
            outputs,
            aligned,
        };
        program.ops.push(op(Work::Write(Write::Store(dataset)), Some(ty), Vec::new()));
        program.ops.push(op(Work::Root(Root::Load(dataset)), None, vec![ty]));
    }
}
