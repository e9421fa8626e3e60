//! Hands a source what `push_filters` found.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;

use super::{Emitter, witness};
use crate::filters::{SourceFilter, Wanted};
use crate::lower::program::VarId;
use flume_plan::graph::NodeId;

impl Emitter<'_> {
    /// A call on the builder of the source that `variable` will hold.
    pub(super) fn listing_filter(&mut self, variable: VarId, span: Span) -> Option<TokenStream> {
        let arguments = self.filter_arguments(self.program.pushed.listings.get(&variable)?, span);
        Some(quote_spanned!(span=> .keep_only(__flume::listing_filter(__run, #arguments))))
    }

    /// A call on the reader of the stage whose root is `node`.
    pub(super) fn row_filter(
        &mut self,
        node: NodeId,
        id: &TokenStream,
        span: Span,
    ) -> Option<TokenStream> {
        let filter = self.program.pushed.readers.get(&(self.region, node))?;
        let arguments = self.filter_arguments(filter, span);
        Some(quote_spanned!(span=> .keep_only(__flume::row_filter(__w, #id, #arguments))))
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
