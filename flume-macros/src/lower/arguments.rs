//! The arguments of operators: closures that are pasted, and values that are evaluated once.

use flume_plan::description::Primitive;
use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident};

use super::Lowering;
use super::graph::Site;
use super::meaning::Collection;
use super::variables::Variables;
use crate::program::{Code, Init, Origin};
use crate::syntax::errors::Errors;
use crate::syntax::names::{Mention, Usage};
use crate::syntax::operators::{Kind, Operator, Parameter, Shuffle};
use crate::syntax::{bare, expression, generated, move_closures, names};

/// A call of an operator, with the right number of arguments.
pub struct Written<'e> {
    pub operator: &'e Operator,
    pub span: Span,
    pub arguments: Vec<&'e Expr>,
}

impl Lowering<'_> {
    /// Adds the call to the plan that people see.
    pub(super) fn site_of(
        &mut self,
        written: &Written,
        primitive: Primitive,
        inputs: &[&Collection],
    ) -> Site {
        self.graph.site(written.operator.name, primitive, written.span, inputs)
    }

    /// Takes the operator's argument at `index`, which it calls.
    pub(super) fn closure(&mut self, written: &Written, index: usize) -> Code {
        let Operator { name, parameters, .. } = written.operator;
        self.function(written.arguments[index], Some((name, parameters[index])))
    }

    /// Takes an argument that an operator calls. `parameters` names the operator and what it wants.
    pub(super) fn function(
        &mut self,
        argument: &Expr,
        parameters: Option<(&str, Parameter)>,
    ) -> Code {
        let span = generated(argument.span());
        match self.plain(bare(argument)) {
            Expr::Closure(mut closure) => {
                closure.capture = None;
                if let Some((operator, wanted)) = parameters {
                    check_closure(
                        &mut self.graph.variables,
                        self.errors,
                        &closure,
                        operator,
                        wanted,
                    );
                }
                let mut closure = Expr::Closure(closure);
                move_closures::borrow_variables(&mut closure, &mut |mention| {
                    let variable = self
                        .graph
                        .variables
                        .resolve(&mention.name)
                        .map(|v| &self.graph.variables.declared[v]);
                    let only_reads = mention.usage.only_reads() || mention.usage == Usage::ByValue;
                    variable.is_some_and(|v| only_reads || !v.mutable && v.origin != Origin::Outer)
                });
                self.graph.code(closure)
            }
            // A variable that holds a closure must not be moved.
            path @ Expr::Path(_) => self.graph.code(expression(quote_spanned!(span=> &#path))),
            view @ Expr::Reference(_) if self.graph.variables.is_view(&view) => {
                self.graph.code(view)
            }
            view if self.graph.variables.is_view(&view) => {
                self.graph.code(expression(quote_spanned!(span=> &#view)))
            }
            literal @ Expr::Lit(_) if let Some((operator, wanted)) = parameters => {
                let wanted = wanted.example();
                self.errors.on(&literal, format!("`{operator}` takes a closure here: `{wanted}`"));
                self.graph.code(literal)
            }
            other => self.graph.evaluated(other, Init::Plain),
        }
    }

    /// Takes an argument that is evaluated once, and returns a reference to it.
    pub(super) fn argument(&mut self, argument: &Expr) -> Code {
        let expr = self.plain(argument);
        self.graph.evaluated(expr, Init::Plain)
    }
}

fn check_closure(
    variables: &mut Variables,
    errors: &mut Errors,
    closure: &syn::ExprClosure,
    operator: &str,
    wanted: Parameter,
) {
    if !wanted.fits_closure(closure.inputs.len()) {
        let names: Vec<_> = closure.inputs.iter().map(|input| quote!(#input).to_string()).collect();
        let hint = (wanted.fits_closure(1) && names.len() > 1)
            .then(|| format!("; to take a tuple apart, write `|({})|`", names.join(", ")));
        let (wanted, hint) = (wanted.example(), hint.unwrap_or_default());
        let (open, inputs, close) = (closure.inputs_begin, &closure.inputs, closure.inputs_end);
        let message = format!("`{operator}` takes a closure of the form `{wanted}`{hint}");
        errors.on(quote!(#open #inputs #close), message);
    }
    let mentions = names::mentions(&Expr::Closure(closure.clone()));
    let changed = mentions.iter().find(|mention| {
        let variable = variables.resolve(&mention.name).map(|v| &variables.declared[v]);
        let is_mutable = variable.is_some_and(|variable| variable.mutable);
        match &mention.usage {
            Usage::Replaced | Usage::Mutated => variable.is_some(),
            usage => is_mutable && usage.surely_writes(),
        }
    });
    if let Some(Mention { name, .. }) = changed {
        let message = format!(
            "the closure of `{operator}` cannot change `{name}`, because it runs on many threads at \
                 once; compute a value with `sum`, `collect` or `aggregate`, or keep state in `map_init`"
        );
        errors.on(name, message);
    }
}

pub fn check_arguments(
    errors: &mut Errors,
    operator: &Operator,
    name: &Ident,
    arguments: &[&Expr],
) -> bool {
    let fits = operator.takes(arguments.len());
    if !fits {
        let hint = match operator.kind {
            Kind::Shuffle(Shuffle::GroupByKey) => {
                "; to choose the key, put `key_by(|x| ..)` before it"
            }
            Kind::Shuffle(Shuffle::Distinct) => ", or `distinct_by_key(|x| ..)`",
            _ => "",
        };
        errors.on(name, format!("wrong arguments for `{name}`; write {}{hint}", operator.usage()));
    }
    fits
}
