//! Aggregators, orderings, and the operators that give a value.

use proc_macro2::Span;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall};

use super::program::{
    Aggregation, Aggregator, Argument, Driver, Fact, Order, OrderBy, Ty, VarId, Write,
};
use super::{Collection, Lowering, Meaning};
use crate::syntax::expression;
use crate::syntax::operators::Operator;
use crate::syntax::result::is_other_container;
use crate::syntax::{bare, callee, generated};

impl Order {
    /// What has to be inferred before it can be pasted.
    pub(super) fn types(&self) -> Vec<Ty> {
        match self.by {
            OrderBy::Element { shape } | OrderBy::Key { shape, .. } => vec![self.element, shape],
            OrderBy::Comparison(_) => vec![self.element],
        }
    }
}

impl Aggregator {
    fn types(&self) -> Vec<Ty> {
        match self {
            Self::Builtin(_, arguments)
            | Self::Constructed(_, arguments)
            | Self::Fold(_, arguments) => {
                let types = |argument: &Argument| match argument {
                    Argument::Order(order) => order.types(),
                    Argument::Function(_, ty, _) | Argument::Witness(ty) => vec![*ty],
                    _ => Vec::new(),
                };
                arguments.iter().flat_map(types).collect()
            }
            Self::Given(_) => Vec::new(),
            Self::Tuple(fields) => fields.iter().flat_map(Self::types).collect(),
        }
    }
}

impl Lowering<'_> {
    /// `by` is the user's function, the operator's name and the form that the function should have.
    pub(super) fn order(
        &mut self,
        element: Ty,
        by: Option<(&Expr, (&str, &str))>,
        span: Span,
    ) -> Order {
        let by = match by {
            None => OrderBy::Element { shape: self.shape(element, span) },
            Some((comparison, wanted)) if wanted.1.contains(',') => {
                OrderBy::Comparison(self.function(comparison, Some(wanted)))
            }
            Some((key, wanted)) => {
                let (key, ty) = (self.function(key, Some(wanted)), self.ty());
                self.infer(Fact::Key { element, key: key.clone(), ty }, span, &[element], &[ty]);
                OrderBy::Key { key, shape: self.shape(ty, span) }
            }
        };
        Order { element, by }
    }

    /// Takes an aggregator as the user wrote it. rustc does not carry the type of the values into a
    /// constructor's closures, so those of the runtime's aggregators are given it here.
    pub(super) fn aggregator(&mut self, written: &Expr, value: Ty) -> Aggregator {
        let span = written.span();
        match bare(written) {
            Expr::Tuple(tuple) if !tuple.elems.is_empty() => {
                let fields: Vec<Ty> = tuple.elems.iter().map(|_| self.ty()).collect();
                self.infer(
                    Fact::Fields { tuple: value, fields: fields.clone() },
                    span,
                    &[value],
                    &fields,
                );
                Aggregator::Tuple(
                    tuple
                        .elems
                        .iter()
                        .zip(fields)
                        .map(|(field, ty)| self.aggregator(field, ty))
                        .collect(),
                )
            }
            Expr::Path(path) => {
                Aggregator::Given(self.code(expression(quote_spanned!(generated(span)=> &#path))))
            }
            Expr::Call(call) => {
                let name = callee(call)
                    .and_then(|path| path.segments.last())
                    .map(|last| last.ident.to_string());
                let arguments: Vec<&Expr> = call.args.iter().collect();
                let name = name.unwrap_or_default();
                let arguments = match (name.as_str(), &arguments[..]) {
                    ("MinBy" | "MaxBy", [key]) => vec![self.key(key, &name, value)],
                    ("TopBy", [n, key]) => {
                        vec![Argument::Cloned(self.argument(n)), self.key(key, &name, value)]
                    }
                    ("fold", [init, add, merge]) => {
                        let init = match bare(init) {
                            Expr::Closure(_) => {
                                Argument::Plain(self.function(init, Some(("fold", "|| .."))))
                            }
                            Expr::Path(maker)
                                if maker
                                    .path
                                    .segments
                                    .iter()
                                    .skip(1)
                                    .any(|s| s.ident == "new" || s.ident == "default") =>
                            {
                                Argument::Plain(self.function(init, None))
                            }
                            _ => Argument::Cloner(self.argument(init)),
                        };
                        let add = Argument::Plain(
                            self.function(add, Some(("fold", "|accumulator, x| .."))),
                        );
                        let merge =
                            Argument::Plain(self.function(merge, Some(("fold", "|a, b| .."))));
                        return Aggregator::Fold(
                            (*call.func).clone(),
                            vec![Argument::Witness(value), init, add, merge],
                        );
                    }
                    _ => return Aggregator::Given(self.argument(written)),
                };
                Aggregator::Constructed((*call.func).clone(), arguments)
            }
            _ => Aggregator::Given(self.argument(written)),
        }
    }

    fn key(&mut self, key: &Expr, name: &str, value: Ty) -> Argument {
        Argument::Function("keying", value, self.function(key, Some((name, "|x| .."))))
    }

    /// With `is_keyed`, the accumulator may cross a shuffle.
    pub(super) fn aggregation(
        &mut self,
        aggregator: Aggregator,
        value: Ty,
        is_keyed: bool,
        span: Span,
    ) -> Aggregation {
        let known = [aggregator.types(), vec![value]].concat();
        let (accumulator, output) = (self.ty(), self.ty());
        let accumulator_shape = is_keyed.then(|| self.ty());
        let aggregation = Aggregation { aggregator, value, accumulator, accumulator_shape, output };
        self.infer(Fact::Aggregation(aggregation.clone()), span, &known, &[accumulator, output]);
        aggregation
    }

    pub(super) fn value(
        &mut self,
        operator: &Operator,
        call: &ExprMethodCall,
        input: &Collection,
        arguments: &[&Expr],
    ) -> Meaning {
        let (name, span) = (operator.name, call.method.span());
        let site = self.site(name, flume_plan::description::Primitive::Aggregate, span, &[input]);
        let (shape, value) = if name == "len" {
            let unit = self.ty();
            self.infer(Fact::Annotated(unit, syn::parse_quote!(())), span, &[], &[unit]);
            (None, unit)
        } else {
            let crossing = self.cross(input.ty, span);
            (Some(crossing.shape), crossing.owned)
        };
        let last =
            arguments.last().copied().zip(operator.arguments.last().map(|&wanted| (name, wanted)));
        let plain = |name| Aggregator::Builtin(name, Vec::new());
        let aggregator = match name {
            "len" => plain("Count"),
            "sum" => plain("Sum"),
            "collect" => plain("Collect"),
            "collect_set" => plain("CollectSet"),
            "collect_map" => {
                let (key, other) = (self.ty(), self.ty());
                self.infer(Fact::Pair { pair: value, key, value: other }, span, &[value], &[value]);
                plain("CollectMap")
            }
            "min" => {
                Aggregator::Builtin("Least", vec![Argument::Order(self.order(value, None, span))])
            }
            "max" => Aggregator::Builtin(
                "Greatest",
                vec![Argument::Order(self.order(value, None, span))],
            ),
            "reduce" => {
                let function = self.function(arguments[0], last.map(|(_, wanted)| wanted));
                Aggregator::Builtin(
                    "ReduceOption",
                    vec![Argument::Function("combining", value, function)],
                )
            }
            "aggregate" => self.aggregator(arguments[0], value),
            _ => {
                let n = Argument::Cloned(self.argument(arguments[0]));
                let order = self.order(value, last.filter(|_| name != "top"), span);
                Aggregator::Builtin("TopWith", vec![n, Argument::Order(order)])
            }
        };
        let aggregation = self.aggregation(aggregator, value, false, span);
        let output = aggregation.output;
        let annotation = match call.turbofish.as_ref().and_then(|list| list.args.first()) {
            Some(syn::GenericArgument::Type(ty)) => Some(ty),
            _ => None,
        };
        let container = annotation.filter(|ty| {
            name == "collect" && (is_other_container(ty) || matches!(ty, syn::Type::Infer(_)))
        });
        if let Some(ty) = annotation.filter(|_| container.is_none()) {
            self.infer(Fact::Annotated(output, ty.clone()), ty.span(), &[output], &[output]);
        }
        let (dataset, ordered) = (self.dataset(), input.ordered && name == "collect");
        let partial = Write::Partial { dataset, shape, aggregation: aggregation.clone(), ordered };
        let writer = self.write(partial, site, input, &[output]);
        let variable = self.hidden("value", span);
        let finish =
            self.action(Driver::Value { variable, dataset, aggregation }, site, vec![writer]);
        self.define(variable, finish);
        self.histories[variable].values.extend(site.label);
        self.has_output = true;
        container.map_or(Meaning::Value(variable, output), |ty| self.collected_into(variable, ty))
    }

    /// Makes any `FromIterator` type of the `Vec` that `collect` gives.
    pub(super) fn collected_into(&self, variable: VarId, container: &syn::Type) -> Meaning {
        let items = &self.program.variables[variable].ident;
        Meaning::Plain(expression(
            quote_spanned!(items.span()=> #items.into_iter().collect::<#container>()),
        ))
    }
}
