//! Cuts a planned transform into the parts that its callers run.

use std::collections::BTreeSet;

use crate::program::interface::{Interface, Part, Role};
use crate::program::{Driver, Program, RegionId, Root, Work, Write, Yield};
use flume_plan::Step;
use flume_plan::graph::Port;
use flume_plan::outline::{StageSummary, push_new};

pub struct Exported {
    pub interface: Interface,
    /// What each of the interface's parts runs.
    pub bodies: Vec<PartBody>,
}

pub enum PartBody {
    Driver(Vec<Step>),
    /// A stage that records enter or leave the transform by.
    Stage(usize),
}

fn bodies(program: &Program) -> Vec<PartBody> {
    let is_port = |stage: usize| program.is_callers_stage(RegionId::BODY, stage);
    let mut bodies = Vec::new();
    let add = |bodies: &mut Vec<PartBody>, step: Step| match bodies.last_mut() {
        Some(PartBody::Driver(steps)) => steps.push(step),
        _ => bodies.push(PartBody::Driver(vec![step])),
    };
    for step in &program.plan(RegionId::BODY).steps {
        let Step::Batch(batch) = step else {
            add(&mut bodies, step.clone());
            continue;
        };
        // Entries go first, so that none of them waits for the stages that the transform runs itself.
        let is_entry = |&stage: &usize| {
            matches!(
                program.ops[program.ops_of_stage(RegionId::BODY, stage)[0]].work,
                Work::Root(Root::Input(_))
            )
        };
        let (entries, rest): (Vec<usize>, Vec<usize>) = batch.iter().copied().partition(is_entry);
        bodies.extend(entries.into_iter().map(PartBody::Stage));
        for run in rest.chunk_by(|&a, &b| !is_port(a) && !is_port(b)) {
            if is_port(run[0]) {
                bodies.push(PartBody::Stage(run[0]));
            } else {
                add(&mut bodies, Step::Batch(run.to_vec()));
            }
        }
    }
    bodies
}

pub fn cut_into_parts(program: &mut Program, mut interface: Interface) -> Exported {
    let bodies = bodies(program);
    let summaries = take_port_stages(program, &bodies);
    for (body, summary) in bodies.iter().zip(summaries) {
        let mut part = Part { summary, ..Part::default() };
        match body {
            PartBody::Driver(steps) => describe_driver_part(program, steps, &mut part),
            PartBody::Stage(stage) => describe_stage(program, *stage, &mut part),
        }
        let follows = |earlier: &Part| match (&earlier.role, &part.role) {
            (Role::Inert, _) => false,
            (Role::Driver, _) | (_, Role::Driver) => true,
            (_, Role::Reader(datasets)) => {
                datasets.iter().any(|dataset| earlier.writes.contains(dataset))
            }
            _ => false,
        };
        part.needs =
            (0..interface.parts.len()).filter(|&index| follows(&interface.parts[index])).collect();
        interface.parts.push(part);
    }
    interface.dataset_count = program.datasets.len();
    interface.outline = program.outline.clone();
    Exported { interface, bodies }
}

/// Port stages become the caller's, so they leave the description and the rest are renumbered.
fn take_port_stages(program: &mut Program, bodies: &[PartBody]) -> Vec<StageSummary> {
    let id_of = |body: &PartBody| match body {
        PartBody::Stage(stage) => Some(program.regions[0].stage_ids[*stage]),
        PartBody::Driver(_) => None,
    };
    let ports: BTreeSet<usize> = bodies.iter().filter_map(id_of).collect();
    let stages = &program.outline.stages;
    let summaries = bodies
        .iter()
        .map(|body| id_of(body).map(|id| stages[id].clone()).unwrap_or_default())
        .collect();
    let renumber = |id: usize| id - ports.range(..id).count();
    let keep = |ids: &BTreeSet<usize>| ids.difference(&ports).map(|&id| renumber(id)).collect();
    let kept = stages.iter().enumerate().filter(|(id, _)| !ports.contains(id));
    program.outline.stages = kept
        .map(|(_, s)| StageSummary { after: keep(&s.after), awaits: keep(&s.awaits), ..s.clone() })
        .collect();
    for id in program.regions.iter_mut().flat_map(|region| &mut region.stage_ids) {
        *id = renumber(*id);
    }
    for call in &mut program.calls {
        call.first_stage = renumber(call.first_stage);
    }
    summaries
}

fn describe_driver_part(program: &Program, steps: &[Step], part: &mut Part) {
    for step in steps {
        if let Step::Batch(batch) = step {
            part.stages.extend(batch.iter().map(|&stage| program.regions[0].stage_ids[stage]));
        }
        for op in program.ops_of_step(RegionId::BODY, step) {
            program
                .datasets_of(op)
                .into_iter()
                .for_each(|dataset| push_new(&mut part.writes, dataset));
            match &program.ops[op].work {
                Work::Driver(Driver::Infer(_) | Driver::Declare { .. }) => continue,
                Work::Driver(Driver::Statement(statement)) => match statement.yields {
                    Some(Yield::Tail) => continue,
                    Some(Yield::Result(position)) => part.results.push(position),
                    None => {}
                },
                _ => {}
            }
            part.role = Role::Driver;
            for op in program.with_nested(op) {
                match &program.ops[op].work {
                    Work::Driver(Driver::Statement(statement)) => {
                        part.stages.extend(
                            statement
                                .regions
                                .iter()
                                .flat_map(|(_, region)| &program.regions[*region].stage_ids),
                        );
                    }
                    Work::Driver(Driver::Part { call, part: inner, .. }) => {
                        let call = &program.calls[*call];
                        part.stages.extend(
                            call.interface.parts[*inner]
                                .stages
                                .iter()
                                .map(|id| id + call.first_stage),
                        );
                    }
                    _ => {}
                }
            }
        }
    }
}

fn describe_stage(program: &Program, stage: usize, part: &mut Part) {
    let ops = program.ops_of_stage(RegionId::BODY, stage);
    part.role = match (&program.ops[ops[0]].work, program.source_path(ops[0])) {
        (Work::Root(Root::Input(position)), _) => Role::Entry(*position),
        (_, Some(path)) => Role::Source(path),
        _ => Role::Reader(program.reads(ops[0])),
    };
    if matches!(part.role, Role::Entry(_)) {
        let plan = program.plan(RegionId::BODY);
        let input = Port { node: plan.stages[stage].nodes[0], output: 0 };
        [part.ends_by_itself, part.ends_with_caller] = [false, true]
            .map(|caller_may_end| program.enough(plan, input, caller_may_end).is_some());
    }
    for op in ops {
        program.writes(op).into_iter().for_each(|dataset| push_new(&mut part.writes, dataset));
        part.holds_back |= matches!(part.role, Role::Entry(_)) && program.holds_back(op);
        part.samples |= program.samples(op);
        part.has_effects |= program.has_effects(op);
        if let Work::Write(Write::Output { position, .. }) = program.ops[op].work {
            push_new(&mut part.results, position);
        }
    }
}
