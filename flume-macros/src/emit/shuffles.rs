//! Expressions for the shuffles whose records may borrow from the block that they are read from.
//!
//! Such a record's type has new lifetimes wherever it is decoded, so each use gets a witness of its
//! own, and never the collection's.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;

use super::{Emitter, local_witness, witness};
use crate::program::{Crossing, Order, OrderBy};
use crate::syntax::projections::is_projection;

/// The wire of the owned type, with lifetimes of its own.
pub(super) fn lent_wire(crossing: Crossing, span: Span) -> TokenStream {
    let (local, shape) = (local_witness(crossing.owned, span), witness(crossing.owned_shape, span));
    quote_spanned!(span=> { #local __flume::lent_wire(#shape, __local) })
}

/// A closure that decodes a record by `wire`, so that a type that cannot be read fails early.
pub(super) fn read_back(wire: &TokenStream, span: Span) -> TokenStream {
    quote_spanned!(span=> |__bytes| __flume::read_back(__bytes, #wire))
}

impl Emitter<'_> {
    /// A closure that serves a sort's requests about encoded rows.
    pub(super) fn row_order(
        &mut self,
        order: &Order,
        crossing: Crossing,
        id: &TokenStream,
        span: Span,
    ) -> TokenStream {
        let (local, shape) =
            (local_witness(crossing.owned, span), witness(crossing.owned_shape, span));
        let (compare, key) = (self.comparison(order, id, span), self.sort_key(order, id, span));
        let keys_may_vary =
            matches!(&order.by, OrderBy::Key { key, .. } if !is_projection(&key.expr));
        quote_spanned! {span=>
            __flume::row_order(|__request| {
                #local
                __request.serve(__flume::lent_wire(#shape, __local), __flume::comparing(__local, #compare), #key, #keys_may_vary)
            })
        }
    }

    /// A closure that writes a row's sort key.
    pub(super) fn sort_key(&mut self, order: &Order, id: &TokenStream, span: Span) -> TokenStream {
        let (shape, value) = match &order.by {
            OrderBy::Comparison(_) => return quote_spanned!(span=> |_, __key| __key.stop()),
            OrderBy::Element { shape } => (shape, quote_spanned!(span=> __row)),
            OrderBy::Key { key, shape, .. } => {
                let key = self.paste(key);
                (shape, quote_spanned!(span=> &__flume::call(#id, __row, #key)))
            }
        };
        let shape = witness(*shape, span);
        quote_spanned!(span=> |__row, __key| __flume::put_sort_key(#shape, #value, __key))
    }
}
