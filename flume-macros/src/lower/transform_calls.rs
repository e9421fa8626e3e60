//! Passes a call's arguments to a transform.

use std::rc::Rc;

use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall};

use super::Lowering;
use super::meaning::Meaning;
use super::splice::{describe_call, splice};
use super::variables::is_cheap;
use crate::program::interface::{Interface, Parameter};
use crate::program::{Call, CallId, Dataset, Fact, Init, Passed};
use crate::syntax::{bare, expression, generated};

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
                    self.graph.turn_owned(&input, span)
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
            self.graph.evaluated(expression(quote_spanned!(generated(span)=> ())), |_| Init::Frame);
        let description = &self.graph.program.outline;
        let (first_label, first_stage, first_dataset) = (
            description.operators.len(),
            description.stages.len(),
            Dataset(self.graph.program.datasets.len()),
        );
        describe_call(&mut self.graph, &mut self.outputs, &interface, &inputs);
        (0..interface.dataset_count).for_each(|_| _ = self.graph.dataset());
        let results: Vec<_> = interface.results.iter().map(|_| self.graph.types.add()).collect();
        let mut function = path.clone();
        if let Some(syn::PathArguments::AngleBracketed(list)) =
            function.segments.last_mut().map(|last| &mut last.arguments)
        {
            list.args.extend(
                (0..interface.anonymous_generics)
                    .map(|_| -> syn::GenericArgument { syn::parse_quote!(_) }),
            );
        }
        let call = CallId(self.graph.program.calls.len());
        self.graph.program.calls.push(Call {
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
        let typing = self.graph.infer(Fact::Call(call), span, &known, &results);
        splice(&mut self.graph, &mut self.outputs, call, &inputs, typing, span)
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
        let is_pasted = (is_cheap(&argument) || self.graph.variables.is_view(&argument))
            && !(keeps_type && self.graph.variables.is_pasted_closure(&argument));
        let code = match (parameter, bare(&argument)) {
            (Parameter::Consumed, _) => {
                return Passed::Given(self.graph.evaluated(argument, Init::Given));
            }
            (Parameter::Copied, _) if is_pasted => self.graph.code(argument),
            (Parameter::Copied, Expr::Reference(reference))
                if !self.graph.variables.is_fixed_item(&reference.expr) =>
            {
                self.graph.evaluated((*reference.expr).clone(), Init::Plain)
            }
            (Parameter::Copied, _) => {
                let reference = self.graph.evaluated(argument, Init::Plain).expr;
                self.graph.code(expression(quote_spanned!(span=> *#reference)))
            }
            _ if is_pasted => self.graph.code(expression(quote_spanned!(span=> &#argument))),
            _ => self.graph.evaluated(argument, Init::Plain),
        };
        Passed::Inline(code)
    }
}
