//! Hands a source or a shuffle what `prune_fields` found.

use flume_plan::graph::Port;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::ext::IdentExt;

use super::stage::StageEmitter;
use super::{dead, local_witness, number, tie, witness};
use crate::filters::operand_of;
use crate::program::{
    CodedKey, Element, FirstFilter, NamedFields, OpId, Program, StandardMethod, Ty, Work,
};
use crate::syntax::generated;

/// What has a reader show each row to the first filter before it builds the other fields.
pub(super) struct LateReading {
    /// A call on the reader.
    pub option: TokenStream,
    /// Declares `__is_filtered`, which says that the rows of the block have passed the filter already.
    pub per_block: TokenStream,
    pub before_next: TokenStream,
}

impl<'p> StageEmitter<'_, 'p> {
    /// A call on the reader of the stage's source, whose operator is `id`.
    pub(super) fn unread_fields(&self, id: &TokenStream, span: Span) -> Option<TokenStream> {
        let root = (self.emitter.region, self.stage.nodes[0]);
        let (record, fields) = self.emitter.program.pruned.sources.get(&root)?;
        let arguments = arguments(
            self.emitter.program,
            &witness(*record, span).into_token_stream(),
            fields,
            span,
        );
        Some(quote_spanned!(span=> .leaving_unread(__flume::unread_fields(__w, #id, #arguments))))
    }

    /// What the `next_named` of the stage's source takes.
    pub(super) fn named_source_fields(&self, span: Span) -> Option<Vec<TokenStream>> {
        let root = (self.emitter.region, self.stage.nodes[0]);
        let (record, fields) = self.emitter.program.pruned.sources.get(&root)?;
        Some(named_arguments(*record, fields, self.coded_key(), span))
    }

    pub(super) fn coded_key(&self) -> Option<&'p CodedKey> {
        self.emitter.program.pruned.coded_keys.get(&(self.emitter.region, self.stage.nodes[0]))
    }

    /// Statements for each block and before each row, which look up the row's `__code` and `__place`.
    pub(super) fn code_lookups(&mut self, span: Span) -> Option<[TokenStream; 2]> {
        let CodedKey { writer, fields } = self.coded_key()?;
        let combiner = self.state(*writer, |_, _| unreachable!("the stage's body has made it"));
        let positions = fields.iter().map(|&(position, _)| number(position));
        Some([
            quote_spanned!(span=> #combiner.use_codes(__w, || __reader.key_codes(__w, &[#(#positions),*]));),
            quote_spanned!(span=> let __code = __reader.next_code(); let __place = #combiner.place_of(__code);),
        ])
    }

    /// The filter that may see the records of the stage's source before they are whole.
    pub(super) fn first_filter(&self) -> Option<&'p FirstFilter> {
        self.emitter.program.pruned.filters.get(&(self.emitter.region, self.stage.nodes[0]))
    }

    pub(super) fn late_reading(&mut self, id: &TokenStream, span: Span) -> Option<LateReading> {
        let FirstFilter { node, record, fields } = self.first_filter()?;
        let Work::Element(Element::Filter(test)) = self.work(*node) else { return None };
        let arguments = arguments(
            self.emitter.program,
            &witness(*record, span).into_token_stream(),
            fields,
            span,
        );
        let place = quote_spanned!(span=> __record);
        let (typed, counted) =
            (tie(*record, &place, span), self.count(Port { node: self.stage.nodes[0], output: 0 }));
        let test = self.emitter.look_at(self.node(*node).op, "test", &place, test);
        let named = named_arguments(*record, fields, None, span);
        Some(LateReading {
            option: quote_spanned!(span=> .building_late(__flume::late_fields(__w, #id, #arguments))),
            per_block: quote_spanned!(span=> let __is_filtered = __reader.builds_late(__w);),
            before_next: quote_spanned! {span=>
                if __is_filtered {
                    {
                        let __flume::Some(__record) = __reader.next_for_filter(__w, #(#named),*) else { break };
                        #typed
                        // The closure is linted where it is pasted next.
                        #[allow(unused, clippy::all, clippy::pedantic, clippy::nursery)]
                        let __passes = #test;
                        if !__passes { #counted continue; }
                    }
                    __reader.step_back();
                }
            },
        })
    }

    /// Calls on the `Scatter` of `op`.
    pub(super) fn left_out_fields(&self, op: OpId, span: Span) -> TokenStream {
        let (program, id) = (self.emitter.program, self.emitter.operator(op));
        let pair = program.ops[op].input.map(|ty| witness(ty, span));
        let records = program.pruned.shuffles.get(&op).into_iter().flatten();
        let calls = records.map(|(positions, fields)| {
            let steps = positions.iter().map(|&position| syn::Index { span, ..position.into() });
            let record = quote_spanned!(span=> __flume::part_of(#pair, |__pair| &raw const __pair.1 #(.#steps)*));
            let (positions, arguments) = (positions.iter().copied().map(number), arguments(program, &record, fields, span));
            quote_spanned!(span=> .leaving_out(&[#(#positions),*], __flume::left_out_fields(__w, #id, #arguments)))
        });
        calls.collect()
    }
}

fn arguments(
    program: &Program,
    record: &TokenStream,
    fields: &NamedFields,
    span: Span,
) -> TokenStream {
    let naming = naming(&quote_spanned!(span=> (*__record)), fields, span);
    let mut prover = quote_spanned!(span=> __flume::Declared::of(#record).__flume_prover());
    let confirmations = TokenStream::from_iter(program.pruned.methods.iter().map(confirmation));
    if !confirmations.is_empty() {
        let stand_ins = quote_spanned!(span=> use __flume::RenameYourMethodOrSkipPruneFields as _;);
        let confirmed = dead(&quote_spanned!(span=> #stand_ins #confirmations), span);
        prover = quote_spanned!(span=> { #confirmed #prover });
    }
    quote_spanned! {span=>
        #prover,
        #[allow(unused, deprecated, clippy::all, clippy::pedantic, clippy::nursery)]
        #naming
    }
}

/// Statements that do not compile if a user's trait hides the method.
fn confirmation(StandardMethod { name, receivers }: &StandardMethod) -> TokenStream {
    let span = generated(name.span());
    let calls = receivers.iter().map(|[any, known]| {
        quote_spanned!(span=> let _: __flume::Witness<#known> = __flume::conjure::<#any>().#name();)
    });
    calls.collect()
}

/// A closure that visits each named field of a record, if they are all it can have been built of.
pub(super) fn field_list(named: Option<&NamedFields>, span: Span) -> TokenStream {
    field_list_without(named, None, span)
}

/// The same, but it passes over what only `key` reads if the combiner knows the row's `__place`.
fn field_list_without(
    named: Option<&NamedFields>,
    key: Option<&CodedKey>,
    span: Span,
) -> TokenStream {
    let Some(named) = named.filter(|it| it.fields.iter().all(|(_, inside)| inside.is_none()))
    else {
        return quote_spanned!(span=> |_| false);
    };
    let visits = named.fields.iter().enumerate().map(|(position, (field, _))| {
        let skip = key.filter(|key| key.fields.contains(&(position, true)));
        let skip = skip.map(|_| quote_spanned!(span=> if __place.is_some() { __named.skip(); } else));
        quote_spanned!(span=> #skip if !__named.visit(|__record| &raw const __record.#field) { return false; })
    });
    quote_spanned! {span=>
        #[allow(unused, deprecated, clippy::all, clippy::pedantic, clippy::nursery)]
        #[inline(always)]
        |__named| { #(#visits)* true }
    }
}

/// The witness of a source's records, with lifetimes of its own, and their [`field_list`].
fn named_arguments(
    record: Ty,
    fields: &NamedFields,
    key: Option<&CodedKey>,
    span: Span,
) -> Vec<TokenStream> {
    let local = local_witness(record, span);
    vec![quote_spanned!(span=> { #local __local }), field_list_without(Some(fields), key, span)]
}

/// A closure that shows the runtime each field that is named of the struct at `place`.
fn naming(place: &TokenStream, named: &NamedFields, span: Span) -> TokenStream {
    let locate = |place: &TokenStream| quote_spanned!(span=> |__record| &raw const #place);
    let fields = named.fields.iter().map(|(field, inside)| {
        let (name, place) = (field.unraw().to_string(), quote_spanned!(span=> #place.#field));
        let (locate, operand) = (locate(&place), operand_of(&quote_spanned!(span=> __field), span));
        match inside.as_ref().map(|inside| naming(&place, inside, span)) {
            Some(inside) => quote_spanned!(span=> __named.part(#name, #locate, #inside);),
            None => quote_spanned!(span=> __named.whole(#name, #locate, |__field| #operand);),
        }
    });
    let locate = locate(place);
    let can_be_sent = named.is_sent.then(|| {
        quote_spanned!(span=> && __named.can_be_sent(#locate, |__value| __flume::Sent(__value).__flume_is_written_plainly()))
    });
    quote_spanned! {span=>
        &|__named| if __named.is_plain(#locate, |__type| __type.__flume_is_plain()) #can_be_sent { #(#fields)* }
    }
}
