//! Checks a lowered function as a whole, and plans each of its regions.

use proc_macro2::Span;

use super::Lowering;
use crate::program::{Dataset, Op, Program, RegionId, Root, Work, Write};
use crate::syntax::input::Settings;
use flume_plan::{Pass, Plan};

impl Lowering<'_> {
    /// `errors` is how many there were before this function.
    pub(super) fn finish(
        mut self,
        errors: usize,
        settings: &Settings,
        span: Span,
    ) -> Option<Program> {
        if self.errors.count() > errors || self.gave_up {
            return None;
        }
        if self.has_too_many_copies(span) {
            return None;
        }
        self.alignments.aligned_ops().for_each(|op| self.program.ops[op].aligned = true);
        for (region, (graph, _)) in std::mem::take(&mut self.regions.closed) {
            match flume_plan::plan(graph, &settings.skipped, &mut self.program.next_op()) {
                Ok(plan) => {
                    self.add_cuts(region, &plan);
                    if self.nests_too_deeply(&plan, &settings.skipped) {
                        return None;
                    }
                    self.program.regions[region].plan = Some(plan);
                }
                Err(fault) => {
                    self.errors.at(
                        span,
                        format!("this is a fault in Flume's planner, not in the job: {fault}"),
                    );
                    return None;
                }
            }
        }
        if !settings.skipped.contains(&Pass::PushFilters) {
            crate::filters::push(&mut self.program);
        }
        (0..self.program.regions.len()).for_each(|region| self.protect_captures(RegionId(region)));
        self.program.stores_positions |= self.program.samples_anywhere();
        self.program.is_unfused = settings.skipped.contains(&Pass::Fuse);
        self.program.type_count = self.types.count();
        super::outline::describe(&mut self.program, &settings.skipped);
        Some(self.program)
    }

    /// Gives meaning to the operators that the planner added.
    fn add_cuts(&mut self, region: RegionId, plan: &Plan) {
        let copies = plan.graph.copies();
        for cut in &plan.graph.cuts {
            let dataset = Dataset(self.program.datasets.len());
            self.program.datasets.push(region);
            let first = copies.get(&cut.store).map(|nodes| nodes[0]);
            let upstream = std::iter::successors(first, |&id| {
                plan.graph.nodes[id].inputs.first().map(|input| input.node)
            });
            let label = upstream
                .skip(1)
                .find_map(|id| self.program.ops.get(plan.graph.nodes[id].op.0)?.label);
            let Op { span, aligned, ref outputs, .. } = self.program.ops[cut.producer];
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
            self.program.ops.push(op(Work::Write(Write::Store(dataset)), Some(ty), Vec::new()));
            self.program.ops.push(op(Work::Root(Root::Load(dataset)), None, vec![ty]));
        }
    }
}
