//! Each element-wise operator, pasted after its argument so that types flow forwards.

use flume_plan::graph::{NodeId, Port};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Lifetime};

use super::ownership::with_own_lifetimes;
use super::routing::Record;
use super::shuffles::lent_wire;
use super::stage::StageEmitter;
use super::{Emitter, checked, comparisons, local_witness, tie, witness};
use crate::program::{Apply, Code, Element, Gives, OpId, Work};
use crate::syntax::names::{self, Hook, Scope, Usage, Walker};
use crate::syntax::{fill, generated, name_of, words};

impl Emitter<'_> {
    /// One of the templates of `apply`, filled in.
    pub(super) fn filled(
        &mut self,
        op: OpId,
        apply: &Apply,
        template: &TokenStream,
        record: TokenStream,
        state: TokenStream,
    ) -> TokenStream {
        let mut values = vec![
            ("ID".to_owned(), self.operator(op)),
            ("RECORD".to_owned(), record),
            ("STATE".to_owned(), state),
        ];
        let placeholders = words(template.clone());
        for (index, code) in apply.code.iter().enumerate() {
            let name = format!("CODE{index}");
            if placeholders.iter().any(|placeholder| *placeholder == name) {
                values.push((name, self.paste(code)));
            }
        }
        fill(template.clone(), &values)
    }

    /// Calls the closure of `filter` or `inspect` through the runtime's function `caller`.
    pub(super) fn look_at(
        &mut self,
        op: OpId,
        caller: &str,
        place: &TokenStream,
        code: &Code,
    ) -> TokenStream {
        let (span, id, function) = (self.span(op), self.operator(op), self.paste(code));
        let caller = Ident::new(caller, span);
        quote_spanned!(span=> __flume::#caller(#id, &#place, #function))
    }
}

impl StageEmitter<'_, '_> {
    /// Appends the operator to `code`. Returns its output, if the caller is to go on from there.
    pub fn operator(
        &mut self,
        id: NodeId,
        record: Record,
        label: &Lifetime,
        code: &mut TokenStream,
    ) -> Option<(Port, Record)> {
        match self.work(id) {
            Work::Element(element) => return self.element(id, element, record, label, code),
            Work::Write(write) => code.extend(self.write(self.node(id).op, write, &record)),
            Work::Part { .. } => code.extend(self.part_as_entry(id, &record)),
            Work::Flatten => return Some((Port { node: id, output: 0 }, record)),
            Work::Root(_) | Work::Driver(_) => unreachable!("it takes no records"),
        }
        None
    }

    fn element(
        &mut self,
        node: NodeId,
        element: &Element,
        record: Record,
        label: &Lifetime,
        code: &mut TokenStream,
    ) -> Option<(Port, Record)> {
        let op = self.node(node).op;
        let (span, id) = (self.emitter.span(op), self.emitter.operator(op));
        let (place, value, port) =
            (record.at(span), record.value(span), |output| Port { node, output });
        let name = self.emitter.fresh("record", span);
        let next = Record::owned(quote!(#name));
        let record_code = match element {
            Element::Apply(apply) => match self.applied(op, apply, &record, code) {
                (Gives::One, result) => RecordCode::Gives(result),
                (Gives::Option, result) => RecordCode::MayGive(result),
                (Gives::Result, result) => {
                    RecordCode::MayGive(quote_spanned!(span=> __flume::or_fail(__w, #id, #result)))
                }
                (Gives::Iterator, items) => {
                    let body = self.send(port(0), next.clone());
                    let enough =
                        self.has_enough(port(0)).map(|test| quote_spanned!(span=> || (#test)));
                    let [count, enter] = self.numbered_results(span);
                    RecordCode::Whole(
                        quote_spanned!(span=> #count for #name in #items { #enter #body if __w.stopped() #enough { break; } }),
                    )
                }
            },
            Element::Own { shape } => {
                let shape = witness(*shape, span);
                RecordCode::Gives(quote_spanned!(span=> __flume::own(#shape, #value)))
            }
            Element::Combine(_) if self.plan.graph.lifted.values().any(|&other| other == op) => {
                return Some((port(0), record));
            }
            Element::Combine(aggregation) => {
                let aggregator = self.emitter.aggregation(aggregation, &id, span);
                let fold =
                    quote_spanned!(span=> __flume::fold_group(__w, #id, #value, &#aggregator));
                let fold = with_own_lifetimes(&aggregation.types(), &fold, span);
                RecordCode::MayGive(quote_spanned!(span=> (#fold)))
            }
            Element::SortValues(order) => {
                let ranking = self.emitter.order(order, &id, span);
                let sort = quote_spanned!(span=> __flume::sort_group(__w, #id, #value, &#ranking));
                RecordCode::Gives(with_own_lifetimes(&order.types(), &sort, span))
            }
            Element::Encode(crossing) => {
                let compared = comparisons::of_crossing(*crossing, span);
                self.state(op, |_, _| quote_spanned!(span=> { #compared }));
                code.extend(self.emitter.program.ops[op].input.map(|ty| tie(ty, &place, span)));
                let element = checked("lends", *crossing, &quote_spanned!(span=> &#place), span);
                let shape = witness(crossing.shape, span);
                RecordCode::MayGive(
                    quote_spanned!(span=> __flume::encode_element(__w, #id, #element, #shape)),
                )
            }
            Element::Decode(crossing) => {
                let compared = comparisons::of_crossing(*crossing, span);
                self.state(op, |_, _| quote_spanned!(span=> { #compared }));
                let wire = lent_wire(*crossing, span);
                RecordCode::MayGive(
                    quote_spanned!(span=> __flume::decode_element(__w, #id, &#place, #wire)),
                )
            }
            Element::Inspect(function) => {
                let call = self.emitter.look_at(op, "inspect", &place, function);
                code.extend(quote_spanned!(span=> #call;));
                return Some((port(0), record));
            }
            Element::Filter(test) => {
                let test = self.emitter.look_at(op, "test", &place, test);
                RecordCode::Tests(match self.first_filter().filter(|first| first.node == node) {
                    Some(_) => quote_spanned!(span=> (__is_filtered || #test)),
                    None => test,
                })
            }
            Element::Take { limit, ordered } => {
                let limit = self.emitter.paste(limit);
                RecordCode::Tests(quote_spanned!(span=> (#limit).admit(__w, #ordered)))
            }
            Element::Sample(sample) => {
                let sample = self.emitter.paste(sample);
                let draw = self.state(op, |_, _| quote_spanned!(span=> __flume::Draw::default()));
                let digest = quote_spanned!(span=> || __flume::Probe(&#place).__flume_identity());
                RecordCode::Tests(
                    quote_spanned!(span=> (#sample).keeps(__w, __provenance, &mut #draw, #digest)),
                )
            }
            Element::Gate(flags) => {
                let arms = flags.iter().enumerate().map(|(output, flag)| {
                    let (flag, body) =
                        (self.emitter.paste(flag), self.send(port(output), record.clone()));
                    quote_spanned!(span=> if *#flag { #body })
                });
                RecordCode::Whole(quote_spanned!(span=> #(#arms)else*))
            }
            Element::SplitResults => {
                let [good, bad] = [0, 1].map(|output| self.send(port(output), next.clone()));
                RecordCode::Whole(
                    quote_spanned!(span=> match __flume::result(#value) { __flume::Ok(#name) => #good, __flume::Err(#name) => #bad }),
                )
            }
            Element::ParallelDo { function, emitters } => {
                let (counts, enters): (Vec<_>, Vec<_>) =
                    emitters.iter().map(|_| self.numbered_results(span).into()).unzip();
                let send = |this: &mut Self, output: usize, value: TokenStream| {
                    let local = local_witness(this.emitter.program.ops[op].outputs[output], span);
                    let body = this.send(port(output), next.clone());
                    let (enter, end) = (&enters[output], this.end_of_stream(node));
                    quote_spanned!(span=> { #local match __local.pass(#value) { #name => { #enter #body } } #end })
                };
                let closure = paste_emits(self, |this| this.emitter, function, emitters, send);
                RecordCode::Whole(
                    quote_spanned!(span=> #(#counts)* __flume::call_emitting(#id, #value, #closure);),
                )
            }
        };
        match record_code {
            RecordCode::Gives(result) => {
                code.extend(quote_spanned!(span=> let #name = #result;));
                if matches!(element, Element::Own { .. })
                    || self.emitter.program.annotated.contains(&op)
                {
                    code.extend(tie(self.emitter.program.ops[op].outputs[0], &next.place, span));
                }
                Some((port(0), next))
            }
            RecordCode::MayGive(result) => {
                code.extend(quote_spanned!(span=> let __flume::Some(#name) = #result else { break #label };));
                Some((port(0), next))
            }
            RecordCode::Tests(test) if self.node(node).sites.len() == 1 => {
                code.extend(quote_spanned!(span=> if !#test { break #label; }));
                Some((port(0), record))
            }
            RecordCode::Tests(test) => {
                let [yes, no] = [0, 1].map(|output| self.send(port(output), record.clone()));
                code.extend(quote_spanned!(span=> if #test { #yes } else { #no }));
                None
            }
            RecordCode::Whole(statements) => {
                code.extend(statements);
                None
            }
        }
    }

    /// The statements before an operator's results and before each of them, by which a later `sample`
    /// learns which record of a chunk a result stands for.
    fn numbered_results(&mut self, span: Span) -> [TokenStream; 2] {
        if !self.tracks_provenance() {
            return Default::default();
        }
        let results = self.emitter.fresh("results", span);
        [
            quote_spanned!(span=> let #results = &__provenance.results();),
            quote_spanned!(span=> let __result = #results.enter();),
        ]
    }

    fn applied(
        &mut self,
        op: OpId,
        apply: &Apply,
        record: &Record,
        code: &mut TokenStream,
    ) -> (Gives, TokenStream) {
        let (span, none) = (self.emitter.span(op), TokenStream::new);
        if let Some(create) = &apply.state {
            self.state(op, |this, _| this.emitter.filled(op, apply, create, none(), none()));
            // Bound first, so that a result may borrow from the state. A cell's borrow would not
            // outlast a statement that passed it to a function.
            let field = self.state_field(op);
            code.extend(quote_spanned!(span=> let __scratch = &mut #field;));
            if self.emitter.program.ops[op].guard.is_some() {
                code.extend(quote_spanned!(span=> let __scratch = __flume::taken_mut(__scratch);));
            }
        }
        if apply.at_task_end.is_some() && self.tracks_provenance() {
            code.extend(quote_spanned!(span=> let __chunk = __flume::Chunk::note_position(&mut *__scratch, __w, __provenance);));
        }
        let (argument, state) =
            (record.taken(apply.takes, span), quote_spanned!(span=> *__scratch));
        (apply.gives, self.emitter.filled(op, apply, &apply.template, argument, state))
    }
}

/// An operator's code for one record.
enum RecordCode {
    /// An expression for its output.
    Gives(TokenStream),
    /// An expression for an `Option` of its output.
    MayGive(TokenStream),
    /// Whether its input goes on. With two outputs, what fails the test goes to the second.
    Tests(TokenStream),
    /// Statements with all that follows the operator inside them.
    Whole(TokenStream),
}

/// Pastes a `parallel_do` closure with what `send` gives in place of each `emit(value)`, so that
/// the value may borrow the closure's locals. Any other mention of `emit` becomes a closure.
pub(super) fn paste_emits<'p, C>(
    context: &mut C,
    emitter: for<'a> fn(&'a mut C) -> &'a mut Emitter<'p>,
    function: &Code,
    outputs: &[Ident],
    mut send: impl FnMut(&mut C, usize, TokenStream) -> TokenStream,
) -> TokenStream {
    let mut closure = emitter(context).relocate(function);
    let mut send = |output: usize, value: TokenStream, scope: &Scope| {
        let outer = emitter(context).scope.hidden.len();
        emitter(context).scope.hidden.extend(scope.bound.iter().cloned());
        let code = send(context, output, value);
        emitter(context).scope.hidden.truncate(outer);
        code
    };
    Walker::new(Emits { outputs, send: &mut send }).visit_expr_mut(&mut closure);
    closure.into_token_stream()
}

struct Emits<'a> {
    outputs: &'a [Ident],
    send: &'a mut dyn FnMut(usize, TokenStream, &Scope) -> TokenStream,
}

impl Hook for Emits<'_> {
    fn expr(&mut self, expr: &mut Expr, scope: &Scope) -> bool {
        let emits = |expr: &Expr| {
            names::mentions(expr).iter().any(|mention| self.outputs.contains(&mention.name))
        };
        match expr {
            // It holds `emit`, so it cannot outlive the outer closure, and must not take the stage's state.
            Expr::Closure(syn::ExprClosure { capture: Some(_), .. }) if emits(expr) => {
                if let Expr::Closure(closure) = expr {
                    closure.capture = None;
                }
            }
            Expr::Call(call) if call.args.len() == 1 && !emits(&call.args[0]) => {
                let name = name_of(&call.func).filter(|name| !scope.binds(name));
                if let Some(output) = self.outputs.iter().position(|output| Some(output) == name) {
                    let span = generated(self.outputs[output].span());
                    let code = (self.send)(output, call.args[0].to_token_stream(), scope);
                    *expr = Expr::Verbatim(quote_spanned!(span=> (#code)));
                    return true;
                }
            }
            _ => {}
        }
        false
    }

    fn name(&mut self, name: &Ident, _: Usage, scope: &Scope) -> Option<TokenStream> {
        let span = generated(name.span());
        let code = (self.send)(
            self.outputs.iter().position(|output| output == name)?,
            quote_spanned!(span=> __emitted),
            scope,
        );
        Some(quote_spanned!(span=> (&mut |__emitted| #code)))
    }
}
