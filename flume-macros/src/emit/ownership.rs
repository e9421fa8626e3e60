//! Expressions for the groups whose values may borrow.
//!
//! Such values have new lifetimes in each group, so what takes them is made anew for each, from
//! witnesses of its own.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;

use super::{Emitter, local_witness, witness};
use crate::program::{Aggregation, Crossing, Ty};

/// How many of a value's opaque parts may be found to borrow.
const PARTS_SEARCHED: usize = 6;

/// Hides the witnesses of `types` behind ones whose lifetimes are their own.
pub(super) fn with_own_lifetimes(types: &[Ty], result: &TokenStream, span: Span) -> TokenStream {
    let names = types.iter().map(|&ty| witness(ty, span));
    let locals = types.iter().map(|&ty| local_witness(ty, span));
    quote_spanned!(span=> { #(let #names = { #locals __local };)* let __result = #result; __result })
}

/// The ownership of `value`, in code that never runs.
pub(super) fn search(value: Crossing, named: &[Ty], span: Span) -> TokenStream {
    let [ty, shape] = [value.owned, value.owned_shape].map(|ty| witness(ty, span));
    let looks: TokenStream =
        std::iter::repeat_n(quote_spanned!(span=> .__flume_look()), PARTS_SEARCHED).collect();
    let named = named.iter().map(|&ty| witness(ty, span));
    quote_spanned!(span=> __flume::search(#ty, #shape) #(.for_type(#named) #looks)* .ownership())
}

impl Emitter<'_> {
    /// The aggregator that a lifted combiner runs.
    pub(super) fn lifted_aggregator(
        &mut self,
        aggregation: &Aggregation,
        id: &TokenStream,
        span: Span,
    ) -> TokenStream {
        let own = self.aggregation(aggregation, id, span);
        let Some((ownership, types)) = witnesses(aggregation, span) else { return own };
        let fold = quote_spanned!(span=> __flume::fold_carried(#types, __request, || #own));
        let fold = with_own_lifetimes(&aggregation.types(), &fold, span);
        quote_spanned!(span=> __flume::combining_as(#ownership, __w, #id, #own, |__request| #fold))
    }

    /// Statements that turn the `__record` that a lifted combiner gave into the user's.
    pub(super) fn finish_lifted(
        &mut self,
        aggregation: &Aggregation,
        id: &TokenStream,
        span: Span,
    ) -> Option<TokenStream> {
        let (_, types) = witnesses(aggregation, span)?;
        let own = self.aggregation(aggregation, id, span);
        let finish = quote_spanned!(span=> __flume::finish_carried(#types, __w, #id, || #own, __output, &mut __held));
        let finish = with_own_lifetimes(&aggregation.types(), &finish, span);
        Some(quote_spanned! {span=>
            let ((__key, __output), mut __held) = (__record, __flume::None);
            let __record = match #finish { __flume::Some(__output) => (__key, __output), __flume::None => break };
        })
    }
}

/// The witness of a lifted combiner's values, and the wire of its accumulators.
pub(super) fn lifted_types(aggregation: &Aggregation, span: Span) -> TokenStream {
    let (value, accumulator) = carried(aggregation, span);
    quote_spanned!(span=> #value, __flume::wire(#accumulator))
}

/// `value`, if a lifted combiner's accumulators can be shuffled. Otherwise its type stays unknown.
pub(super) fn if_accumulator_crosses(
    aggregation: &Aggregation,
    value: &TokenStream,
    span: Span,
) -> TokenStream {
    let (_, accumulator) = carried(aggregation, span);
    quote_spanned!(span=> __flume::crosses(#accumulator, #value))
}

/// The witness of what a lifted combiner takes, and those of its accumulator's shape and type.
fn carried(aggregation: &Aggregation, span: Span) -> (TokenStream, TokenStream) {
    let [value, accumulator] =
        [aggregation.value, aggregation.accumulator].map(|ty| witness(ty, span));
    let shape = aggregation.accumulator_shape.map(|shape| witness(shape, span));
    match witnesses(aggregation, span) {
        None => (quote_spanned!(span=> #value), quote_spanned!(span=> #shape, #accumulator)),
        Some((ownership, _)) => (
            quote_spanned!(span=> __flume::carried(#ownership, #value)),
            quote_spanned!(span=> __flume::carried_shape(#ownership, #shape), __flume::carried(#ownership, #accumulator)),
        ),
    }
}

/// The witness of the ownership, and a tuple of it with those of the values and the accumulator.
fn witnesses(aggregation: &Aggregation, span: Span) -> Option<(syn::Ident, TokenStream)> {
    let ((ownership, value_shape), shape) =
        (aggregation.ownership?, aggregation.accumulator_shape?);
    let [ownership, value, value_shape, accumulator, shape] =
        [ownership, aggregation.value, value_shape, aggregation.accumulator, shape]
            .map(|ty| witness(ty, span));
    let all = quote_spanned!(span=> (#ownership, (#value, #value_shape), (#accumulator, #shape)));
    Some((ownership, all))
}
