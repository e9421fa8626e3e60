//! Sums up each planned stage, for the MSCR pass and for people.

use std::collections::{BTreeMap, BTreeSet};

use crate::program::{Driver, Element, Join, Op, Program, RegionId, Root, View, Work, Write};
use flume_plan::description::{GroupingChannel, Label, Reads};
use flume_plan::graph::{Kind, NodeId, OpId};
use flume_plan::outline::{StageSummary, push_new};
use flume_plan::{Pass, Plan, Skipped, Step};

pub fn describe(program: &mut Program, skipped: &Skipped) {
    describe_region(program, RegionId::BODY, &BTreeSet::new(), skipped);
}

/// `before` are the stages that precede the whole region. Returns the region's own.
fn describe_region(
    program: &mut Program,
    region: RegionId,
    before: &BTreeSet<usize>,
    skipped: &Skipped,
) -> BTreeSet<usize> {
    let plan = program.plan(region);
    let (steps, graph) = (plan.steps.clone(), plan.graph.clone());
    let stages: Vec<_> = plan.stages.iter().map(|stage| stage.nodes.clone()).collect();
    let copies = graph.copies();
    program.regions[region].stage_ids = vec![0; stages.len()];
    program.outline.sunk.extend(graph.sunk.iter().filter_map(|&op| program.ops[op].label));

    // For each operator, the stages that have finished once it has.
    let mut finished: BTreeMap<OpId, BTreeSet<usize>> = BTreeMap::new();
    let mut all = BTreeSet::new();
    for step in steps {
        match step {
            Step::Driver(op) => {
                let needs = graph.nodes[copies[&op][0]].needs.iter();
                let mut done: BTreeSet<usize> =
                    needs.filter_map(|need| finished.get(need)).flatten().copied().collect();
                let earlier = &done | before;
                match &program.ops[op].work {
                    Work::Driver(Driver::Statement(statement)) => {
                        for (_, inner) in statement.regions.clone() {
                            done.extend(describe_region(program, inner, &earlier, skipped));
                        }
                    }
                    Work::Driver(Driver::Part { call, part, .. }) => {
                        let call = &program.calls[*call];
                        for id in call.interface.parts[*part]
                            .stages
                            .iter()
                            .map(|id| id + call.first_stage)
                        {
                            program.outline.stages[id].after.extend(&earlier);
                            done.insert(id);
                        }
                    }
                    _ => {}
                }
                all.extend(&done);
                finished.insert(op, done);
            }
            Step::Batch(batch) => {
                for stage in batch {
                    let mut summary = summarize(program, region, stage, skipped);
                    summary.after.clone_from(before);
                    for &need in stages[stage].iter().flat_map(|&node| &graph.nodes[node].needs) {
                        let done = finished.get(&need).into_iter().flatten();
                        summary.after.extend(done.clone());
                        if matches!(&program.ops[need].work, Work::Driver(driver) if !matches!(driver, Driver::Part { .. }))
                        {
                            summary.awaits.extend(done);
                        }
                    }
                    let id = program.outline.stages.len();
                    program.outline.stages.push(summary);
                    program.regions[region].stage_ids[stage] = id;
                    all.insert(id);
                    for &node in &stages[stage] {
                        finished.entry(graph.nodes[node].op).or_default().insert(id);
                    }
                }
            }
        }
    }
    all
}

fn summarize(
    program: &mut Program,
    region: RegionId,
    stage: usize,
    skipped: &Skipped,
) -> StageSummary {
    let plan = program.plan(region);
    let mut summary =
        StageSummary { region: program.regions[region].key, ..StageSummary::default() };
    let mut group = None;
    for (id, node) in plan.stages[stage].nodes.iter().map(|&id| (id, &plan.graph.nodes[id])) {
        let op = &program.ops[node.op];
        if let Work::Part { call, part } = op.work {
            summary.absorb(&program.part(call, part).summary, program.calls[call].first_label);
        }
        if let Work::Root(root) = &op.work {
            summary.reads = reads(root);
            summary.divisible_sides = divisible_sides(root);
        }
        let Some(label) = op.label else { continue };
        if !matches!(op.work, Work::Write(Write::Store(_))) {
            push_new(&mut summary.operators, label);
        }
        if node.past_block {
            push_new(&mut summary.past_block, label);
        }
        let list = match &op.work {
            Work::Flatten if skipped.contains(&Pass::SinkFlattens) => &mut summary.unfused,
            Work::Element(Element::Combine(_)) => continue,
            Work::Element(_) if skipped.contains(&Pass::Fuse) && op.counts == (true, true) => {
                &mut summary.unfused
            }
            Work::Write(write) => match write {
                Write::Store(_) | Write::Stash { .. } => &mut summary.stores,
                Write::Sink { .. } | Write::Partial { .. } | Write::Output { .. } => {
                    &mut summary.results
                }
                Write::Shuffle { .. }
                | Write::DropRepeats { .. }
                | Write::Spread(..)
                | Write::Ranges { .. } => &mut summary.writes,
            },
            Work::Root(_) if node.kind == Kind::Group => {
                summary.reduces = Some(label);
                group = Some(grouping(program, plan, id, label));
                continue;
            }
            Work::Root(_)
            | Work::Element(_)
            | Work::Flatten
            | Work::Part { .. }
            | Work::Driver(_) => continue,
        };
        push_new(list, label);
    }
    let groups = &mut program.outline.groups;
    let group = group.filter(|group| groups.iter().all(|other| other.operator != group.operator));
    groups.extend(group);
    summary
}

fn reads(root: &Root) -> Option<Reads> {
    match root {
        Root::Source { .. } => Some(Reads::Source),
        Root::Input(_) => None,
        Root::Load(_) | Root::Stashed(_) => Some(Reads::Stored),
        Root::Groups { .. } | Root::Gather(..) | Root::FirstOfKeys(_) | Root::Sorted(..) => {
            Some(Reads::Shuffle)
        }
    }
}

fn divisible_sides(root: &Root) -> Vec<usize> {
    let Root::Groups { view: View::Join(join), .. } = root else { return Vec::new() };
    match join {
        Join::Inner => vec![0, 1],
        Join::Left | Join::Semi | Join::Anti => vec![0],
        Join::Full => Vec::new(),
    }
}

/// Whether a writer moves records between partitions, or `None` if it feeds no group.
fn moves_records(writer: &Op) -> Option<bool> {
    let Work::Write(write) = &writer.work else { return None };
    match write {
        Write::Shuffle { .. } => Some(!writer.aligned),
        Write::DropRepeats { .. } | Write::Spread(..) | Write::Ranges { .. } => Some(true),
        Write::Store(_)
        | Write::Stash { .. }
        | Write::Partial { .. }
        | Write::Sink { .. }
        | Write::Output { .. } => None,
    }
}

/// Describes the group that is read at node `id`.
fn grouping(program: &Program, plan: &Plan, id: NodeId, label: Label) -> GroupingChannel {
    let mut readers = plan.consumers[id].iter().map(|&(reader, _)| &plan.graph.nodes[reader]);
    let combiner = readers.find(|reader| reader.kind == Kind::Combine);
    let writers = program.ops.iter().filter(|writer| writer.label == Some(label));
    let moves: Vec<bool> = writers.filter_map(moves_records).collect();
    GroupingChannel {
        operator: label,
        combiner: combiner.and_then(|reader| program.ops[reader.op].label),
        lifted: plan.graph.lifted.contains_key(&plan.graph.nodes[id].op),
        sides: moves.len(),
        shuffled_sides: moves.iter().filter(|&&moves| moves).count(),
        reducer: Vec::new(),
    }
}
