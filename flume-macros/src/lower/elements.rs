//! Operators that see one element at a time, and `flatten`.

use proc_macro2::Span;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, Pat};

use super::graph::Site;
use super::program::{Element, Fact, Init, Ty, Work};
use super::{Collection, Lowering, Meaning};
use crate::syntax::expression;
use crate::syntax::operators::Operator;
use crate::syntax::{bare, fallible, generated, names};
use flume_plan::graph::{Kind, Port};

impl Lowering<'_> {
    pub(super) fn element(
        &mut self,
        operator: &Operator,
        span: Span,
        input: &Collection,
        arguments: &[&Expr],
    ) -> Meaning {
        let name = operator.name;
        if name == "size_ratio" {
            return self.size_ratio(input, arguments[0], span);
        }
        let site = self.site(name, flume_plan::description::Primitive::ParallelDo, span, &[input]);
        let mut function =
            |index: usize| self.function(arguments[index], Some((name, operator.arguments[index])));
        let (element, outputs, ratio) = match name {
            "map" | "map_ref" => {
                (Element::Map { function: function(0), by_ref: name != "map" }, 1, 1.0)
            }
            "flat_map" | "flat_map_ref" => {
                (Element::FlatMap { function: function(0), by_ref: name != "flat_map" }, 1, 2.0)
            }
            "filter" => (Element::Filter(function(0)), 1, 0.5),
            "partition" => (Element::Filter(function(0)), 2, 0.5),
            "filter_map" => (Element::FilterMap(function(0)), 1, 0.5),
            "inspect" => (Element::Inspect(function(0)), 1, 1.0),
            "map_init" => (Element::MapInit { init: function(0), function: function(1) }, 1, 1.0),
            "key_by" => (Element::KeyBy(function(0)), 1, 1.2),
            "map_values" => (Element::MapValues(function(0)), 1, 1.0),
            "keys" => (Element::Keys, 1, 0.5),
            "values" => (Element::Values, 1, 0.5),
            "split_results" => (Element::SplitResults, 2, 0.5),
            "try_map" => {
                let mut function = function(0);
                let widened = match &mut function.expr {
                    Expr::Closure(closure) => fallible::widen(closure),
                    _ => false,
                };
                (Element::TryMap { function, widened }, 1, 1.0)
            }
            "take" => {
                let limit = self.constructed("Limit", arguments, span);
                if let Some(label) = site.label {
                    self.program.outline.operators[label].may_vary = true;
                }
                (Element::Take { limit, ordered: input.ordered }, 1, 0.01)
            }
            "sample" => (Element::Sample(self.constructed("Sample", arguments, span)), 1, 0.1),
            _ => return self.parallel_do(site, input, arguments[0]),
        };
        let outputs = self.apply(element, site, input, outputs);
        self.node(outputs[0].port.node).ratio = ratio;
        self.results(outputs, span)
    }

    /// Evaluates `Type::new(arguments)` for one of the runtime's types.
    fn constructed(&mut self, ty: &str, arguments: &[&Expr], span: Span) -> super::program::Code {
        let ty = syn::Ident::new(ty, generated(span));
        let arguments: Vec<Expr> = arguments.iter().map(|argument| self.plain(argument)).collect();
        self.evaluated(
            expression(quote_spanned!(generated(span)=> __flume::#ty::new(#(#arguments),*))),
            Init::Plain,
        )
    }

    pub(super) fn apply(
        &mut self,
        element: Element,
        site: Site,
        input: &Collection,
        outputs: usize,
    ) -> Vec<Collection> {
        use Element as E;
        let passes = matches!(
            element,
            E::Filter(_) | E::Inspect(_) | E::Take { .. } | E::Sample(_) | E::Gate(_)
        );
        let keeps_keys = passes || matches!(element, E::MapValues(_));
        let types: Vec<Ty> =
            (0..outputs).map(|_| if passes { input.ty } else { self.ty() }).collect();
        let (_, outputs) = self.data(Work::Element(element), site, Some(input), &types, &[]);
        let like_input = |output: Collection| {
            let output = Collection { holds_groups: passes && input.holds_groups, ..output };
            self.aligned(output, input.aligned.clone().filter(|_| keeps_keys))
        };
        outputs.into_iter().map(like_input).collect()
    }

    pub(super) fn results(&mut self, outputs: Vec<Collection>, span: Span) -> Meaning {
        let mut outputs: Vec<Meaning> = outputs
            .into_iter()
            .map(|output| Meaning::Collection(self.watched(output, span)))
            .collect();
        if outputs.len() == 1 { outputs.remove(0) } else { Meaning::Tuple(outputs) }
    }

    fn parallel_do(&mut self, site: Site, input: &Collection, argument: &Expr) -> Meaning {
        // The closure form is what lets `emit` be pasted, so a function is called from one.
        let argument = match bare(argument) {
            path @ Expr::Path(_) => expression(
                quote_spanned!(generated(site.span)=> |__element, __emit| #path(__element, __emit)),
            ),
            closure @ Expr::Closure(_) => closure.clone(),
            other => {
                self.errors.on(
                    other,
                    "`parallel_do` takes a closure or the name of a function: `|x, emit| ..`",
                );
                return self.abandon([other].into_iter());
            }
        };
        let errors = self.errors.count();
        let mut function = self.function(&argument, Some(("parallel_do", "|x, emit| ..")));
        let Expr::Closure(closure) = &mut function.expr else { return Meaning::Mistake };
        let mut emitters = Vec::new();
        let mut sites = Vec::new();
        let mentions = names::mentions(&closure.body);
        for pattern in closure.inputs.iter().skip(1) {
            let pattern = if let Pat::Type(typed) = pattern { &*typed.pat } else { pattern };
            let Pat::Ident(syn::PatIdent { ident, .. }) = pattern else {
                self.errors.on(
                    pattern,
                    "name this output, as in `|x, emit|`, and call it with each element",
                );
                continue;
            };
            let count = mentions.iter().filter(|mention| mention.name == *ident).count();
            if count == 0 {
                self.errors.on(ident, format!("`{ident}` is never called, so its output would be empty; call `{ident}(element)`, or use `inspect`"));
            }
            emitters.push(ident.clone());
            sites.push(count);
        }
        if self.errors.count() > errors {
            return Meaning::Mistake;
        }
        closure.inputs = closure.inputs.iter().take(1).cloned().collect();
        let outputs =
            self.apply(Element::ParallelDo { function, emitters }, site, input, sites.len());
        self.node(outputs[0].port.node).sites = sites;
        self.results(outputs, site.span)
    }

    fn size_ratio(&mut self, input: &Collection, ratio: &Expr, span: Span) -> Meaning {
        let number = match bare(ratio) {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Float(number), .. }) => {
                number.base10_parse().ok()
            }
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => {
                number.base10_parse().ok()
            }
            _ => None,
        };
        match number {
            Some(number) => {
                let op = self.op_of(input);
                self.node_of(op).ratio = number;
            }
            None => self.errors.at(
                ratio.span(),
                "the planner runs at compile time, so `size_ratio` takes a number such as `0.1`",
            ),
        }
        Meaning::Collection(self.watched(input.clone(), span))
    }

    pub(super) fn flatten_call(&mut self, span: Span, argument: &Expr) -> Meaning {
        let list = if let Expr::Reference(reference) = bare(argument) {
            &*reference.expr
        } else {
            argument
        };
        let inputs: Vec<Option<Collection>> = match bare(list) {
            Expr::Array(array) if !array.elems.is_empty() => {
                array.elems.iter().map(|input| self.collection(input, "flatten")).collect()
            }
            _ => {
                self.errors.on(
                    argument,
                    "`flatten` takes collections written out in brackets: `flatten([a, b])`",
                );
                return self.abandon([argument].into_iter());
            }
        };
        let Some(inputs) = inputs.into_iter().collect::<Option<Vec<_>>>() else {
            return Meaning::Mistake;
        };
        let site = self.site(
            "flatten",
            flume_plan::description::Primitive::Flatten,
            span,
            &inputs.iter().collect::<Vec<_>>(),
        );
        let inputs: Vec<Collection> =
            inputs.iter().map(|input| self.bring_here(input, span)).collect();
        let output = self.flatten(&inputs, site);
        Meaning::Collection(self.watched(Collection { ordered: false, ..output }, span))
    }

    /// Merges collections of this region, whichever arms they come from.
    pub(super) fn flatten(&mut self, inputs: &[Collection], site: Site) -> Collection {
        let ty = self.ty();
        let crossings: Vec<_> = inputs.iter().map(|input| (input.ty, self.crossing())).collect();
        let known: Vec<Ty> = inputs.iter().map(|input| input.ty).collect();
        let gives: Vec<Ty> =
            crossings.iter().flat_map(|(_, c)| [c.shape, c.owned]).chain([ty]).collect();
        self.infer(
            Fact::Flatten { inputs: crossings.clone(), output: ty },
            site.span,
            &known,
            &gives,
        );
        let convert = |(input, (_, crossing)): (&Collection, &(Ty, super::program::Crossing))| {
            let input = Collection { guard: self.guard(), ..input.clone() };
            self.own(&input, crossing.shape, crossing.owned, site.span)
        };
        let inputs: Vec<Collection> = inputs.iter().zip(&crossings).map(convert).collect();
        self.union(&inputs, site, ty)
    }

    pub(super) fn own(
        &mut self,
        input: &Collection,
        shape: Ty,
        owned: Ty,
        span: Span,
    ) -> Collection {
        let output = self.step(
            Work::Element(Element::Own { shape }),
            Site::hidden(span),
            Some(input),
            owned,
            &[shape],
        );
        self.aligned(
            Collection { holds_groups: input.holds_groups, ..output },
            input.aligned.clone(),
        )
    }

    /// Merges collections of this region that all have the type `ty`.
    pub(super) fn union(&mut self, inputs: &[Collection], site: Site, ty: Ty) -> Collection {
        let (op, node) = self.add(Work::Flatten, site, Kind::Flatten, self.typers(&[ty]));
        (self.program.ops[op].input, self.program.ops[op].outputs) = (Some(ty), vec![ty]);
        self.node(node).inputs = inputs.iter().map(|input| input.port).collect();
        self.node(node).sites = vec![1];
        let (labels, ports) = match site.label {
            Some(label) => (vec![label], Vec::new()),
            None => (
                inputs.iter().flat_map(|i| i.labels.clone()).collect(),
                inputs.iter().flat_map(|i| i.ports.clone()).collect(),
            ),
        };
        let aligned: Option<Vec<Vec<usize>>> =
            inputs.iter().map(|input| input.aligned.clone()).collect();
        let ordered = inputs.iter().any(|input| input.ordered);
        let port = Port { node, output: 0 };
        let output = Collection {
            port,
            ty,
            guard: self.guard(),
            ordered,
            labels,
            ports,
            made: None,
            ..inputs[0].clone()
        };
        self.aligned(output, aligned.map(|conditions| conditions.concat()))
    }
}
