//! Where a stage's records end: shuffles, stores, aggregates, sinks and a transform's results.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;

use super::fields::field_list;
use super::ownership::if_accumulator_crosses;
use super::routing::Record;
use super::shuffles::{lent_wire, read_back};
use super::stage::{StageEmitter, blamed};
use super::{Emitter, checked, comparisons, key_wire, number, tie, witness};
use crate::program::{Dataset, Encoding, OrderBy, Side, Write};
use flume_plan::graph::OpId;

/// A collector's constructor, what `add` takes after the worker, and what comes before `finish`.
struct Collector {
    create: TokenStream,
    add: TokenStream,
    finish: TokenStream,
    /// Statements that come before `add`.
    prepare: TokenStream,
    method: &'static str,
    blame: OpId,
}

impl StageEmitter<'_, '_> {
    /// The callback that takes a transform's results.
    pub fn out(&self) -> TokenStream {
        let span = Span::mixed_site();
        if self.has_segments() {
            quote_spanned!(span=> (*__shared_out.borrow_mut()))
        } else {
            quote_spanned!(span=> __out)
        }
    }

    pub fn write(&mut self, op: OpId, write: &Write, record: &Record) -> TokenStream {
        let span = self.emitter.span(op);
        if let Write::Output { position, declared } = write {
            let (declared, value) = (witness(*declared, span), record.value(span));
            let actual = self.emitter.program.ops[op].input.map(|ty| witness(ty, span));
            let value =
                quote_spanned!(span=> __flume::same_as_declared(#declared, #actual, #value));
            let (out, event) = (self.out(), Emitter::event(*position, &value, span));
            return quote_spanned!(span=> #out(#event););
        }
        let Collector { create, add, finish, prepare, method, blame } =
            self.collector(op, write, record, span);
        let (method, blame) = (syn::Ident::new(method, span), self.emitter.operator(blame));
        let compared = match write {
            Write::Shuffle { side, .. } | Write::DropRepeats { side, .. } => Some(side.value),
            Write::Spread(_, crossing) | Write::Stash { crossing, .. } => Some(*crossing),
            Write::Store(_)
            | Write::Ranges { .. }
            | Write::Partial { .. }
            | Write::Sink { .. }
            | Write::Output { .. } => None,
        };
        // These encode any type. Left to itself, a literal in this copy of a closure could get
        // another type than the one that the reader decodes.
        let input = self.emitter.program.ops[op]
            .input
            .filter(|_| compared.is_some() || matches!(write, Write::Store(_)));
        let typed = input.map(|ty| tie(ty, &record.at(span), span));
        let compared = compared.map(|crossing| comparisons::of_crossing(crossing, span));
        let state = self.state(op, |this, state| {
            this.hooks(
                op,
                &blame,
                Some(quote_spanned!(span=> #state.end_task(__w);)),
                &quote_spanned!(span=> #finish __collector.finish(__w);),
            );
            quote_spanned!(span=> { #compared #create })
        });
        blamed(&blame, &quote_spanned!(span=> #typed #prepare #state.#method(__w, #add);), span)
    }

    fn collector(&mut self, op: OpId, write: &Write, record: &Record, span: Span) -> Collector {
        let (id, place, operator) =
            (self.emitter.operator(op), record.at(span), &self.emitter.program.ops[op]);
        let (aligned, none) = (operator.aligned, TokenStream::new);
        let plain = |create, add| Collector {
            create,
            add,
            finish: none(),
            prepare: none(),
            method: "add",
            blame: op,
        };
        match write {
            Write::Shuffle { group, side, whole, peer } => {
                self.shuffle(op, *group, *side, *peer, (!whole).then_some(record), &place)
            }
            Write::Store(dataset) => {
                let output = self.output(*dataset);
                let ty = operator.input.map(|ty| witness(ty, span));
                let compared = operator.input.map(|ty| comparisons::of_type(ty, span));
                let mut store = quote_spanned!(span=> { #compared __flume::Store::new(__w, #output, #id, #aligned) });
                let mut add = quote_spanned!(span=> &#place);
                if self.emitter.program.stores_positions {
                    store = quote_spanned!(span=> __flume::PositionedStore::new(#store));
                    add.extend(quote_spanned!(span=> , __provenance));
                }
                plain(quote_spanned!(span=> __flume::is_storable(#ty, #store)), add)
            }
            Write::Spread(dataset, crossing) => {
                let (output, shape) = (self.output(*dataset), witness(crossing.shape, span));
                let record = checked("lends", *crossing, &quote_spanned!(span=> &#place), span);
                plain(
                    quote_spanned!(span=> __flume::Spread::new(__w, #output, #id)),
                    quote_spanned!(span=> #record, #shape),
                )
            }
            Write::DropRepeats { side, key } => {
                let (output, wire, key) =
                    (self.output(side.dataset), key_wire(side.key, span), self.emitter.paste(key));
                Collector {
                    prepare: quote_spanned!(span=> let (__key, __value) = (&__flume::call(#id, &#place, #key), &#place);),
                    ..plain(
                        quote_spanned!(span=> __flume::DropRepeats::new(__w, #output, #id, #wire)),
                        keyed_arguments(*side, span),
                    )
                }
            }
            Write::Stash { rows, sample, crossing, order } => {
                let (rows, sample) = (self.output(*rows), self.output(*sample));
                let create = quote_spanned!(span=> __flume::Stash::new(__w, #rows, #sample, #id));
                let row_order = self
                    .local(op, |emitter, id, span| emitter.row_order(order, *crossing, id, span));
                let has_key = !matches!(order.by, OrderBy::Comparison(_));
                let (mut row, mut shape) = (place, witness(crossing.shape, span));
                // A key is made from the owned type, which a shared record has only as bytes.
                if has_key && record.may_move {
                    row = quote_spanned!(span=> __flume::own(#shape, #row));
                    shape = witness(crossing.owned_shape, span);
                }
                let row = checked("lends", *crossing, &quote_spanned!(span=> &#row), span);
                let add = quote_spanned!(span=> #row, #shape, #row_order);
                if has_key && !record.may_move {
                    return plain(create, add);
                }
                let key = self.emitter.sort_key(order, &id, span);
                Collector {
                    method: "add_keyed",
                    ..plain(create, quote_spanned!(span=> #add, #key))
                }
            }
            Write::Ranges { dataset, crossing, splitters, order } => {
                let (output, splitters) = (self.output(*dataset), self.emitter.paste(splitters));
                let order = self
                    .local(op, |emitter, id, span| emitter.row_order(order, *crossing, id, span));
                plain(
                    quote_spanned!(span=> __flume::Ranges::new(__w, #output, #id, #splitters, #order)),
                    quote_spanned!(span=> &#place),
                )
            }
            Write::Partial { dataset, shape, aggregation, ordered } => {
                let (output, ty, codec) = (
                    self.output(*dataset),
                    witness(aggregation.value, span),
                    Emitter::codec(aggregation, span),
                );
                let aggregator =
                    self.local(op, |emitter, id, span| emitter.aggregation(aggregation, id, span));
                let value = match shape.map(|shape| witness(shape, span)) {
                    Some(shape) => {
                        let value = record.value(span);
                        quote_spanned!(span=> __flume::own(#shape, #value))
                    }
                    None => quote_spanned!(span=> ()),
                };
                let mut create = quote_spanned!(span=> __flume::Partial::new(__w, #output, #id, #ordered, #ty, #codec));
                // The check needs the type at once, and a job may leave it to be inferred later.
                if self.emitter.program.is_generic {
                    let accumulator = witness(aggregation.accumulator, span);
                    create = quote_spanned!(span=> __flume::is_sent(#accumulator, #create));
                }
                plain(create, quote_spanned!(span=> #value, #aggregator))
            }
            Write::Sink { sink, partition, encoding, ordered } => {
                let sink = self.emitter.paste(sink);
                let (compared, encoder) = match encoding {
                    Encoding::Sink => (None, None),
                    Encoding::Closure(code) => (None, Some(self.emitter.paste(code))),
                    Encoding::Codec => {
                        (operator.input.map(|ty| comparisons::of_type(ty, span)), None)
                    }
                };
                let create = quote_spanned!(span=> { #compared (#sink).writer(__w, #ordered) });
                let encoder = encoder.iter();
                let record = quote_spanned!(span=> &#place #(, #encoder)*);
                let Some(partition) = partition else {
                    return Collector { method: "write", ..plain(create, record) };
                };
                let partition = self.emitter.paste(partition);
                let add = quote_spanned!(span=> &__flume::call(#id, &#place, #partition), #record);
                Collector { method: "write_to", ..plain(create, add) }
            }
            Write::Output { .. } => plain(none(), none()),
        }
    }

    /// `pair` is `None` if the record at `place` is all key.
    fn shuffle(
        &mut self,
        op: OpId,
        group: OpId,
        side: Side,
        peer: Option<Dataset>,
        pair: Option<&Record>,
        place: &TokenStream,
    ) -> Collector {
        let (span, id, aligned) = (
            self.emitter.span(op),
            self.emitter.operator(op),
            self.emitter.program.ops[op].aligned,
        );
        let (output, key) = (self.output(side.dataset), key_wire(side.key, span));
        let [key_shape, value_shape] =
            [side.key.shape, side.value.shape].map(|ty| witness(ty, span));
        let checked_key = checked_key(side, span);
        let borrowed = match pair {
            Some(_) => quote_spanned!(span=> let (__key, __value) = __flume::pair_ref(&#place);),
            None => quote_spanned!(span=> let (__key, __value) = (&#place, &());),
        };
        let Some((combiner, aggregation)) = self.lifted(group) else {
            let mut create =
                quote_spanned!(span=> __flume::Scatter::new(__w, #output, #id, #aligned, #key));
            if let Some(peer) = peer.filter(|_| !self.is_part) {
                flume_plan::outline::push_new(&mut self.code.peers, peer);
                let index = self.code.peers.iter().position(|&other| other == peer).map(number);
                create.extend(quote_spanned!(span=> .filtered_by(__w, #index)));
            }
            create.extend(self.left_out_fields(op, span));
            let (mut add, mut method) = (keyed_arguments(side, span), "add");
            if let named @ Some(_) = self.emitter.program.pruned.joined.get(&side.dataset) {
                let fields = field_list(named, span);
                (add, method) = (quote_spanned!(span=> #add, #fields), "add_named");
            }
            return Collector {
                create,
                add,
                finish: TokenStream::new(),
                prepare: borrowed,
                method,
                blame: op,
            };
        };
        let (aggregator, types) = self.combiner(combiner, aggregation);
        let prepare = match pair {
            Some(Record { may_move: true, .. }) => {
                quote_spanned!(span=> let (ref __key, __value) = __flume::pair(#place);)
            }
            _ => quote_spanned!(span=> #borrowed let __value = __flume::duplicate(__value);),
        };
        let create = quote_spanned!(span=> __flume::Combiner::new(__w, #output, #id, #aligned, #key, #types));
        let create = if_accumulator_crosses(aggregation, &create, self.emitter.span(combiner));
        let mut value = quote_spanned!(span=> __flume::own(#value_shape, __value));
        if let Some(types) = aggregation.ownership {
            let [ownership, shape] = <[_; 2]>::from(types).map(|ty| witness(ty, span));
            value = quote_spanned!(span=> __flume::carry(#ownership, __w, #id, #shape, #value));
        }
        let mut add = quote_spanned!(span=> #checked_key, #key_shape, #value, #aggregator);
        let is_coded = self.coded_key().is_some_and(|key| key.writer == op);
        add.extend(is_coded.then(|| quote_spanned!(span=> , (__code, __place))));
        Collector {
            create,
            add,
            finish: quote_spanned!(span=> __collector.flush(__w, #aggregator);),
            prepare,
            method: if is_coded { "add_coded" } else { "add" },
            blame: combiner,
        }
    }
}

fn checked_key(side: Side, span: Span) -> TokenStream {
    checked("is_key", side.key, &quote_spanned!(span=> __key), span)
}

/// What adds `__key` and `__value` to a shuffle.
fn keyed_arguments(side: Side, span: Span) -> TokenStream {
    let wire = lent_wire(side.value, span);
    let (key, read_back) = (checked_key(side, span), read_back(&wire, span));
    let value = checked("lends", side.value, &quote_spanned!(span=> __value), span);
    let [key_shape, value_shape] = [side.key.shape, side.value.shape].map(|ty| witness(ty, span));
    quote_spanned!(span=> (#key, #key_shape), (#value, #value_shape), #read_back)
}
