//! The loop over a stage's records.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Ident;

use super::fields::field_list;
use super::ownership::{if_accumulator_crosses, lifted_types};
use super::routing::Record;
use super::shuffles::lent_wire;
use super::stage::{StageEmitter, blamed};
use super::{comparisons, key_wire, number, numbered, tie, witness};
use crate::program::{Aggregation, Crossing, Element, Root, Skips, View, Work};
use flume_plan::graph::{OpId, Port};

/// How to open a reader and get each record from it.
struct Reader {
    open: TokenStream,
    /// Statements for each block.
    per_block: TokenStream,
    /// Statements that come before `method`, and may pass over a record.
    before_next: TokenStream,
    method: &'static str,
    /// What `method` takes after the worker.
    arguments: Vec<TokenStream>,
    /// A statement that makes `__record` the operator's element.
    element: Option<TokenStream>,
}

impl<'p> StageEmitter<'_, 'p> {
    pub fn root(&mut self) -> TokenStream {
        let id = self.stage.nodes[0];
        let op = self.node(id).op;
        let (span, operator) = (self.emitter.span(op), &self.emitter.program.ops[op]);
        let (port, record) = (Port { node: id, output: 0 }, quote_spanned!(span=> __record));
        let records = match &operator.work {
            Work::Root(Root::Input(position)) => {
                let (input, body) = (
                    numbered("input", *position, span),
                    self.with_segments(|this| this.send(port, Record::owned(record))),
                );
                self.code.end_task = self.own_task_end();
                self.code.has_enough = self.has_enough(port);
                return quote_spanned!(span=> if let __flume::Some(__record) = #input { #body });
            }
            Work::Root(root) => {
                let mut reader = self.reader(op, root, span);
                let body =
                    self.with_segments(|this| this.send(port, Record::owned(record.clone())));
                if let Some([per_block, before_next]) = self.code_lookups(span) {
                    reader.per_block.extend(per_block);
                    reader.before_next.extend(before_next);
                }
                // A shuffle's reader has its types from its wires.
                let is_open = matches!(root, Root::Source { .. } | Root::Load(_));
                let typed = is_open.then(|| tie(operator.outputs[0], &record, span));
                let noted = self.note_provenance(root, span);
                self.read(op, reader, &quote!(#typed #noted #body))
            }
            Work::Part { .. } => self.part_as_root(id),
            Work::Element(_) | Work::Write(_) | Work::Flatten | Work::Driver(_) => {
                unreachable!("a stage starts with its root")
            }
        };
        self.emitter.when_taken(operator.guard, records, span)
    }

    /// Tells `__provenance` what identifies `__record`, if no source gave it.
    fn note_provenance(&self, root: &Root, span: Span) -> Option<TokenStream> {
        let identity = match root {
            Root::Source { .. } | Root::Input(_) | Root::Stashed(_) => return None,
            Root::Groups { view: View::Group | View::Cogroup, .. } => {
                quote_spanned!(span=> __record.0)
            }
            Root::Groups { view: View::Join(_), .. }
            | Root::Gather(..)
            | Root::FirstOfKeys(_)
            | Root::Sorted(..)
            | Root::Load(_) => quote_spanned!(span=> __record),
        };
        let position = match root {
            Root::Load(_) if self.emitter.program.stores_positions => {
                quote_spanned!(span=> __position)
            }
            _ => quote_spanned!(span=> __flume::None),
        };
        self.tracks_provenance().then(|| {
            quote_spanned!(span=> __provenance.set(#position, || __flume::Probe(&#identity).__flume_identity());)
        })
    }

    fn read(&mut self, op: OpId, reader: Reader, body: &TokenStream) -> TokenStream {
        let Reader { open, per_block, before_next, method, arguments, element } = reader;
        let span = self.emitter.span(op);
        let method = Ident::new(method, span);
        let done = self.has_enough(Port { node: self.stage.nodes[0], output: 0 });
        let skip = done.as_ref().map(|done| quote_spanned!(span=> if #done { __w.end_input(); }));
        let leave =
            done.map(|done| quote_spanned!(span=> if #done { __w.end_input(); break '__task; }));
        let (mut open, mut end_task) = (open, self.task_end());
        if let Work::Root(Root::Groups { sides, view }) = &self.emitter.program.ops[op].work
            && sides.len() == 2
        {
            self.code.takes_turns = true;
            open = quote_spanned!(span=> __opened.get_or_insert_with(|| #open));
            if matches!(view, View::Join(_)) {
                end_task = quote_spanned!(span=> if !__reader.is_between_turns() { #end_task });
            }
        }
        let read = quote_spanned! {span=>
            #skip
            #[allow(unused_mut)]
            let mut __reader = #open;
            while __reader.next_task(__w) {
                '__task: while __reader.fill(__w) {
                    #per_block
                    let __in_block = __reader.in_block();
                    let __reader = &mut *__in_block.0;
                    loop {
                        #before_next
                        {
                            let __flume::Some(__record) = __reader.#method(__w #(, #arguments)*) else { break };
                            #element
                            #body
                        }
                        if __w.stopped() {
                            __w.locate_failure(&|| __reader.place());
                            break '__task;
                        }
                        #leave
                    }
                }
                #end_task
            }
        };
        let blame = self.lifted(op).map_or(op, |(combiner, _)| combiner);
        blamed(&self.emitter.operator(blame), &read, span)
    }

    /// The combiner that runs on both sides of `group`'s shuffle.
    pub fn lifted(&self, group: OpId) -> Option<(OpId, &'p Aggregation)> {
        let combiner = *self.plan.graph.lifted.get(&group)?;
        match &self.emitter.program.ops[combiner].work {
            Work::Element(Element::Combine(aggregation)) => Some((combiner, aggregation)),
            _ => None,
        }
    }

    /// The aggregator of `op`, and the witness of its values and the wire of its accumulator.
    pub fn combiner(&mut self, op: OpId, aggregation: &Aggregation) -> (TokenStream, TokenStream) {
        let span = self.emitter.span(op);
        let aggregator =
            self.local(op, |emitter, id, span| emitter.lifted_aggregator(aggregation, id, span));
        (aggregator, lifted_types(aggregation, span))
    }

    fn reader(&mut self, op: OpId, root: &Root, span: Span) -> Reader {
        let id = self.emitter.operator(op);
        let plain = |open| Reader {
            open,
            per_block: TokenStream::new(),
            before_next: TokenStream::new(),
            method: "next",
            arguments: Vec::new(),
            element: None,
        };
        let lending = |open: TokenStream, lent: &[Crossing]| {
            let compared = lent.iter().map(|crossing| comparisons::of_crossing(*crossing, span));
            let arguments = lent.iter().map(|crossing| lent_wire(*crossing, span)).collect();
            Reader { arguments, ..plain(quote_spanned!(span=> { #(#compared)* #open })) }
        };
        match root {
            Root::Source { source, with_file, with_rejects, record_start, skips, .. } => {
                let source = self.emitter.paste(source);
                let mut filters = self.reader_filters(&id, span).into_token_stream();
                filters.extend(self.unread_fields(&id, span));
                if let Some(test) = record_start {
                    let test = self.emitter.paste(test);
                    filters.extend(quote_spanned!(span=> .record_start(#test)));
                }
                let mut reader = plain(quote_spanned!(span=> (#source).reader(__w) #filters));
                if let Some(late) = self.late_reading(&id, span) {
                    reader.open.extend(late.option);
                    (reader.per_block, reader.before_next) = (late.per_block, late.before_next);
                }
                if let (Skips::Rows, Some(arguments)) = (skips, self.named_source_fields(span)) {
                    (reader.method, reader.arguments) = ("next_named", arguments);
                }
                if *with_rejects {
                    reader.method = "next_or_reject";
                }
                if *with_file {
                    reader.per_block = quote_spanned!(span=> let __file = __reader.file(););
                    let paired = quote_spanned!(span=> (&*__file, __record));
                    reader.element = Some(if *with_rejects {
                        quote_spanned!(span=> let __record = __record.map(|__record| #paired);)
                    } else {
                        quote_spanned!(span=> let __record = #paired;)
                    });
                }
                reader
            }
            Root::Groups { sides, view } => {
                let key = key_wire(sides[0].key, span);
                match (view, self.lifted(op)) {
                    (_, Some((combiner, aggregation))) => {
                        let ((aggregator, types), id) =
                            (self.combiner(combiner, aggregation), self.emitter.operator(combiner));
                        let combining = self.emitter.span(combiner);
                        let aggregator =
                            if_accumulator_crosses(aggregation, &aggregator, combining);
                        let open = quote_spanned!(span=> __flume::Combined::new(__w, #id, #key, #types, #aggregator));
                        let open = if_accumulator_crosses(aggregation, &open, combining);
                        let element = self.emitter.finish_lifted(aggregation, &id, combining);
                        Reader { element, ..plain(open) }
                    }
                    (View::Join(kind), _) => {
                        let kind = Ident::new(&format!("{kind:?}"), span);
                        let mut reader = lending(
                            quote_spanned!(span=> __flume::Join::new(__w, #id, __flume::#kind, #key)),
                            &[sides[0].value, sides[1].value],
                        );
                        let joined = &self.emitter.program.pruned.joined;
                        let named = [0, 1].map(|side| joined.get(&sides[side].dataset));
                        if named.iter().any(Option::is_some) {
                            reader.method = "next_named";
                            reader.arguments.extend(named.map(|fields| field_list(fields, span)));
                        }
                        reader
                    }
                    (View::Group | View::Cogroup, None) => {
                        let values = sides.iter().enumerate().map(|(index, side)| {
                            let (index, wire) = (number(index), lent_wire(side.value, span));
                            match side.ownership.map(|ty| witness(ty, span)) {
                                Some(ownership) => quote_spanned!(span=> __flume::values_of_side(#ownership, &__reader, __w, #index, #wire)),
                                None => quote_spanned!(span=> __reader.values(#index, #wire)),
                            }
                        });
                        let element =
                            Some(quote_spanned!(span=> let __record = (__record, (#(#values),*));));
                        let compared =
                            sides.iter().map(|side| comparisons::of_crossing(side.value, span));
                        let open = quote_spanned!(span=> { #(#compared)* __flume::Groups::new(__w, #id, #key) });
                        Reader { element, ..plain(open) }
                    }
                }
            }
            Root::Gather(_, crossing) => {
                lending(quote_spanned!(span=> __flume::Gather::new(__w, #id)), &[*crossing])
            }
            Root::FirstOfKeys(side) => {
                let key = key_wire(side.key, span);
                lending(
                    quote_spanned!(span=> __flume::FirstOfKeys::new(__w, #id, #key)),
                    &[side.value],
                )
            }
            Root::Stashed(_) => plain(quote_spanned!(span=> __flume::Stashed::new(__w, #id))),
            Root::Sorted(_, crossing, order) => {
                let order = self
                    .local(op, |emitter, id, span| emitter.row_order(order, *crossing, id, span));
                lending(quote_spanned!(span=> __flume::Sorted::new(__w, #id, #order)), &[*crossing])
            }
            Root::Load(_) | Root::Input(_) => {
                let ty = witness(self.emitter.program.ops[op].outputs[0], span);
                let open =
                    quote_spanned!(span=> __flume::is_storable(#ty, __flume::Load::new(__w, #id)));
                if !self.emitter.program.stores_positions {
                    return plain(open);
                }
                let element = Some(quote_spanned!(span=> let (__position, __record) = __record;));
                Reader { element, method: "next_positioned", ..plain(open) }
            }
        }
    }
}
