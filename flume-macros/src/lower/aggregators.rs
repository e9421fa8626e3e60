//! Aggregators, orderings, and the operators that give a value.

use flume_plan::description::Primitive;
use proc_macro2::Span;
use quote::quote_spanned;
use syn::Expr;
use syn::spanned::Spanned;

use super::Lowering;
use super::arguments::Written;
use super::graph::{Site, Sorting};
use super::meaning::{Collection, Meaning};
use crate::program::{
    Aggregation, Aggregator, Argument, Code, Driver, Fact, Inner, OrderBy, Ty, VarId, Write,
};
use crate::syntax::operators::{ELEMENT, Parameter, TWO, Value};
use crate::syntax::result::is_other_container;
use crate::syntax::{bare, callee, expression, generated};

pub fn builtin(name: &'static str) -> Aggregator {
    Aggregator::Builtin(name, Vec::new())
}

/// The runtime's aggregator `name`, which combines two values with `function`.
pub fn reducing(name: &'static str, value: Ty, function: Code) -> Aggregator {
    Aggregator::Builtin(name, vec![Argument::Function("combining", value, function)])
}

impl Lowering<'_> {
    /// Takes an aggregator as the user wrote it. rustc does not carry the type of the values into a
    /// constructor's closures, so those of the runtime's aggregators are given it here.
    pub(super) fn aggregator(&mut self, written: &Expr, value: Ty) -> Aggregator {
        let span = written.span();
        match bare(written) {
            Expr::Tuple(tuple) if !tuple.elems.is_empty() => {
                let fields: Vec<Ty> = tuple.elems.iter().map(|_| self.graph.types.add()).collect();
                self.graph.infer(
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
                        .map(|(field, ty)| self.inner(field, ty))
                        .collect(),
                )
            }
            Expr::Path(path) => {
                let code = self.graph.code(expression(quote_spanned!(generated(span)=> &#path)));
                let name = path.path.segments.last().map(|last| &last.ident);
                match name
                    .is_some_and(|name| name == "Min" || name == "Max" || name == "CountDistinct")
                {
                    true => self.by_value_shape(code, value, span),
                    false => Aggregator::Given(code),
                }
            }
            Expr::Call(call) => {
                let name = callee(call)
                    .and_then(|path| path.segments.last())
                    .map(|last| last.ident.to_string());
                let arguments: Vec<&Expr> = call.args.iter().collect();
                let name = name.unwrap_or_default();
                let arguments = match (name.as_str(), &arguments[..]) {
                    ("MinBy" | "MaxBy", [key]) | ("TopBy", [_, key]) => {
                        let n = (name == "TopBy")
                            .then(|| Argument::Cloned(self.argument(arguments[0])));
                        let key = self.function(key, Some((&name, ELEMENT)));
                        let (_, shape) = self.graph.key_type(value, &key, span);
                        let key = Argument::Function("keying", value, key);
                        let built = Aggregator::Constructed(
                            (*call.func).clone(),
                            n.into_iter().chain([key]).collect(),
                        );
                        return Aggregator::ByShape(built.into(), value, shape);
                    }
                    ("Top", [_]) => {
                        let code = self.argument(written);
                        return self.by_value_shape(code, value, span);
                    }
                    ("SkipNone", [inner]) => {
                        let present = self.graph.types.add();
                        self.graph.infer(
                            Fact::Present { option: value, value: present },
                            span,
                            &[value],
                            &[present],
                        );
                        vec![Argument::Aggregator(self.inner(inner, present))]
                    }
                    ("fold", [init, add, merge]) => {
                        let init = match bare(init) {
                            Expr::Closure(_) => Argument::Plain(
                                self.function(init, Some(("fold", Parameter::Closure(&[])))),
                            ),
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
                        let add = Argument::Plain(self.function(
                            add,
                            Some(("fold", Parameter::Closure(&["accumulator", "x"]))),
                        ));
                        let merge = Argument::Plain(self.function(merge, Some(("fold", TWO))));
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

    fn inner(&mut self, written: &Expr, value: Ty) -> Inner {
        Inner {
            aggregator: self.aggregator(written, value),
            value,
            span: generated(written.span()),
        }
    }

    fn by_value_shape(&mut self, aggregator: Code, value: Ty, span: Span) -> Aggregator {
        Aggregator::ByShape(
            Aggregator::Given(aggregator).into(),
            value,
            self.graph.shape(value, span),
        )
    }

    pub(super) fn value(
        &mut self,
        kind: Value,
        written: &Written,
        input: &Collection,
        turbofish: Option<&syn::AngleBracketedGenericArguments>,
    ) -> Meaning {
        let (site, span) = (self.site_of(written, Primitive::Aggregate, &[input]), written.span);
        let (shape, value) = if kind == Value::Len {
            let unit = self.graph.types.add();
            self.graph.infer(Fact::Annotated(unit, syn::parse_quote!(())), span, &[], &[unit]);
            (None, unit)
        } else {
            let crossing = self.graph.cross(input.ty, span);
            (Some(crossing.shape), crossing.owned)
        };
        let extreme = |this: &mut Self, name| {
            Aggregator::Builtin(
                name,
                vec![Argument::Order(this.graph.order(value, Sorting::Elements, span))],
            )
        };
        let top = |this: &mut Self, by: Option<fn(Code) -> Sorting>| {
            let n = Argument::Cloned(this.argument(written.arguments[0]));
            let by = by.map_or(Sorting::Elements, |by| by(this.closure(written, 1)));
            let order = this.graph.order(value, by, span);
            let has_keys = matches!(order.by, OrderBy::Key { handling: Some(_), .. });
            let name = if has_keys { "TopRanked" } else { "TopWith" };
            Aggregator::Builtin(name, vec![n, Argument::Order(order)])
        };
        let aggregator = match kind {
            Value::Len => builtin("Count"),
            Value::Sum => builtin("Sum"),
            Value::Collect => builtin("Collect"),
            Value::CollectSet => builtin("CollectSet"),
            Value::CollectMap => {
                let (key, other) = (self.graph.types.add(), self.graph.types.add());
                self.graph.infer(
                    Fact::Pair { pair: value, key, value: other },
                    span,
                    &[value],
                    &[value],
                );
                builtin("CollectMap")
            }
            Value::Min => extreme(self, "Least"),
            Value::Max => extreme(self, "Greatest"),
            Value::Reduce => reducing("ReduceOption", value, self.closure(written, 0)),
            Value::Aggregate => self.aggregator(written.arguments[0], value),
            Value::Top => top(self, None),
            Value::TopByKey => top(self, Some(Sorting::KeptKey)),
            Value::TopBy => top(self, Some(Sorting::Comparison)),
            Value::Show => unreachable!("it gives no value"),
        };
        let aggregation = self.graph.aggregation(aggregator, value, false, span);
        let output = aggregation.output;
        let annotation = match turbofish.and_then(|list| list.args.first()) {
            Some(syn::GenericArgument::Type(ty)) => Some(ty),
            _ => None,
        };
        let container = annotation.filter(|ty| {
            kind == Value::Collect && (is_other_container(ty) || matches!(ty, syn::Type::Infer(_)))
        });
        if let Some(ty) = annotation.filter(|_| container.is_none()) {
            self.graph.infer(Fact::Annotated(output, ty.clone()), ty.span(), &[output], &[output]);
        }
        let ordered = input.ordered && kind == Value::Collect;
        let variable = self.aggregate(aggregation, shape, site, input, ordered);
        container.map_or(Meaning::Value(variable, output), |ty| {
            self.graph.variables.collected_into(variable, ty)
        })
    }

    /// Has the workers aggregate `input`, and gives the variable that the driver finishes it into.
    pub(super) fn aggregate(
        &mut self,
        aggregation: Aggregation,
        shape: Option<Ty>,
        site: Site,
        input: &Collection,
        ordered: bool,
    ) -> VarId {
        let (dataset, output) = (self.graph.dataset(), aggregation.output);
        let partial = Write::Partial { dataset, shape, aggregation: aggregation.clone(), ordered };
        let writer = self.graph.write(partial, site, input, &[output]);
        let variable = self.graph.variables.hidden("value", site.span);
        let finish =
            self.graph.action(Driver::Value { variable, dataset, aggregation }, site, vec![writer]);
        self.graph.variables.define(variable, finish);
        self.graph.variables.histories[variable].values.extend(site.label);
        self.outputs.has_any = true;
        variable
    }
}
