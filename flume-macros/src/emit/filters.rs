//! Hands a source what `push_filters` found.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};

use super::stage::StageEmitter;
use super::{Emitter, key_wire, number, witness};
use crate::filters::{operand_of, operand_of_field};
use crate::program::{KeyedField, SourceFilter, VarId, Wanted};
use flume_plan::outline::push_new;

impl Emitter<'_> {
    /// A call on the builder of the source that `variable` will hold.
    pub(super) fn listing_filter(&mut self, variable: VarId, span: Span) -> Option<TokenStream> {
        let arguments = self.filter_arguments(self.program.pushed.listings.get(&variable)?, span);
        Some(quote_spanned!(span=> .keep_only(__flume::listing_filter(__run, #arguments))))
    }

    fn filter_arguments(&mut self, filter: &SourceFilter, span: Span) -> TokenStream {
        let record = witness(filter.record, span);
        let predicate = self.predicate(&filter.wanted, span);
        // The closures have been linted where they were written.
        quote_spanned! {span=>
            #record,
            #[allow(unused, clippy::all, clippy::pedantic, clippy::nursery)]
            |__fields| #predicate
        }
    }

    fn predicate(&mut self, wanted: &Wanted, span: Span) -> TokenStream {
        match wanted {
            Wanted::Passing { predicate, .. } => self.paste(predicate),
            Wanted::Joined { needs_all, parts } => {
                let parts = parts.iter().map(|part| self.predicate(part, span));
                quote_spanned!(span=> __flume::Predicate::joined(#needs_all, [#(#parts),*].into()))
            }
        }
    }
}

impl StageEmitter<'_, '_> {
    /// Calls on the reader of the stage's source, whose operator is `id`.
    pub(super) fn reader_filters(&mut self, id: &TokenStream, span: Span) -> TokenStream {
        let (pushed, root) =
            (&self.emitter.program.pushed, (self.emitter.region, self.stage.nodes[0]));
        let by_filters = pushed.readers.get(&root).map(|filter| {
            let arguments = self.emitter.filter_arguments(filter, span);
            quote_spanned!(span=> .keep_only(__flume::row_filter(__w, #id, #arguments)))
        });
        // A transform's part runs in its caller's stage, which numbers the peers.
        let by_keys = pushed.joins.get(&root).filter(|_| !self.is_part).map(|keyed| {
            let KeyedField { record, field, is_in_tuple, key, peer, confirmations } = keyed;
            push_new(&mut self.code.peers, *peer);
            let peer = self.code.peers.iter().position(|other| other == peer).map(number);
            let (record, key) = (witness(*record, span), key_wire(*key, span));
            let first = is_in_tuple.then(|| quote_spanned!(span=> .0));
            let field = operand_of_field(field, span);
            let part = operand_of(&quote_spanned!(span=> &(*__key) #first), span);
            let confirmations = confirmations.iter().map(|(code, result)| {
                let (code, unknown) = (self.emitter.paste(code), quote_spanned!(span=> __flume::Witness::NEW));
                let result = result.map_or(unknown, |ty| witness(ty, span).into_token_stream());
                quote_spanned! {span=>
                    .only_if(
                        #[allow(unused, clippy::all, clippy::pedantic, clippy::nursery)]
                        { let (__records, __results) = (#record, #result); #code }
                    )
                }
            });
            quote_spanned! {span=>
                .keep_matching(__flume::JoinKeys::new(__w, #record, &|__record| #field, #peer, #key, |__key| #part) #(#confirmations)*)
            }
        });
        quote_spanned!(span=> #by_filters #by_keys)
    }
}
