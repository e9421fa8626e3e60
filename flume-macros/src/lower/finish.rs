//! Checks a lowered function as a whole, and plans each of its regions.

use std::collections::BTreeSet;

use proc_macro2::Span;

use super::Lowering;
use super::program::{Driver, Op, Origin, Program, RegionId, Root, Snapshot, Work, Write};
use crate::syntax::input::Settings;
use flume_plan::{Plan, Step};

impl Lowering<'_> {
    pub(super) fn report_unused(&mut self) {
        for made in self.made.iter().filter(|made| !made.used) {
            let advice = "write it to a sink or make a value of it";
            match &made.name {
                Some(name) => self.errors.on(name, format!("`{name}` reaches no output, so it would never be computed; {advice}, or name it `_{name}`")),
                None => self.errors.at(made.span, format!("this collection reaches no output, so it would never be computed; {advice}")),
            }
        }
    }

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
        self.settle_alignments();
        for (region, (graph, _)) in std::mem::take(&mut self.finished) {
            match flume_plan::plan(graph, &settings.skipped, &mut self.program.ops.len()) {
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
        (0..self.program.regions.len()).for_each(|region| self.add_snapshots(region));
        self.program.is_unfused = settings.skipped.contains(&flume_plan::Pass::Fuse);
        self.program.type_count = self.typed_by.len();
        super::describe::describe(&mut self.program, &settings.skipped);
        Some(self.program)
    }

    /// A carried variable is aligned unless something that is put in it is not.
    fn settle_alignments(&mut self) {
        let mut aligned = vec![true; self.alignments.len()];
        let holds =
            |aligned: &[bool], conditions: &[usize]| conditions.iter().all(|&other| aligned[other]);
        while let Some(refuted) = (0..aligned.len()).find(|&variable| {
            let mut stored = self.alignments[variable].iter();
            aligned[variable] && !stored.all(|one| one.as_ref().is_some_and(|c| holds(&aligned, c)))
        }) {
            aligned[refuted] = false;
        }
        for (&op, conditions) in &self.op_alignments {
            self.program.ops[op].aligned = holds(&aligned, conditions);
        }
    }

    /// Gives meaning to the operators that the planner added.
    fn add_cuts(&mut self, region: RegionId, plan: &Plan) {
        let copies = plan.graph.copies();
        for cut in &plan.graph.cuts {
            let dataset = self.program.datasets.len();
            self.program.datasets.push(region);
            let first = copies.get(&cut.store).map(|nodes| nodes[0]);
            let upstream = std::iter::successors(first, |&id| {
                plan.graph.nodes[id].inputs.first().map(|input| input.node)
            });
            let label = upstream
                .skip(1)
                .find_map(|id| self.program.ops.get(plan.graph.nodes[id].op)?.label);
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

    /// Copies a variable before a statement changes it, if code written earlier has yet to run.
    fn add_snapshots(&mut self, region: RegionId) {
        let steps = self.program.plan(region).steps.clone();
        for (index, step) in steps.iter().enumerate() {
            let &Step::Driver(op) = step else { continue };
            let Work::Driver(Driver::Statement(statement)) = &self.program.ops[op].work else {
                continue;
            };
            let (since, changed) =
                (statement.since, statement.mutates.iter().copied().collect::<BTreeSet<_>>());
            for variable in changed {
                let earlier = self.program.snapshots.iter().filter(|s| {
                    s.variable == variable && self.program.ops[s.statement].region == region
                });
                let covered =
                    earlier.map(|snapshot| snapshot.for_code_before).max().unwrap_or_default();
                let later = steps[index + 1..]
                    .iter()
                    .flat_map(|step| self.program.ops_of_step(region, step));
                let mut code =
                    later.flat_map(|op| self.program.code_of(&self.program.ops[op].work));
                if code.any(|code| {
                    (covered..since).contains(&code.at)
                        && self.program.captured_by(code).contains(&variable)
                }) {
                    let name = quote::format_ident!(
                        "__before{}",
                        self.histories.len(),
                        span = proc_macro2::Span::mixed_site()
                    );
                    let copy = self.variable(name, Origin::Hidden, false);
                    self.program.variables[copy].definition = Some(op);
                    self.program.snapshots.push(Snapshot {
                        variable,
                        copy,
                        statement: op,
                        for_code_before: since,
                    });
                }
            }
        }
    }
}
