//! Sums up each planned stage, for the MSCR pass and for people.

use std::collections::{BTreeMap, BTreeSet};

use crate::program::{Driver, Element, Join, Program, RegionId, Root, View, Work, Write};
use flume_plan::description::{GroupingChannel, Reads};
use flume_plan::graph::{Kind, OpId};
use flume_plan::outline::{StageSummary, push_new};
use flume_plan::{Pass, Skipped, Step};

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
                    Work::Driver(Driver::Step { call, part, .. }) => {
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
                        if matches!(&program.ops[need].work, Work::Driver(driver) if !matches!(driver, Driver::Step { .. }))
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
        match &op.work {
            Work::Part { call, part } => {
                let call = &program.calls[*call];
                summary.absorb(&call.interface.parts[*part].summary, call.first_label);
            }
            Work::Root(Root::Source { .. }) => summary.reads = Some(Reads::Source),
            Work::Root(Root::Input(_)) => {}
            Work::Root(_) => {
                summary.reads =
                    Some(if node.kind == Kind::Group { Reads::Shuffle } else { Reads::Stored })
            }
            _ => {}
        }
        if let Work::Root(Root::Groups { view: View::Join(join), .. }) = op.work {
            summary.divisible_sides = match join {
                Join::Inner => vec![0, 1],
                Join::Left | Join::Semi | Join::Anti => vec![0],
                Join::Full => Vec::new(),
            };
        }
        let Some(label) = op.label else { continue };
        if !matches!(op.work, Work::Write(Write::Store(_))) {
            push_new(&mut summary.operators, label);
        }
        if node.past_block {
            push_new(&mut summary.past_block, label);
        }
        let stays_apart = match &op.work {
            Work::Flatten => skipped.contains(&Pass::SinkFlattens),
            Work::Element(element) => {
                skipped.contains(&Pass::Fuse)
                    && op.counts == (true, true)
                    && !matches!(element, Element::Combine(_))
            }
            _ => false,
        };
        match &op.work {
            _ if stays_apart => push_new(&mut summary.unfused, label),
            Work::Write(Write::Store(_) | Write::Stash { .. }) => {
                push_new(&mut summary.stores, label)
            }
            Work::Write(Write::Sink { .. } | Write::Partial { .. }) => {
                push_new(&mut summary.results, label)
            }
            Work::Write(_) => push_new(&mut summary.writes, label),
            Work::Root(_) if node.kind == Kind::Group => {
                summary.reduces = Some(label);
                let mut readers =
                    plan.consumers[id].iter().map(|&(reader, _)| &plan.graph.nodes[reader]);
                let combiner = readers
                    .find(|reader| reader.kind == Kind::Combine)
                    .and_then(|reader| program.ops[reader.op].label);
                let writers = program.ops.iter().filter(|writer| {
                    writer.label == Some(label)
                        && matches!(
                            writer.work,
                            Work::Write(
                                Write::Shuffle { .. }
                                    | Write::DropRepeats { .. }
                                    | Write::Spread(..)
                                    | Write::Ranges { .. }
                            )
                        )
                });
                let moves: Vec<bool> = writers
                    .map(|writer| {
                        !writer.aligned
                            || !matches!(writer.work, Work::Write(Write::Shuffle { .. }))
                    })
                    .collect();
                let (lifted, shuffled_sides) = (
                    plan.graph.lifted.contains_key(&node.op),
                    moves.iter().filter(|&&moves| moves).count(),
                );
                group = Some(GroupingChannel {
                    reducer: Vec::new(),
                    operator: label,
                    combiner,
                    lifted,
                    sides: moves.len(),
                    shuffled_sides,
                });
            }
            _ => {}
        }
    }
    let groups = &mut program.outline.groups;
    let group = group.filter(|group| groups.iter().all(|other| other.operator != group.operator));
    groups.extend(group);
    summary
}
