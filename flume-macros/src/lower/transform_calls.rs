//! Splices a transform's graph into its caller's.

use std::rc::Rc;

use proc_macro2::Span;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall};

use super::graph::Site;
use super::{Collection, Lowering, Meaning};
use crate::program::interface::{Interface, Parameter, Returned, Role};
use crate::program::{Call, CallId, Dataset, Driver, Fact, Init, OpId, Passed, Work};
use crate::syntax::expression;
use crate::syntax::{bare, generated, names};
use flume_plan::description::Primitive;

/// Expressions that can be evaluated again for each part, at no cost and to the same value.
fn is_cheap(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) | Expr::Path(_) | Expr::Closure(_) => true,
        Expr::Field(field) => is_cheap(&field.base),
        Expr::Unary(unary) => is_cheap(&unary.expr),
        Expr::Reference(reference) => is_cheap(&reference.expr),
        _ => false,
    }
}

impl Lowering<'_> {
    pub(super) fn call(
        &mut self,
        path: &syn::Path,
        interface: Rc<Interface>,
        written: &ExprCall,
    ) -> Meaning {
        let span = path.segments.last().map_or_else(|| path.span(), |last| last.ident.span());
        let (wanted, found) = (interface.parameters.len(), written.args.len());
        if !interface.is_broken && wanted != found {
            self.errors.at(
                span,
                format!(
                    "the transform `{}` takes {wanted} argument(s), not {found}",
                    interface.name
                ),
            );
        }
        if interface.is_broken || wanted != found {
            return self.abandon(written.args.iter());
        }
        let mut inputs = Vec::new();
        let mut arguments = Vec::new();
        for (position, (argument, &parameter)) in
            written.args.iter().zip(&interface.parameters).enumerate()
        {
            let input = (parameter == Parameter::Collection).then(|| {
                let input = self.collection(argument, &interface.name)?;
                Some(if interface.turns_owned.contains(&position) {
                    self.turn_owned(&input, span)
                } else {
                    input
                })
            });
            arguments.push(match &input {
                Some(input) => input.as_ref().map(|input| Passed::Collection(input.ty)),
                None => {
                    Some(self.pass(argument, parameter, interface.keeps_type.contains(&position)))
                }
            });
            inputs.push(input.flatten());
        }
        let Some(arguments) = arguments.into_iter().collect::<Option<Vec<_>>>() else {
            return Meaning::Mistake;
        };

        let frame =
            self.evaluated(expression(quote_spanned!(generated(span)=> ())), |_| Init::Frame);
        let description = &self.program.outline;
        let (first_label, first_stage, first_dataset) = (
            description.operators.len(),
            description.stages.len(),
            Dataset(self.program.datasets.len()),
        );
        self.describe_call(&interface, &inputs);
        (0..interface.dataset_count).for_each(|_| _ = self.dataset());
        let results: Vec<_> = interface.results.iter().map(|_| self.types.add()).collect();
        let mut function = path.clone();
        if let Some(syn::PathArguments::AngleBracketed(list)) =
            function.segments.last_mut().map(|last| &mut last.arguments)
        {
            list.args.extend(
                (0..interface.anonymous_generics)
                    .map(|_| -> syn::GenericArgument { syn::parse_quote!(_) }),
            );
        }
        let call = CallId(self.program.calls.len());
        self.program.calls.push(Call {
            function,
            interface,
            arguments,
            results: results.clone(),
            frame,
            first_label,
            first_stage,
            first_dataset,
        });
        let known: Vec<_> = inputs.iter().flatten().map(|input| input.ty).collect();
        let typing = self.infer(Fact::Call(call), span, &known, &results);
        self.splice(call, &inputs, typing, span)
    }

    fn pass(&mut self, argument: &Expr, parameter: Parameter, keeps_type: bool) -> Passed {
        if parameter == Parameter::Function {
            return Passed::Inline(self.function(argument, None));
        }
        let (span, argument) = (generated(argument.span()), self.plain(argument));
        let argument = match parameter {
            Parameter::Borrowed => self.named_if_owned(argument),
            _ => argument,
        };
        let is_pasted = (is_cheap(&argument) || self.is_view(&argument))
            && !(keeps_type && self.is_pasted_closure(&argument));
        let code = match (parameter, bare(&argument)) {
            (Parameter::Consumed, _) => {
                return Passed::Given(self.evaluated(argument, Init::Given));
            }
            (Parameter::Copied, _) if is_pasted => self.code(argument),
            (Parameter::Copied, Expr::Reference(reference))
                if !self.is_fixed_item(&reference.expr) =>
            {
                self.evaluated((*reference.expr).clone(), Init::Plain)
            }
            (Parameter::Copied, _) => {
                let reference = self.evaluated(argument, Init::Plain).expr;
                self.code(expression(quote_spanned!(span=> *#reference)))
            }
            _ if is_pasted => self.code(expression(quote_spanned!(span=> &#argument))),
            _ => self.evaluated(argument, Init::Plain),
        };
        Passed::Inline(code)
    }

    /// Whether `place` is an item, as in `files[0]`, that a job can borrow for as long as it runs.
    fn is_fixed_item(&self, place: &Expr) -> bool {
        let mut variables =
            names::mentions(place).into_iter().filter_map(|m| self.names.resolve(&m.name));
        !self.is_transform
            && matches!(bare(place), Expr::Index(index) if is_cheap(&index.expr))
            && variables.all(|variable| !self.program.variables[variable].mutable)
    }

    fn describe_call(&mut self, interface: &Interface, inputs: &[Option<Collection>]) {
        let (context, region) =
            (self.regions.current().context.clone(), self.regions.current().region);
        let here = self.program.regions[region].key;
        let (ours, theirs) = (&mut self.program.outline, &interface.outline);
        let base = ours.operators.len();
        for mut operator in theirs.operators.iter().cloned() {
            operator.inputs.iter_mut().chain(&mut operator.uses).for_each(|label| *label += base);
            for input in std::mem::take(&mut operator.ports)
                .into_iter()
                .filter_map(|port| inputs[port].as_ref())
            {
                operator.inputs.extend(&input.labels);
                operator.ports.extend(&input.ports);
            }
            operator.transform.get_or_insert_with(|| interface.name.clone());
            operator.context = operator.context.or_else(|| context.clone());
            self.outputs.has_any |=
                operator.primitive == Primitive::Sink || operator.primitive == Primitive::Aggregate;
            ours.operators.push(operator);
        }
        ours.add_stages_of(theirs, base, here);
    }

    fn splice(
        &mut self,
        call: CallId,
        inputs: &[Option<Collection>],
        typing: OpId,
        span: Span,
    ) -> Meaning {
        let Call { interface, results: types, first_label, .. } = &self.program.calls[call];
        let (interface, types, first_label) = (interface.clone(), types.clone(), *first_label);
        let mut branches: Vec<Vec<Collection>> = vec![Vec::new(); types.len()];
        let mut values = vec![None; types.len()];
        let mut ops = Vec::new();
        let lists_files = interface
            .outline
            .operators
            .iter()
            .any(|operator| operator.primitive == Primitive::Source);
        for (index, part) in interface.parts.iter().enumerate() {
            let mut needs: Vec<OpId> =
                part.needs.iter().map(|&earlier| ops[earlier]).chain([typing]).collect();
            ops.push(match part.role {
                Role::Inert => typing,
                Role::Step => {
                    needs.extend(self.regions.current().last_statement.filter(|_| lists_files));
                    let given: Vec<_> = part
                        .results
                        .iter()
                        .map(|&result| (result, self.hidden("value", span)))
                        .collect();
                    let op = self.action(
                        Driver::Step { call, part: index, values: given.clone() },
                        Site::hidden(span),
                        needs,
                    );
                    for (result, variable) in given {
                        self.define(variable, op);
                        let operators =
                            self.program.outline.operators.iter().enumerate().skip(first_label);
                        let aggregates = operators
                            .filter(|(_, operator)| operator.primitive == Primitive::Aggregate);
                        self.histories[variable].values.extend(aggregates.map(|(label, _)| label));
                        values[result] = Some(variable);
                    }
                    op
                }
                ref role => {
                    let input =
                        if let Role::Entry(port) = role { inputs[*port].as_ref() } else { None };
                    let outputs: Vec<_> =
                        part.results.iter().map(|&result| types[result]).collect();
                    let (op, outputs) = self.data(
                        Work::Part { call, part: index },
                        Site::hidden(span),
                        input,
                        &outputs,
                        &[],
                    );
                    self.also_needs(op, needs);
                    self.regions.keep(op);
                    // Stands for the groups inside, which the planner only has to know are there.
                    self.regions.node_of(op).feeds.extend(part.summary.writes.iter().map(|_| op));
                    part.results
                        .iter()
                        .zip(outputs)
                        .for_each(|(&result, output)| branches[result].push(output));
                    op
                }
            });
        }
        let mut results = Vec::new();
        for (index, (returned, mut branches)) in interface.results.iter().zip(branches).enumerate()
        {
            results.push(match (returned, values[index]) {
                (Returned::Collection { ordered, labels, ports }, _) if !branches.is_empty() => {
                    let whole = if branches.len() == 1 {
                        branches.remove(0)
                    } else {
                        self.union(&branches, Site::hidden(span), types[index])
                    };
                    let passed = ports.iter().filter_map(|&port| inputs[port].as_ref());
                    let labels = labels
                        .iter()
                        .map(|label| label + first_label)
                        .chain(passed.clone().flat_map(|i| i.labels.clone()))
                        .collect();
                    let ports = passed.flat_map(|input| input.ports.clone()).collect();
                    Meaning::Collection(
                        self.outputs
                            .watch(Collection { ordered: *ordered, labels, ports, ..whole }, span),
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
}
