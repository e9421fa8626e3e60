//! One stage function: its state, its counters, and the code at each phase of its life.

use std::collections::BTreeMap;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::{Emitter, number, numbered};
use crate::program::{Dataset, Root, Work, Write};
use flume_plan::graph::{Node, NodeId, OpId, Port};
use flume_plan::outline::push_new;
use flume_plan::{Plan, Stage};

/// The pieces of a stage function.
#[derive(Default)]
pub(super) struct StageCode {
    /// Aggregators and orderings, which every phase may use.
    pub locals: TokenStream,
    /// The fields of `__state`, a tuple that each thread has for itself.
    pub state: Vec<TokenStream>,
    pub counters: usize,
    /// Reads every task, or for a transform's entry takes one record.
    pub records: TokenStream,
    pub end_task: TokenStream,
    pub finish: TokenStream,
    pub outputs: Vec<Dataset>,
    pub peers: Vec<Dataset>,
    /// Declares `__provenance`, unless the stage is a caller's or has no use for it.
    pub provenance: TokenStream,
    /// Whether a transform's entry needs no more records.
    pub has_enough: Option<TokenStream>,
    /// Whether the writer of an input may call `records` for each batch. Its reader is then in `__opened`.
    pub takes_turns: bool,
}

impl StageCode {
    pub fn whole(&self) -> TokenStream {
        let (Self { provenance, locals, state, records, finish, .. }, counters) =
            (self, number(self.counters));
        let span = Span::mixed_site();
        let state = quote_spanned!(span=> (#(#state,)*));
        // The state waits for the first turn, which most writers never give.
        let work = match self.takes_turns {
            true => quote_spanned! {span=>
                let (mut __begun, mut __opened) = (__flume::None, __flume::None);
                let __may_finish = __w.in_turns(&mut || {
                    let __state = __begun.get_or_insert_with(|| #state);
                    #records
                });
                #[allow(unused_mut)]
                if let (true, __flume::Some(mut __state)) = (__may_finish, __begun) { #finish }
            },
            false => quote_spanned! {span=>
                #[allow(unused_mut)]
                let mut __state = #state;
                #records
                #finish
            },
        };
        quote_spanned!(span=> #provenance #locals let __rows = __flume::counters::<#counters>(); #work)
    }
}

pub(super) struct StageEmitter<'e, 'p> {
    pub emitter: &'e mut Emitter<'p>,
    pub plan: &'p Plan,
    pub stage: &'p Stage,
    pub code: StageCode,
    /// Whether it is a transform's part, whose outputs the caller numbers.
    pub is_part: bool,
    fields: BTreeMap<OpId, usize>,
    locals: Vec<OpId>,
    counter_of: BTreeMap<Port, (usize, bool)>,
    /// Whether each node, or one that it passes records to, takes them by value.
    pub takes_value: BTreeMap<NodeId, bool>,
}

impl<'p> Emitter<'p> {
    pub(super) fn stage(&mut self, index: usize) -> StageCode {
        let plan = self.program.plan(self.region);
        let stage = &plan.stages[index];
        let is_part = self.program.is_callers_stage(self.region, index);
        let mut code = StageCode::default();
        for op in self.program.ops_of_stage(self.region, index) {
            self.program
                .writes(op)
                .into_iter()
                .for_each(|dataset| push_new(&mut code.outputs, dataset));
        }
        let (fields, counter_of, takes_value) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let mut emitter = StageEmitter {
            emitter: self,
            plan,
            stage,
            code,
            is_part,
            fields,
            locals: Vec::new(),
            counter_of,
            takes_value,
        };
        if !is_part && emitter.tracks_provenance() {
            let samples = emitter.ops().any(|op| emitter.emitter.program.samples(op));
            emitter.code.provenance = quote_spanned!(Span::mixed_site()=> let __provenance = &__flume::Provenance::new(#samples););
        }
        emitter.find_takers();
        let table = emitter.number_counters();
        emitter.code.records = emitter.root();
        let first = emitter.emitter.label(None);
        emitter.code.finish.extend(
            quote_spanned!(Span::mixed_site()=> __w.count_rows(#first, &[#table], &__rows);),
        );
        let sides: TokenStream =
            stage.nodes.iter().filter_map(|&id| emitter.count_side(id)).collect();
        emitter.code.finish.extend(sides);
        emitter.code
    }
}

impl<'p> StageEmitter<'_, 'p> {
    pub fn node(&self, id: NodeId) -> &'p Node {
        &self.plan.graph.nodes[id]
    }

    pub fn work(&self, id: NodeId) -> &'p Work {
        &self.emitter.program.ops[self.node(id).op].work
    }

    fn ops(&self) -> impl Iterator<Item = OpId> {
        self.stage.nodes.iter().map(|&id| self.node(id).op)
    }

    /// Whether a `sample`, here or later, may ask where a record came from.
    pub fn tracks_provenance(&self) -> bool {
        let program = self.emitter.program;
        let has_part = self.ops().any(|op| matches!(program.ops[op].work, Work::Part { .. }));
        self.is_part || has_part || program.stores_positions
    }

    /// Operators that give one record for each share their input's counter. Returns the table that
    /// tells the report which counter is whose.
    fn number_counters(&mut self) -> TokenStream {
        let mut table = TokenStream::new();
        for &id in &self.stage.nodes {
            let (node, op) = (self.node(id), &self.emitter.program.ops[self.node(id).op]);
            let keeps_count = match &op.work {
                Work::Element(element) => element.traits().keeps_count,
                other => matches!(other, Work::Flatten) && node.inputs.len() == 1,
            };
            let inputs: Vec<usize> =
                node.inputs.iter().map(|input| self.counter_of[input].0).collect();
            let mut outputs = Vec::new();
            for output in 0..node.sites.len() {
                let counter = if keeps_count { inputs[0] } else { self.code.counters };
                self.code.counters += usize::from(!keeps_count);
                self.counter_of.insert(Port { node: id, output }, (counter, !keeps_count));
                outputs.push(counter);
            }
            for (is_output, counters, counts) in
                [(false, inputs, op.counts.0), (true, outputs, op.counts.1)]
            {
                let label = op.label.filter(|_| counts).map(number);
                let entries = label.iter().flat_map(|label| {
                    counters.iter().map(move |&counter| (label, number(counter)))
                });
                table.extend(
                    entries.map(|(label, counter)| quote!((#label, #is_output, #counter),)),
                );
            }
        }
        table
    }

    /// Tells the report which side its rows are on, if `id` writes to a join or a cogroup.
    fn count_side(&self, id: NodeId) -> Option<TokenStream> {
        let (node, ops) = (self.node(id), &self.emitter.program.ops);
        let Work::Write(Write::Shuffle { group, side, .. }) = self.work(id) else { return None };
        let Work::Root(Root::Groups { sides, .. }) = &ops[*group].work else { return None };
        let position = sides.iter().position(|other| other.dataset == side.dataset);
        let [position, sides] = [position.filter(|_| sides.len() > 1)?, sides.len()].map(number);
        let operator = self.emitter.operator(node.op);
        let counters = node.inputs.iter().map(|input| number(self.counter_of[input].0));
        Some(quote_spanned! {Span::mixed_site()=>
            #(__w.count_side(#operator, (#position, #sides), &__rows[#counters]);)*
        })
    }

    pub fn count(&self, port: Port) -> Option<TokenStream> {
        let (counter, is_own) = self.counter_of[&port];
        let counter = number(counter);
        is_own.then(|| quote_spanned!(Span::mixed_site()=> __flume::count(&__rows[#counter]);))
    }

    /// Shared segments are `Fn` closures, so what they change is in a `RefCell`.
    pub fn has_segments(&self) -> bool {
        !self.stage.shared.is_empty()
    }

    /// The place of `op`'s state. `create` gives its first value, and is called once for all its copies.
    pub fn state(
        &mut self,
        op: OpId,
        create: impl FnOnce(&mut Self, &TokenStream) -> TokenStream,
    ) -> TokenStream {
        let (span, guard) = (self.emitter.span(op), self.emitter.program.ops[op].guard);
        let is_new = !self.fields.contains_key(&op);
        let index = *self.fields.entry(op).or_insert(self.code.state.len());
        let mut place = self.state_field(op);
        if guard.is_some() {
            place = quote_spanned!(span=> (*__flume::taken_mut(&mut #place)));
        }
        if is_new {
            // What follows is emitted outside any closure that the record's code is pasted into.
            let hidden = std::mem::take(&mut self.emitter.scope.hidden);
            self.code.state.push(TokenStream::new());
            let value = create(self, &place);
            let value = self.emitter.if_taken(guard, value, span);
            self.code.state[index] = if self.has_segments() {
                quote_spanned!(span=> __flume::RefCell::new(#value))
            } else {
                value
            };
            self.emitter.scope.hidden = hidden;
        }
        place
    }

    /// Where `op`'s state is kept, which is in an `Option` if it is inside an arm.
    pub fn state_field(&self, op: OpId) -> TokenStream {
        let span = self.emitter.span(op);
        let field = syn::Index { index: self.fields[&op].try_into().unwrap_or_default(), span };
        if self.has_segments() {
            quote_spanned!(span=> (*__state.#field.borrow_mut()))
        } else {
            quote_spanned!(span=> __state.#field)
        }
    }

    /// Adds `op`'s calls at the end of each task and of the stage. The second owns `__collector`.
    pub fn hooks(
        &mut self,
        op: OpId,
        blame: &TokenStream,
        end_task: Option<TokenStream>,
        finish: &TokenStream,
    ) {
        let (span, guard) = (self.emitter.span(op), self.emitter.program.ops[op].guard);
        let field = syn::Index { index: self.fields[&op].try_into().unwrap_or_default(), span };
        let mut state = quote_spanned!(span=> __state.#field);
        if self.has_segments() {
            state = quote_spanned!(span=> #state.into_inner());
        }
        let finish = blamed(blame, finish, span);
        self.code.finish.extend(match guard {
            Some(_) => quote_spanned!(span=> #[allow(unused_mut)] if let __flume::Some(mut __collector) = #state { #finish }),
            None => quote_spanned!(span=> { #[allow(unused_mut)] let mut __collector = #state; #finish }),
        });
        if let Some(end_task) = end_task {
            let end_task = self.emitter.when_taken(guard, end_task, span);
            self.code.end_task.extend(end_task);
        }
    }

    /// A reference to `op`'s aggregator or ordering, which is made once for each thread.
    pub fn local(
        &mut self,
        op: OpId,
        create: impl FnOnce(&mut Emitter<'p>, &TokenStream, Span) -> TokenStream,
    ) -> TokenStream {
        let (span, guard) = (self.emitter.span(op), self.emitter.program.ops[op].guard);
        let name = numbered("function", op, span);
        if !self.locals.contains(&op) {
            self.locals.push(op);
            let (hidden, id) =
                (std::mem::take(&mut self.emitter.scope.hidden), self.emitter.operator(op));
            let value = create(self.emitter, &id, span);
            let value = self.emitter.if_taken(guard, value, span);
            self.code.locals.extend(quote_spanned!(span=> let #name = #value;));
            self.emitter.scope.hidden = hidden;
        }
        if guard.is_some() {
            // The deref keeps a callee that wants `&dyn Fn` from expecting an `Option<dyn Fn>`.
            quote_spanned!(span=> &*__flume::taken(&#name))
        } else {
            quote_spanned!(span=> &#name)
        }
    }

    /// The number by which the worker knows `dataset`.
    pub fn output(&self, dataset: Dataset) -> TokenStream {
        let index = number(
            self.code.outputs.iter().position(|&other| other == dataset).unwrap_or_default(),
        );
        if self.is_part {
            quote_spanned!(Span::mixed_site()=> __at.outputs[#index])
        } else {
            quote!(#index)
        }
    }
}

/// Runs `statements` so that a panic in them names the operator `id`.
pub(super) fn blamed(id: &TokenStream, statements: &TokenStream, span: Span) -> TokenStream {
    quote_spanned!(span=> { let __blame = __flume::Blame(#id); #statements __blame.clear(); })
}
