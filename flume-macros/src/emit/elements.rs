//! Each element-wise operator, pasted after its argument so that types flow forwards.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Lifetime};

use super::records::Record;
use super::stage::StageEmitter;
use super::{Emitter, local_witness, tie, witness};
use crate::lower::program::{Code, Element, Root, Work};
use crate::syntax::names::{self, Hook, Scope, Usage, Walker};
use crate::syntax::{generated, name_of};
use flume_plan::graph::{NodeId, OpId, Port};

impl Emitter<'_> {
    /// What `element` makes of `record`, which is a value, or a place if the operator only borrows.
    pub(super) fn result_of(
        &mut self,
        op: OpId,
        element: &Element,
        record: &TokenStream,
        state: &TokenStream,
    ) -> TokenStream {
        let (span, id) = (self.span(op), self.operator(op));
        let function =
            self.program.code_of(&self.program.ops[op].work).last().map(|code| self.paste(code));
        let call = |by_ref: bool| {
            let borrow = by_ref.then(|| quote_spanned!(span=> &));
            quote_spanned!(span=> __flume::call(#id, #borrow #record, #function))
        };
        match element {
            Element::Map { by_ref, .. } => call(*by_ref),
            Element::FlatMap { by_ref, .. } => {
                let items = call(*by_ref);
                quote_spanned!(span=> __flume::each(#id, #items))
            }
            Element::FilterMap(_) => {
                quote_spanned!(span=> __flume::call_optional(#id, #record, #function))
            }
            Element::TryMap { widened: true, .. } => {
                quote_spanned!(span=> __flume::call_widened(#id, #record, #function))
            }
            Element::TryMap { .. } => {
                quote_spanned!(span=> __flume::call_fallible(#id, #record, #function))
            }
            Element::MapInit { .. } => {
                quote_spanned!(span=> __flume::call_with_state(#id, &mut #state, #record, #function))
            }
            Element::Filter(_) => quote_spanned!(span=> __flume::test(#id, &#record, #function)),
            Element::Inspect(_) => {
                quote_spanned!(span=> __flume::inspect(#id, &#record, #function))
            }
            Element::KeyBy(_) => {
                quote_spanned!(span=> match #record { __value => (__flume::call(#id, &__value, #function), __value) })
            }
            Element::OwnedKeyBy { shape, .. } => {
                let shape = witness(*shape, span);
                quote_spanned!(span=> match #record { __value => (__flume::own(#shape, __flume::call(#id, &__value, #function)), __value) })
            }
            Element::MapValues(_) => {
                quote_spanned!(span=> match __flume::pair(#record) { (__key, __value) => (__key, __flume::call(#id, __value, #function)) })
            }
            Element::Keys => quote_spanned!(span=> __flume::pair(#record).0),
            Element::Values => quote_spanned!(span=> __flume::pair(#record).1),
            Element::Own { shape } => {
                let shape = witness(*shape, span);
                quote_spanned!(span=> __flume::own(#shape, #record))
            }
            _ => record.clone(),
        }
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
            _ => return Some((Port { node: id, output: 0 }, record)),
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
        let (place, value, none) = (record.at(span), record.value(span), TokenStream::new());
        let name = self.emitter.fresh("record", span);
        let (port, next) = (Port { node, output: 0 }, Record::owned(quote!(#name)));
        let result = match element {
            Element::Filter(_)
            | Element::Inspect(_)
            | Element::Take { .. }
            | Element::Sample(_)
            | Element::Gate(_) => {
                return self.passing(node, element, record, label, code);
            }
            Element::FlatMap { .. } | Element::ParallelDo { .. } | Element::SplitResults => {
                code.extend(self.nesting(node, element, &record, &name));
                return None;
            }
            Element::FilterMap(_) | Element::TryMap { .. } => {
                let mut result = self.emitter.result_of(op, element, &value, &none);
                if matches!(element, Element::TryMap { .. }) {
                    result = quote_spanned!(span=> __flume::or_fail(__w, #id, #result));
                }
                code.extend(quote_spanned!(span=> let __flume::Some(#name) = #result else { break #label };));
                return Some((port, next));
            }
            Element::Combine(_)
                if self.plan.graph.lifted.values().any(|&combiner| combiner == op) =>
            {
                return Some((port, record));
            }
            Element::Combine(aggregation) => {
                let (aggregator, _) = self.combiner(op, aggregation);
                code.extend(quote_spanned!(span=> let __flume::Some(#name) = __flume::fold_group(__w, #id, #value, #aggregator) else { break #label };));
                return Some((port, next));
            }
            Element::SortValues(order) => {
                let order = self.local(op, |emitter, id, span| emitter.order(order, id, span));
                quote_spanned!(span=> __flume::sort_group(__w, #id, #value, #order))
            }
            Element::MapInit { init, .. } => {
                let state = self.state(op, |this, _| {
                    let init = this.emitter.paste(init);
                    quote_spanned!(span=> __flume::initial(#id, #init))
                });
                // Bound first, so that a result may borrow from the state.
                code.extend(quote_spanned!(span=> let __scratch = &mut #state;));
                self.emitter.result_of(op, element, &value, &quote_spanned!(span=> *__scratch))
            }
            Element::Keys => record.half(0, span),
            Element::Values => record.half(1, span),
            Element::Map { by_ref: true, .. } => self.emitter.result_of(op, element, &place, &none),
            _ => self.emitter.result_of(op, element, &value, &none),
        };
        code.extend(quote_spanned!(span=> let #name = #result;));
        if matches!(element, Element::Own { .. }) || self.emitter.program.annotated.contains(&op) {
            code.extend(tie(self.emitter.program.ops[op].outputs[0], &next.place, span));
        }
        Some((port, next))
    }

    /// Operators that pass on the record that they were given.
    fn passing(
        &mut self,
        node: NodeId,
        element: &Element,
        record: Record,
        label: &Lifetime,
        code: &mut TokenStream,
    ) -> Option<(Port, Record)> {
        let op = self.node(node).op;
        let (span, port) = (self.emitter.span(op), |output| Port { node, output });
        let place = record.at(span);
        let test = match element {
            Element::Gate(flags) => {
                let arm = |(output, flag)| {
                    let (flag, body) =
                        (self.emitter.paste(flag), self.send(port(output), record.clone()));
                    quote_spanned!(span=> if *#flag { #body })
                };
                let arms: Vec<TokenStream> = flags.iter().enumerate().map(arm).collect();
                code.extend(quote_spanned!(span=> #(#arms)else*));
                return None;
            }
            Element::Take { limit, ordered } => {
                let limit = self.emitter.paste(limit);
                quote_spanned!(span=> (#limit).admit(__w, #ordered))
            }
            Element::Sample(sample) => {
                let (sample, draw) = (
                    self.emitter.paste(sample),
                    self.state(op, |_, _| quote_spanned!(span=> __flume::Draw::default())),
                );
                // A source tells where each record lies. Elsewhere only its contents identify it.
                let identity = match self.work(self.stage.nodes[0]) {
                    Work::Root(Root::Source { .. }) => quote_spanned!(span=> __flume::None),
                    _ => quote_spanned!(span=> __flume::Probe(&#place).__flume_identity()),
                };
                quote_spanned!(span=> (#sample).keeps(__w, &mut #draw, #identity))
            }
            _ => self.emitter.result_of(op, element, &place, &place),
        };
        if matches!(element, Element::Inspect(_)) {
            code.extend(quote_spanned!(span=> #test;));
        } else if self.node(node).sites.len() == 1 {
            code.extend(quote_spanned!(span=> if !#test { break #label; }));
        } else {
            let (yes, no) = (self.send(port(0), record.clone()), self.send(port(1), record));
            code.extend(quote_spanned!(span=> if #test { #yes } else { #no }));
            return None;
        }
        Some((port(0), record))
    }

    /// Operators whose downstream code goes inside their own.
    fn nesting(
        &mut self,
        node: NodeId,
        element: &Element,
        record: &Record,
        name: &Ident,
    ) -> TokenStream {
        let op = self.node(node).op;
        let (span, id, port) =
            (self.emitter.span(op), self.emitter.operator(op), |output| Port { node, output });
        let (value, next) = (record.value(span), Record::owned(quote!(#name)));
        match element {
            Element::ParallelDo { function, emitters } => {
                let send = |this: &mut Self, output: usize, value: TokenStream| {
                    let local = local_witness(this.emitter.program.ops[op].outputs[output], span);
                    let body = this.send(port(output), next.clone());
                    quote_spanned!(span=> { #local match __local.pass(#value) { #name => #body } })
                };
                let closure = paste_emits(self, |this| this.emitter, function, emitters, send);
                quote_spanned!(span=> __flume::call_emitting(#id, #value, #closure);)
            }
            Element::FlatMap { by_ref, .. } => {
                let argument = if *by_ref { record.at(span) } else { value };
                let (items, body) = (
                    self.emitter.result_of(op, element, &argument, &argument),
                    self.send(port(0), next),
                );
                let done = self.is_done(port(0)).map(|done| quote_spanned!(span=> || (#done)));
                quote_spanned!(span=> for #name in #items { #body if __w.stopped() #done { break; } })
            }
            _ => {
                let (good, bad) = (self.send(port(0), next.clone()), self.send(port(1), next));
                quote_spanned!(span=> match __flume::result(#value) { __flume::Ok(#name) => #good, __flume::Err(#name) => #bad })
            }
        }
    }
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
        let outer = emitter(context).hidden.len();
        emitter(context).hidden.extend(scope.bound.iter().cloned());
        let code = send(context, output, value);
        emitter(context).hidden.truncate(outer);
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
