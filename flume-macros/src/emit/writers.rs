//! Where a stage's records end: shuffles, stores, aggregates, sinks and a transform's results.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;

use super::routing::Record;
use super::stage::{StageEmitter, blamed};
use super::{Emitter, checked, key_wire, number, tie, wire, witness};
use crate::program::{Dataset, Side, Write};
use flume_plan::graph::OpId;

/// A collector's constructor, and what `add` and `finish` take after the worker.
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
        let state = self.state(op, |this, state| {
            this.hooks(
                op,
                &blame,
                Some(quote_spanned!(span=> #state.end_task(__w);)),
                &quote_spanned!(span=> __collector.finish(__w, #finish);),
            );
            create
        });
        blamed(&blame, &quote_spanned!(span=> #prepare #state.#method(__w, #add);), span)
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
                let prepare = operator.input.map(|ty| tie(ty, &place, span)).unwrap_or_default();
                let mut store = quote_spanned!(span=> { __flume::Probe(#ty).__flume_compare_copies(); __flume::Store::new(__w, #output, #id, #aligned) });
                let mut add = quote_spanned!(span=> &#place);
                if self.emitter.program.stores_positions {
                    store = quote_spanned!(span=> __flume::PositionedStore::new(#store));
                    add.extend(quote_spanned!(span=> , __provenance));
                }
                Collector {
                    prepare,
                    ..plain(quote_spanned!(span=> __flume::is_storable(#ty, #store)), add)
                }
            }
            Write::Spread(dataset, crossing) => {
                let (output, wire, shape) =
                    (self.output(*dataset), wire(*crossing, span), witness(crossing.shape, span));
                plain(quote_spanned!(span=> __flume::Spread::new(__w, #output, #id, #wire)), {
                    let record =
                        checked("crosses", *crossing, &quote_spanned!(span=> &#place), span);
                    quote_spanned!(span=> #record, #shape)
                })
            }
            Write::Stash { rows, sample, crossing } => {
                let (rows, sample, wire, shape) = (
                    self.output(*rows),
                    self.output(*sample),
                    wire(*crossing, span),
                    witness(crossing.shape, span),
                );
                plain(
                    quote_spanned!(span=> __flume::Stash::new(__w, #rows, #sample, #id, #wire)),
                    {
                        let record =
                            checked("crosses", *crossing, &quote_spanned!(span=> &#place), span);
                        quote_spanned!(span=> #record, #shape)
                    },
                )
            }
            Write::Ranges { dataset, crossing, splitters, order } => {
                let (output, wire, splitters) =
                    (self.output(*dataset), wire(*crossing, span), self.emitter.paste(splitters));
                let order = self.local(op, |emitter, id, span| emitter.order(order, id, span));
                plain(
                    quote_spanned!(span=> __flume::Ranges::new(__w, #output, #id, #wire, #splitters)),
                    quote_spanned!(span=> &#place, #order),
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
                plain(
                    quote_spanned!(span=> __flume::Partial::new(__w, #output, #id, #ordered, #ty, #codec)),
                    quote_spanned!(span=> #value, #aggregator),
                )
            }
            Write::Sink { sink, partition, ordered } => {
                let sink = self.emitter.paste(sink);
                let create = quote_spanned!(span=> (#sink).writer(__w, #ordered));
                let Some(partition) = partition else {
                    return Collector {
                        method: "write",
                        ..plain(create, quote_spanned!(span=> &#place))
                    };
                };
                let partition = self.emitter.paste(partition);
                Collector {
                    method: "write_to",
                    ..plain(
                        create,
                        quote_spanned!(span=> &__flume::call(#id, &#place, #partition), &#place),
                    )
                }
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
        let checked_key = checked("crosses", side.key, &quote_spanned!(span=> __key), span);
        let checked_key = checked("is_key", side.key, &checked_key, span);
        let borrowed = match pair {
            Some(_) => quote_spanned!(span=> let (__key, __value) = __flume::pair_ref(&#place);),
            None => quote_spanned!(span=> let (__key, __value) = (&#place, &());),
        };
        let Some((combiner, aggregation)) = self.lifted(group) else {
            let value = wire(side.value, span);
            let mut create = quote_spanned!(span=> __flume::Scatter::new(__w, #output, #id, #aligned, #key, #value));
            if let Some(peer) = peer.filter(|_| !self.is_part) {
                flume_plan::outline::push_new(&mut self.code.peers, peer);
                let index = self.code.peers.iter().position(|&other| other == peer).map(number);
                create.extend(quote_spanned!(span=> .filtered_by(__w, #index)));
            }
            let value = checked("crosses", side.value, &quote_spanned!(span=> __value), span);
            let add = quote_spanned!(span=> #checked_key, #key_shape, #value, #value_shape);
            return Collector {
                create,
                add,
                finish: TokenStream::new(),
                prepare: borrowed,
                method: "add",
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
        let add = quote_spanned!(span=> #checked_key, #key_shape, __flume::own(#value_shape, __value), #aggregator);
        Collector { create, add, finish: aggregator, prepare, method: "add", blame: combiner }
    }
}
