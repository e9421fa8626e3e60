//! Hands a source or a shuffle what `prune_fields` found.

use flume_plan::graph::Port;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::ext::IdentExt;

use super::stage::StageEmitter;
use super::{number, tie, witness};
use crate::filters::operand_of;
use crate::program::{Element, FirstFilter, NamedFields, OpId, Program, Work};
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
        Some(LateReading {
            option: quote_spanned!(span=> .building_late(__flume::late_fields(__w, #id, #arguments))),
            per_block: quote_spanned!(span=> let __is_filtered = __reader.builds_late(__w);),
            before_next: quote_spanned! {span=>
                if __is_filtered {
                    {
                        let __flume::Some(__record) = __reader.next_for_filter(__w) else { break };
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
    let confirmations = program.pruned.slice_methods.iter().map(|method| {
        quote_spanned! {generated(method.span())=>
            {
                use __flume::RenameYourMethodOrSkipPruneFields as _;
                let _: __flume::Witness<::std::vec::Vec<()>> = <::std::vec::Vec<_>>::#method;
            }
        }
    });
    let prover = quote_spanned!(span=> __flume::Declared::of(#record).__flume_prover());
    let prover = confirmations.fold(prover, |rest, first| quote_spanned!(span=> { #first #rest }));
    quote_spanned! {span=>
        #prover,
        #[allow(unused, deprecated, clippy::all, clippy::pedantic, clippy::nursery)]
        #naming
    }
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
