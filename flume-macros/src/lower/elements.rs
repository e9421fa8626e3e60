//! Operators that see one element at a time.

use flume_plan::description::Primitive;
use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, Pat};

use super::Lowering;
use super::arguments::Written;
use super::graph::Site;
use super::meaning::{Collection, Meaning};
use crate::program::{Apply, Code, Element, Fact, Flow, Gives, Init, Takes, Ty};
use crate::syntax::operators::{Parameter, PerElement};
use crate::syntax::{bare, borrowed_keys, expression, fallible, generated, names, split_text};

/// An operator that is `template`: see [`Apply`].
pub fn applying(takes: Takes, gives: Gives, code: Vec<Code>, template: TokenStream) -> Element {
    Element::Apply(Apply {
        template,
        code,
        state: None,
        at_task_end: None,
        takes,
        gives,
        flow: Flow::Unknown,
    })
}

fn flow_of(kind: PerElement) -> Flow {
    use PerElement as P;
    match kind {
        P::Map | P::MapRef | P::FlatMap | P::FlatMapRef | P::FilterMap => Flow::Mapped,
        P::TryMap | P::TryFlatMap => Flow::Mapped,
        P::MapInit | P::TryMapInit => Flow::MappedWithState,
        P::MapValues => Flow::ValueMapped,
        P::KeyBy => Flow::Keyed,
        P::Enumerate => Flow::Numbered,
        _ => Flow::Unknown,
    }
}

/// `keys` or `values`.
pub fn half(index: usize, span: Span) -> Element {
    applying(Takes::Half(index), Gives::One, Vec::new(), quote_spanned!(generated(span)=> RECORD))
}

/// Pairs each record with its key, which turns owned as `shape` says.
pub fn owned_key_by(key: Code, shape: Ty, span: Span) -> Element {
    let (span, shape) = (generated(span), shape.witness(generated(span)));
    let template = quote_spanned!(span=> match RECORD { __value => (__flume::own(#shape, __flume::call(ID, &__value, CODE0)), __value) });
    applying(Takes::Value, Gives::One, vec![key], template)
}

impl Lowering<'_> {
    pub(super) fn per_element(
        &mut self,
        kind: PerElement,
        written: &Written,
        input: &Collection,
    ) -> Meaning {
        use PerElement as P;
        if kind == P::SizeRatio {
            return self.size_ratio(input, written.arguments[0], written.span);
        }
        let site = self.site_of(written, Primitive::ParallelDo, &[input]);
        let (span, mut input) = (generated(written.span), input.clone());
        let mut calling = |takes, gives, template| {
            applying(takes, gives, vec![self.closure(written, 0)], template)
        };
        let call = quote_spanned!(span=> __flume::call(ID, RECORD, CODE0));
        let each = quote_spanned!(span=> __flume::each(ID, #call));
        // The number is a guess at the output's size over the input's.
        let (mut element, ratio) = match kind {
            P::Map => (calling(Takes::Value, Gives::One, call), 1.0),
            P::MapRef => (calling(Takes::Reference, Gives::One, call), 1.0),
            P::FlatMap => (self.flat_map(written), 2.0),
            P::FlatMapRef => (calling(Takes::Reference, Gives::Iterator, each), 2.0),
            P::FilterMap => {
                let template = quote_spanned!(span=> __flume::call_optional(ID, RECORD, CODE0));
                (calling(Takes::Value, Gives::Option, template), 0.5)
            }
            P::MapValues => {
                let template = quote_spanned!(span=> match __flume::pair(RECORD) { (__key, __value) => (__key, __flume::call(ID, __value, CODE0)) });
                (calling(Takes::Value, Gives::One, template), 1.0)
            }
            P::KeyBy => (self.key_by(written, &input), 1.2),
            P::TryMap => {
                let mut function = self.closure(written, 0);
                let template = fallible::converted(&mut function.expr, call, span);
                (applying(Takes::Value, Gives::Result, vec![function], template), 1.0)
            }
            P::TryFlatMap => {
                let mut function = self.closure(written, 0);
                let items = fallible::converted(&mut function.expr, call, span);
                let template = quote_spanned!(span=> __flume::each_or_fail(__w, ID, #items));
                (applying(Takes::Value, Gives::Iterator, vec![function], template), 2.0)
            }
            P::MapInit => {
                if let Expr::Closure(init) = bare(written.arguments[0])
                    && let Some(question) = fallible::final_question(init)
                {
                    let advice = "write `try_map_init(|| result, |state, x| result)`, whose closures both give a `Result`";
                    self.errors
                        .at(question, format!("the closures of `map_init` cannot fail; {advice}"));
                }
                let apply = Apply {
                    template: quote_spanned!(span=> __flume::call_with_state(ID, &mut STATE, RECORD, CODE1)),
                    code: vec![self.closure(written, 0), self.closure(written, 1)],
                    state: Some(quote_spanned!(span=> __flume::initial(ID, CODE0))),
                    at_task_end: None,
                    takes: Takes::Value,
                    gives: Gives::One,
                    flow: Flow::Unknown,
                };
                (Element::Apply(apply), 1.0)
            }
            P::TryMapInit => {
                let (mut init, mut function) = (self.closure(written, 0), self.closure(written, 1));
                let made = fallible::converted(
                    &mut init.expr,
                    quote_spanned!(span=> __flume::initial(ID, CODE0)),
                    span,
                );
                // Once the job has failed for want of a state, no record is read.
                let call = quote_spanned!(span=> __flume::call_with_state(ID, __flume::taken_mut(&mut STATE), RECORD, CODE1));
                let apply = Apply {
                    template: fallible::converted(&mut function.expr, call, span),
                    code: vec![init, function],
                    state: Some(quote_spanned!(span=> __flume::or_fail_stage(__w, ID, #made))),
                    at_task_end: None,
                    takes: Takes::Value,
                    gives: Gives::Result,
                    flow: Flow::Unknown,
                };
                (Element::Apply(apply), 1.0)
            }
            P::Chunks => {
                self.graph.may_vary(site);
                input = self.graph.turn_owned(&input, written.span);
                let apply = Apply {
                    template: quote_spanned!(span=> __flume::Chunk::push(&mut STATE, RECORD)),
                    code: vec![self.constructed(
                        quote_spanned!(span=> ChunkSize),
                        written,
                        Init::Plain,
                    )],
                    state: Some(quote_spanned!(span=> __flume::Chunk::new(__w, CODE0))),
                    at_task_end: Some(
                        quote_spanned!(span=> __flume::Chunk::take_rest(&mut STATE, __w)),
                    ),
                    takes: Takes::Value,
                    gives: Gives::Option,
                    flow: Flow::Unknown,
                };
                (Element::Apply(apply), 1.0)
            }
            P::Enumerate => {
                self.graph.may_vary(site);
                let limit = expression(quote_spanned!(span=> __flume::Limit::endless()));
                let (limit, ordered) = (self.graph.evaluated(limit, Init::Limit), input.ordered);
                let template = quote_spanned!(span=> ((CODE0).next_number(__w, #ordered), RECORD));
                (applying(Takes::Value, Gives::One, vec![limit], template), 1.0)
            }
            P::Keys => (half(0, span), 0.5),
            P::Values => (half(1, span), 0.5),
            P::Filter | P::Partition => (Element::Filter(self.closure(written, 0)), 0.5),
            P::Inspect => (Element::Inspect(self.closure(written, 0)), 1.0),
            P::SplitResults => (Element::SplitResults, 0.5),
            P::Take => {
                self.graph.may_vary(site);
                let limit = self.constructed(quote_spanned!(span=> Limit), written, Init::Limit);
                (Element::Take { limit, ordered: input.ordered }, 0.01)
            }
            P::Sample | P::RandomSplit => (
                Element::Sample(self.constructed(
                    quote_spanned!(span=> Sample),
                    written,
                    Init::Plain,
                )),
                if kind == P::Sample { 0.1 } else { 0.5 },
            ),
            P::ParallelDo => {
                return self.parallel_do("parallel_do", site, &input, written.arguments[0]);
            }
            P::SizeRatio => unreachable!("it adds no operator"),
        };
        if let Element::Apply(apply) = &mut element {
            apply.flow = flow_of(kind);
        }
        let splits = matches!(kind, P::Partition | P::RandomSplit | P::SplitResults);
        let outputs = if splits { 2 } else { 1 };
        let mut outputs = self.graph.apply(element, site, &input, outputs);
        if kind == P::MapValues {
            outputs = vec![self.graph.aligned(outputs.remove(0), input.aligned.clone())];
        }
        self.graph.regions.node(outputs[0].port.node).ratio = ratio;
        self.outputs.watch_all(outputs, written.span)
    }

    fn flat_map(&mut self, written: &Written) -> Element {
        if let Some(method) = split_text::temporary(written.arguments[0]) {
            let advice =
                format!("make it in a step of its own: `map(|x| x.{method}()).flat_map(..)`");
            self.errors.on(
                method,
                format!("this text ends with the closure, so its pieces cannot leave it; {advice}"),
            );
        }
        let (mut code, span) = (vec![self.closure(written, 0)], generated(written.span));
        let mut record = quote_spanned!(span=> RECORD);
        if let Some(probe) = split_text::probe(written.arguments[0]) {
            code.push(self.graph.code(probe));
            record =
                quote_spanned!(span=> __flume::lent_or_moved(&mut __flume::Some(RECORD), CODE1));
        }
        let template = quote_spanned!(span=> __flume::each(ID, __flume::call(ID, #record, CODE0)));
        applying(Takes::Value, Gives::Iterator, code, template)
    }

    fn key_by(&mut self, written: &Written, input: &Collection) -> Element {
        let (key, span) = (self.closure(written, 0), written.span);
        let Some(probe) = borrowed_keys::probe(&key.expr) else {
            let template = quote_spanned!(generated(span)=> match RECORD { __value => (__flume::call(ID, &__value, CODE0), __value) });
            return applying(Takes::Value, Gives::One, vec![key], template);
        };
        let (element, ty, shape, probe) =
            (input.ty, self.graph.types.add(), self.graph.types.add(), self.graph.code(probe));
        self.graph.infer(Fact::Key { element, key: key.clone(), ty }, span, &[element], &[ty]);
        // Counting `element` among what this infers makes the operator wait for `shape`.
        self.graph.infer(
            Fact::BorrowedKey { element, probe, key: ty, shape },
            span,
            &[ty],
            &[shape, element],
        );
        owned_key_by(key, shape, span)
    }

    /// Evaluates `Type::new(arguments)` for one of the runtime's types.
    pub(super) fn constructed(
        &mut self,
        ty: TokenStream,
        written: &Written,
        init: fn(Code) -> Init,
    ) -> Code {
        let arguments: Vec<Expr> =
            written.arguments.iter().map(|argument| self.plain(argument)).collect();
        let value = quote_spanned!(generated(written.span)=> __flume::#ty::new(#(#arguments),*));
        self.graph.evaluated(expression(value), init)
    }

    pub(super) fn parallel_do(
        &mut self,
        operator: &str,
        site: Site,
        input: &Collection,
        argument: &Expr,
    ) -> Meaning {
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
        let mut function = self.function(&argument, Some((operator, Parameter::Emitting)));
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
            self.graph.apply(Element::ParallelDo { function, emitters }, site, input, sites.len());
        self.graph.regions.node(outputs[0].port.node).sites = sites;
        self.outputs.watch_all(outputs, site.span)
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
                let op = self.graph.regions.op_of(input);
                self.graph.regions.node_of(op).ratio = number;
                for &label in &input.labels {
                    self.graph.program.outline.operators[label].size_ratio = Some(number);
                }
            }
            None => self.errors.at(
                ratio.span(),
                "the planner runs at compile time, so `size_ratio` takes a number such as `0.1`",
            ),
        }
        Meaning::Collection(self.outputs.watch(input.clone(), span))
    }
}
