//! Tells the codec which types have `==` or `Debug`, by which it finds what serde loses.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::{Expr, Pat};

use super::{spark_definitions, witness};
use crate::program::{Call, Crossing, Passed, Program, Ty, VarId};

/// Statements for the type that `probe` stands for.
fn offers(probe: &TokenStream, span: Span) -> TokenStream {
    quote_spanned!(span=> { let __probe = #probe; __probe.__flume_offer_copy(); __probe.__flume_offer_equality(); __probe.__flume_offer_debug(); })
}

/// For a type that goes through serde as a whole.
pub(super) fn of_type(ty: Ty, span: Span) -> TokenStream {
    let ty = witness(ty, span);
    offers(&quote_spanned!(span=> __flume::Probe(#ty)), span)
}

/// For the opaque parts of the owned type.
pub(super) fn of_crossing(crossing: Crossing, span: Span) -> TokenStream {
    let (ty, shape) = (witness(crossing.owned, span), witness(crossing.owned_shape, span));
    let probe = quote_spanned!(span=> __flume::Probe((#ty, #shape)));
    quote_spanned!(span=> #probe.__flume_offer_equality(); #probe.__flume_offer_debug();)
}

/// For the elements, or the keys and values, of the collections that a transform is given. A generic
/// one cannot see what they have.
pub(super) fn of_arguments(call: &Call, span: Span) -> TokenStream {
    let offer = |argument: &Passed| {
        let Passed::Collection(ty) = argument else { return None };
        let ty = witness(*ty, span);
        let key = offers(&quote_spanned!(span=> __flume::Probe(#ty).__flume_key()), span);
        let value = offers(&quote_spanned!(span=> __flume::Probe(#ty).__flume_value()), span);
        Some(quote_spanned!(span=> #key #value))
    };
    call.arguments.iter().filter_map(offer).collect()
}

/// For the variable that `reference` points to.
pub(super) fn of_variable(
    program: &Program,
    variable: VarId,
    reference: &TokenStream,
    span: Span,
) -> Option<TokenStream> {
    let probe = quote_spanned!(span=> __flume::Probe(__flume::Witness::of(#reference)).__flume_held().__flume_held());
    (!may_be_inferred_later(program, variable)).then(|| offers(&probe, span))
}

/// As after `let mut best = None`. Rustc takes a type that it has yet to infer to have any trait that
/// is asked for, and then demands it.
fn may_be_inferred_later(program: &Program, variable: VarId) -> bool {
    const EMPTY: [&str; 8] =
        ["Vec", "VecDeque", "BinaryHeap", "HashMap", "HashSet", "BTreeMap", "BTreeSet", "Default"];
    let Some((local, _)) = spark_definitions::declaration(program, variable) else { return false };
    let is_empty = |expr: &Expr| match expr {
        Expr::Path(path) => path.path.is_ident("None"),
        Expr::Macro(call) => call.mac.tokens.is_empty(),
        Expr::Call(call) => crate::syntax::callee(call).is_some_and(|path| {
            let owner = path.segments.iter().rev().nth(1);
            owner.is_some_and(|it| {
                it.arguments.is_none() && EMPTY.iter().any(|name| it.ident == name)
            })
        }),
        _ => false,
    };
    !matches!(local.pat, Pat::Type(_)) && local.init.is_none_or(|init| is_empty(&init.expr))
}
