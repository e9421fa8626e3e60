//! Aggregators and orderings, as expressions.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::Ident;

use super::{Emitter, witness};
use crate::program::{Aggregation, Aggregator, Argument, Inner, Order, OrderBy};

impl Emitter<'_> {
    pub(super) fn order(&mut self, order: &Order, id: &TokenStream, span: Span) -> TokenStream {
        let (element, compare) = (witness(order.element, span), self.comparison(order, id, span));
        let compare = quote_spanned!(span=> __flume::comparing(#element, #compare));
        let OrderBy::Key { key, shape, handling: Some(handling) } = &order.by else {
            return compare;
        };
        let (handling, shape, key) =
            (witness(*handling, span), witness(*shape, span), self.paste(key));
        let kept = quote_spanned!(span=> |__a| __flume::kept_key(#handling, #shape, __flume::call(#id, __a, #key)));
        quote_spanned!(span=> __flume::key_ranking(#handling, #element, #kept, #compare))
    }

    pub(super) fn comparison(
        &mut self,
        order: &Order,
        id: &TokenStream,
        span: Span,
    ) -> TokenStream {
        match &order.by {
            OrderBy::Comparison(code) => self.paste(code),
            OrderBy::Element { shape } => {
                let shape = witness(*shape, span);
                quote_spanned!(span=> |__a, __b| __flume::rank(#shape, __a, __b))
            }
            // Pasted for each side, so that a key may borrow from its element.
            OrderBy::Key { key, shape, .. } => {
                let (shape, key) = (witness(*shape, span), self.paste(key));
                quote_spanned!(span=> |__a, __b| __flume::rank(#shape, &__flume::call(#id, __a, #key), &__flume::call(#id, __b, #key)))
            }
        }
    }

    pub(super) fn aggregation(
        &mut self,
        aggregation: &Aggregation,
        id: &TokenStream,
        span: Span,
    ) -> TokenStream {
        let (value, aggregator) =
            (witness(aggregation.value, span), self.aggregator(&aggregation.aggregator, id, span));
        quote_spanned!(span=> __flume::aggregator(#value, #aggregator))
    }

    fn aggregator(&mut self, aggregator: &Aggregator, id: &TokenStream, span: Span) -> TokenStream {
        let (constructor, arguments) = match aggregator {
            Aggregator::Given(code) => return self.paste(code),
            Aggregator::ByShape(inner, value, shape) => {
                let (value, shape) = (witness(*value, span), witness(*shape, span));
                let inner = self.aggregator(inner, id, span);
                return quote_spanned!(span=> __flume::Probe((#inner, #value, #shape)).__flume_by_shape());
            }
            Aggregator::Tuple(fields) => {
                let fields: Vec<TokenStream> =
                    fields.iter().map(|field| self.inner(field, id)).collect();
                return quote_spanned!(span=> (#(#fields,)*));
            }
            Aggregator::Constructed(path, arguments) => (quote_spanned!(span=> #path), arguments),
            Aggregator::Fold(path, arguments) => {
                // The call uses the user's import, and fails if their `fold` is not the runtime's.
                let check = super::dead(
                    &quote_spanned!(span=> let _: __flume::Fold<_, _, _> = #path((), |(), ()| (), |(), ()| ());),
                    span,
                );
                (quote_spanned!(span=> ({ #check __flume::folding })), arguments)
            }
            Aggregator::Builtin(name, arguments) => {
                let name = Ident::new(name, span);
                (quote_spanned!(span=> __flume::#name), arguments)
            }
        };
        let arguments: Vec<TokenStream> =
            arguments.iter().map(|argument| self.argument(argument, id, span)).collect();
        if arguments.is_empty() {
            constructor
        } else {
            quote_spanned!(span=> #constructor(#(#arguments),*))
        }
    }

    fn inner(&mut self, inner: &Inner, id: &TokenStream) -> TokenStream {
        let (value, aggregator) =
            (witness(inner.value, inner.span), self.aggregator(&inner.aggregator, id, inner.span));
        quote_spanned!(inner.span=> __flume::aggregator(#value, #aggregator))
    }

    fn argument(&mut self, argument: &Argument, id: &TokenStream, span: Span) -> TokenStream {
        match argument {
            Argument::Order(order) => self.order(order, id, span),
            Argument::Aggregator(inner) => self.inner(inner, id),
            Argument::Plain(code) => self.paste(code),
            Argument::Witness(ty) => quote::ToTokens::into_token_stream(witness(*ty, span)),
            Argument::Cloned(code) | Argument::Cloner(code) => {
                let (reference, lazily) = (
                    self.paste(code),
                    matches!(argument, Argument::Cloner(_)).then(|| quote_spanned!(span=> ||)),
                );
                quote_spanned!(span=> #lazily __flume::Clone::clone(#reference))
            }
            Argument::Function(helper, ty, code) => {
                // Through a call, its result would be stored in parts and then copied, which stalls.
                let inline = (*helper == "combining" && matches!(code.expr, syn::Expr::Closure(_)))
                    .then(|| quote_spanned!(span=> #[inline(always)]));
                let (helper, ty, function) =
                    (Ident::new(helper, span), witness(*ty, span), self.paste(code));
                quote_spanned!(span=> __flume::#helper(#ty, #inline #function))
            }
        }
    }

    /// The accumulator's codec, if it serializes.
    pub(super) fn codec(aggregation: &Aggregation, span: Span) -> TokenStream {
        let accumulator = witness(aggregation.accumulator, span);
        let compared = super::comparisons::of_type(aggregation.accumulator, span);
        quote_spanned!(span=> { #compared __flume::Probe(#accumulator).__flume_codec() })
    }
}
