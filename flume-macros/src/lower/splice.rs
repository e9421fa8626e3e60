//! Splices a transform's graph into its caller's.

use flume_plan::description::Primitive;
use proc_macro2::Span;

use super::graph::{GraphBuilder, Site};
use super::meaning::{Collection, Meaning};
use super::outputs::Outputs;
use crate::program::interface::{Interface, Returned, Role};
use crate::program::{Call, CallId, Driver, OpId, Work};

pub fn describe_call(
    graph: &mut GraphBuilder,
    outputs: &mut Outputs,
    interface: &Interface,
    inputs: &[Option<Collection>],
) {
    let (context, region) =
        (graph.regions.current().context.clone(), graph.regions.current().region);
    let here = graph.program.regions[region].key;
    let (ours, theirs) = (&mut graph.program.outline, &interface.outline);
    let base = ours.operators.len();
    for mut operator in theirs.operators.iter().cloned() {
        operator.inputs.iter_mut().chain(&mut operator.uses).for_each(|label| *label += base);
        for input in
            std::mem::take(&mut operator.ports).into_iter().filter_map(|port| inputs[port].as_ref())
        {
            operator.inputs.extend(&input.labels);
            operator.ports.extend(&input.ports);
        }
        operator.transform.get_or_insert_with(|| interface.name.clone());
        operator.context = operator.context.or_else(|| context.clone());
        outputs.has_any |=
            operator.primitive == Primitive::Sink || operator.primitive == Primitive::Aggregate;
        ours.operators.push(operator);
    }
    ours.add_stages_of(theirs, base, here);
}

pub fn splice(
    graph: &mut GraphBuilder,
    outputs: &mut Outputs,
    call: CallId,
    inputs: &[Option<Collection>],
    typing: OpId,
    span: Span,
) -> Meaning {
    let Call { interface, results: types, first_label, .. } = &graph.program.calls[call];
    let (interface, types, first_label) = (interface.clone(), types.clone(), *first_label);
    let mut branches: Vec<Vec<Collection>> = vec![Vec::new(); types.len()];
    let mut values = vec![None; types.len()];
    let mut ops = Vec::new();
    let lists_files =
        interface.outline.operators.iter().any(|operator| operator.primitive == Primitive::Source);
    for (index, part) in interface.parts.iter().enumerate() {
        let mut needs: Vec<OpId> =
            part.needs.iter().map(|&earlier| ops[earlier]).chain([typing]).collect();
        ops.push(match part.role {
            Role::Inert => typing,
            Role::Driver => {
                needs.extend(graph.regions.current().last_statement.filter(|_| lists_files));
                let given: Vec<_> = part
                    .results
                    .iter()
                    .map(|&result| (result, graph.variables.hidden("value", span)))
                    .collect();
                let op = graph.action(
                    Driver::Part { call, part: index, values: given.clone() },
                    Site::hidden(span),
                    needs,
                );
                for (result, variable) in given {
                    graph.variables.define(variable, op);
                    let operators =
                        graph.program.outline.operators.iter().enumerate().skip(first_label);
                    let aggregates = operators
                        .filter(|(_, operator)| operator.primitive == Primitive::Aggregate);
                    graph.variables.histories[variable]
                        .values
                        .extend(aggregates.map(|(label, _)| label));
                    values[result] = Some(variable);
                }
                op
            }
            ref role => {
                let input =
                    if let Role::Entry(port) = role { inputs[*port].as_ref() } else { None };
                let outputs: Vec<_> = part.results.iter().map(|&result| types[result]).collect();
                let (op, outputs) = graph.add_operator(
                    Work::Part { call, part: index },
                    Site::hidden(span),
                    input,
                    &outputs,
                    &[],
                );
                graph.also_needs(op, needs);
                graph.regions.keep(op);
                // Stands for the groups inside, which the planner only has to know are there.
                graph.regions.node_of(op).feeds.extend(part.summary.writes.iter().map(|_| op));
                part.results
                    .iter()
                    .zip(outputs)
                    .for_each(|(&result, output)| branches[result].push(output));
                op
            }
        });
    }
    let mut results = Vec::new();
    for (index, (returned, mut branches)) in interface.results.iter().zip(branches).enumerate() {
        results.push(match (returned, values[index]) {
            (Returned::Collection { ordered, labels, ports }, _) if !branches.is_empty() => {
                let whole = if branches.len() == 1 {
                    branches.remove(0)
                } else {
                    graph.union(&branches, Site::hidden(span), types[index])
                };
                let passed = ports.iter().filter_map(|&port| inputs[port].as_ref());
                let labels = labels
                    .iter()
                    .map(|label| label + first_label)
                    .chain(passed.clone().flat_map(|i| i.labels.clone()))
                    .collect();
                let ports = passed.flat_map(|input| input.ports.clone()).collect();
                Meaning::Collection(
                    outputs.watch(Collection { ordered: *ordered, labels, ports, ..whole }, span),
                )
            }
            (_, Some(variable)) => Meaning::Value(variable, types[index]),
            _ => Meaning::Nothing,
        });
    }
    if interface.returns_tuple {
        Meaning::Tuple(results)
    } else {
        results.pop().unwrap_or(Meaning::Nothing)
    }
}
