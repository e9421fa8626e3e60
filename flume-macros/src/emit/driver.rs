//! The code that runs a job's statements and stages in order.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::{Emitter, Form, dead, number, numbered, witness};
use crate::program::{
    Driver, Init, Lineage, RegionId, Root, SinkKind, Statement, Ty, VarId, Work, Yield,
    while_borrowed,
};
use crate::syntax::fill;
use flume_plan::Step;
use flume_plan::graph::OpId;

impl Emitter<'_> {
    /// Every type's witness, declared before anything can mention it.
    pub(super) fn witnesses(&self) -> TokenStream {
        let span = Span::mixed_site();
        let witnesses = (0..self.program.type_count).map(|ty| witness(Ty(ty), span));
        quote_spanned!(span=> #(let #witnesses = __flume::Witness::NEW;)*)
    }

    pub(super) fn region(&mut self, region: RegionId) -> TokenStream {
        let (outer, scope) =
            (std::mem::replace(&mut self.region, region), self.scope.visible.len());
        let items = &self.program.regions[region].items;
        let mut tokens = quote!(#(#items)*);
        tokens.extend(self.enter(self.program.regions[region].bound.iter().copied()));
        let own = self.dataset_uses.count(self.program, region);
        if region != RegionId::BODY && !own.is_empty() {
            // A jump out of the last round may have left some behind.
            let own = self.datasets(&own);
            tokens.extend(quote_spanned!(Span::mixed_site()=> __datasets.free(#own);));
        }
        for step in &self.program.plan(region).steps {
            tokens.extend(self.step(step));
        }
        self.scope.visible.truncate(scope);
        self.region = outer;
        tokens
    }

    /// Lets go of the datasets that `ops` are the last to use.
    pub(super) fn release(&mut self, ops: &[OpId]) -> TokenStream {
        let last = self.dataset_uses.release(self.program, self.region, ops);
        if last.is_empty() {
            return TokenStream::new();
        }
        let last = self.datasets(&last);
        quote_spanned!(Span::mixed_site()=> __datasets.free(#last);)
    }

    pub(super) fn step(&mut self, step: &Step) -> TokenStream {
        match step {
            Step::Driver(op) => {
                let inputs = self.define_for_workers(*op);
                let (tokens, release) = (self.driver(*op), self.release(&[*op]));
                quote!(#inputs #tokens #release)
            }
            Step::Batch(stages) => self.batch(stages),
        }
    }

    fn batch(&mut self, stages: &[usize]) -> TokenStream {
        let span = Span::mixed_site();
        let (mut closures, mut launches, mut ops) = (TokenStream::new(), Vec::new(), Vec::new());
        for &stage in stages {
            let members = self.program.ops_of_stage(self.region, stage);
            let span = self.span(members[0]);
            self.scope.used.clear();
            let code = self.stage(stage);
            let variables = std::mem::take(&mut self.scope.used);
            let captures = self.captures(stage, &variables, span);
            let (body, body_name, captures_name) =
                (code.whole(), numbered("stage", stage, span), numbered("captures", stage, span));
            closures.extend(quote_spanned! {span=>
                let #body_name = __flume::stage(|__w| { #body });
                let #captures_name = #captures;
            });
            let id = self.offset("stages", self.program.regions[self.region].stage_ids[stage]);
            let input = self.input(members[0], span);
            let (outputs, peers) = (self.datasets(&code.outputs), self.datasets(&code.peers));
            let has_effects = members.iter().any(|&op| self.program.has_effects(op));
            launches.push(quote_spanned! {span=>
                __flume::Stage {
                    id: #id,
                    input: #input,
                    outputs: __datasets.list(__run, #outputs),
                    peers: __datasets.list(__run, #peers),
                    has_effects: #has_effects,
                    captures: &#captures_name,
                    body: &#body_name,
                }
            });
            ops.extend(members);
        }
        // Released first, so that a stage holding the last handle can free its input as it reads.
        let release = self.release(&ops);
        let frame = matches!(self.form, Form::Transform(_))
            .then(|| quote_spanned!(span=> let __frame = &*__frame;));
        quote_spanned!(span=> { #frame #closures let __batch = [#(#launches),*]; #release __run.stages(__batch.into())?; })
    }

    fn input(&mut self, root: OpId, span: Span) -> TokenStream {
        let Some(path) = self.program.source_path(root) else {
            let datasets = self.datasets(&self.program.reads(root));
            return quote_spanned!(span=> __flume::Input::Datasets(__datasets.list(__run, #datasets)));
        };
        let (first, rest) = (self.storage(path[0], span), path[1..].iter().copied().map(number));
        match self.program.ops[root].work {
            Work::Root(Root::Source { .. }) => {
                quote_spanned!(span=> __flume::Input::Source(&#first))
            }
            _ => quote_spanned!(span=> __flume::Input::Source((#first).source(&[#(#rest),*]))),
        }
    }

    fn driver(&mut self, op: OpId) -> TokenStream {
        let (span, id, guard) = (self.span(op), self.operator(op), self.program.ops[op].guard);
        let Work::Driver(driver) = &self.program.ops[op].work else { return TokenStream::new() };
        match driver {
            Driver::Statement(statement) => self.statement(op, statement),
            Driver::Infer(fact) => dead(&self.fact(fact, span), span),
            Driver::Part { call, part, values } => {
                self.call_step(*call, *part, values, guard, span)
            }
            Driver::Declare { variable, ty, annotation } => {
                let (declared, ty) = (&self.program.variables[*variable], witness(*ty, span));
                let annotation =
                    annotation.as_ref().map(|annotation| quote_spanned!(span=> : #annotation));
                if self.is_in_frame() {
                    let held = numbered("held", *variable, span);
                    return dead(
                        &quote_spanned!(span=> let __value #annotation = #ty.conjure(); #held.tie(&__value);),
                        span,
                    );
                }
                let (name, mutable) = (
                    &declared.ident,
                    declared.mutable.then(|| quote_spanned!(declared.ident.span()=> mut)),
                );
                let (typed, getter) = (
                    dead(&quote_spanned!(span=> #name = #ty.conjure();), span),
                    self.enter([*variable]),
                );
                quote_spanned!(span=> let #mutable #name #annotation; #typed #getter)
            }
            Driver::Let { variable, init } => {
                let value = self.init(*variable, init, &id, span);
                let value = match init {
                    Init::Frame => value,
                    Init::Given(_) if guard.is_none() => {
                        quote_spanned!(span=> __flume::Some(#value))
                    }
                    _ => self.if_taken(guard, value, span),
                };
                while_borrowed(&self.frozen(op), self.assign(*variable, &value, span))
            }
            Driver::Value { variable, dataset, aggregation } => {
                let (aggregator, codec) =
                    (self.aggregation(aggregation, &id, span), Self::codec(aggregation, span));
                let (dataset, ty) =
                    (self.offset("datasets", *dataset), witness(aggregation.value, span));
                let value = quote_spanned!(span=> __flume::value(__run, #id, &__datasets.get(__run, #dataset), #ty, #codec, &#aggregator)?);
                let output = witness(aggregation.output, span);
                self.assign(*variable, &quote_spanned!(span=> #output.pass(#value)), span)
            }
            Driver::Splitters { variable, sample, crossing, order } => {
                let (sample, order) =
                    (self.offset("datasets", *sample), self.row_order(order, *crossing, &id, span));
                let value = quote_spanned!(span=> __flume::splitters(__run, #id, &__datasets.get(__run, #sample), &#order)?);
                let value = self.if_taken(guard, value, span);
                self.assign(*variable, &value, span)
            }
            Driver::Assign { to, from } => {
                let (to, from) = (self.offset("datasets", *to), self.datasets(from));
                quote_spanned!(span=> __datasets.assign(__run, #to, #from);)
            }
        }
    }

    /// Whether variables declared here have to outlive the part of a transform that declares them.
    fn is_in_frame(&self) -> bool {
        matches!(self.form, Form::Transform(_)) && self.region == RegionId::BODY
    }

    pub(super) fn assign(
        &mut self,
        variable: VarId,
        value: &TokenStream,
        span: Span,
    ) -> TokenStream {
        let declared = &self.program.variables[variable];
        if !declared.deferred {
            let (name, getter) = (&declared.ident, self.enter([variable]));
            quote_spanned!(span=> #[allow(unused_mut)] let mut #name = #value; #getter)
        } else if self.is_in_frame() {
            self.put(variable, value)
        } else {
            let place = self.storage(variable, span);
            quote_spanned!(span=> (#place) = #value;)
        }
    }

    fn init(&mut self, variable: VarId, init: &Init, id: &TokenStream, span: Span) -> TokenStream {
        match init {
            Init::Plain(code) | Init::Limit(code) | Init::Given(code) => self.paste(code),
            Init::Frame => quote_spanned!(span=> __flume::Frame::default()),
            Init::Source(builder, record) => {
                let (builder, record) =
                    (self.paste(builder), record.iter().map(|&ty| witness(ty, span)));
                let filter = self.listing_filter(variable, span);
                quote_spanned!(span=> #builder #filter.open(__run, #id #(, #record)*)?)
            }
            Init::Sink(builder, kind, record, Lineage { sources, is_changed }) => {
                let (mut builder, record) = (self.paste(builder), witness(*record, span));
                if matches!(kind, SinkKind::Csv(_) | SinkKind::Parquet) && !sources.is_empty() {
                    let sources = sources.iter().map(|&source| self.label(Some(source)));
                    let description =
                        quote_spanned!(span=> __flume::Probe(#record).__flume_description());
                    builder.extend(quote_spanned!(span=> .rows_from(&[#(#sources),*], #is_changed, #description)));
                }
                let fields = quote_spanned!(span=> __flume::Probe(#record).__flume_fields());
                match (kind, self.form) {
                    (SinkKind::Lines, _) => quote_spanned!(span=> #builder.open(__run, #id)?),
                    // Describing the record is what lets the writer reach a wrapped decimal in a list.
                    (SinkKind::Jsonl, _) => quote_spanned! {span=> {
                        let _ = __flume::Probe(#record).__flume_description();
                        #builder.open(__run, #id)?
                    }},
                    (SinkKind::Csv(shape), _) => {
                        let shape = witness(*shape, span);
                        let absent = quote_spanned!(span=> __flume::Probe((#record, #shape)).__flume_absent());
                        quote_spanned!(span=> #builder.absent(#absent).open(__run, #id, #fields)?)
                    }
                    (SinkKind::Parquet, _) => {
                        let description =
                            quote_spanned!(span=> __flume::Probe(#record).__flume_description());
                        quote_spanned!(span=> #builder.described(#description).open(__run, #id, #record)?)
                    }
                    (SinkKind::Custom, Form::Transform(_)) => {
                        quote_spanned!(span=> #builder.open(__run.sinks(), #id)?)
                    }
                    (SinkKind::Custom, _) => quote_spanned!(span=> #builder.open(__sinks, #id)?),
                }
            }
        }
    }

    /// References to the captured variables that `op` must not change. One that is still in a
    /// transform's frame is out of its reach.
    fn frozen(&mut self, op: OpId) -> Vec<TokenStream> {
        let mut references = Vec::new();
        for frozen in self.program.frozen.get(&op).into_iter().flatten() {
            if self.scope.visible.contains(&frozen.variable) {
                references.push(frozen.borrow(&self.storage(frozen.variable, frozen.name.span())));
            }
        }
        references
    }

    fn statement(&mut self, op: OpId, statement: &Statement) -> TokenStream {
        let span = self.span(op);
        let mut tokens = TokenStream::new();
        for snapshot in self.program.snapshots.iter().filter(|snapshot| snapshot.statement == op) {
            let original = self.storage(snapshot.variable, span);
            tokens.extend(self.assign(
                snapshot.copy,
                &quote_spanned!(span=> (#original).clone()),
                span,
            ));
            self.scope.copied.insert(snapshot.copy);
        }
        let frozen = self.frozen(op);
        let regions: Vec<_> = statement
            .regions
            .iter()
            .map(|(name, region)| (name.clone(), self.region(*region)))
            .collect();
        let written = if regions.is_empty() {
            statement.tokens.clone()
        } else {
            fill(statement.tokens.clone(), &regions)
        };
        tokens.extend(match statement.yields {
            Some(Yield::Result(position)) => {
                let event = Self::event(position, &written, span);
                quote_spanned!(span=> __out(#event);)
            }
            Some(Yield::Tail) if self.region == RegionId::BODY && !self.is_in_frame() => {
                if written.is_empty() {
                    quote_spanned!(span=> __flume::Ok(()))
                } else {
                    // In a block, a wrong type is not reported as a wrong argument of `Ok`.
                    quote_spanned!(span=> __flume::Ok({ #written }))
                }
            }
            Some(Yield::Tail) => written,
            None => while_borrowed(&frozen, written),
        });
        tokens.extend(self.enter(statement.declares.iter().copied()));
        tokens
    }
}
