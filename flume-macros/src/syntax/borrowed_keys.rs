//! Finds the parts of a key that may borrow from the element itself, as in `key_by(|d| &d.id)`.
//!
//! The element moves into the pair, so such a key has to turn owned. A key that borrows from what
//! the element points to must keep its type. Only rustc can tell the two apart, so this writes a
//! closure that asks it.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit::Visit;
use syn::{Expr, Ident, Member, Pat, ReturnType, Stmt, Type};

use super::usage::listed;
use super::{bare, callee, expression, name_of, patterns};

/// Methods that give something owned, or whose type the probe might not infer.
const OWNING: &str = "clone to_owned to_string to_lowercase to_uppercase len parse into try_into collect sum product";

/// A closure over the same element that gives the runtime's `Keep` or `TurnOwned`, unless `key`
/// plainly borrows nothing.
pub fn probe(key: &Expr) -> Option<Expr> {
    let Expr::Closure(closure) = key else { return None };
    if matches!(&closure.output, ReturnType::Type(_, ty) if matches!(**ty, Type::Path(_))) {
        return None;
    }
    let pattern = match closure.inputs.first()? {
        Pat::Type(typed) => &*typed.pat,
        pattern => pattern,
    };
    let mut derefs = Derefs(false);
    derefs.visit_pat(pattern);
    let names: Vec<Ident> =
        patterns::irrefutable(pattern).into_iter().map(|(name, _)| name).collect();
    let tests = tests(&closure.body, &names);
    let (first, others) = tests.split_first().filter(|_| !derefs.0)?;
    Some(expression(
        quote_spanned!(Span::mixed_site()=> |__element @ #pattern| #first #(.or(#others))*),
    ))
}

/// Whether a pattern has a `&`, below which its names are no references.
struct Derefs(bool);

impl Visit<'_> for Derefs {
    fn visit_pat_reference(&mut self, _: &syn::PatReference) {
        self.0 = true;
    }
}

/// One test for each part of `key` that starts at one of the closure's parameters, `names`.
fn tests(key: &Expr, names: &[Ident]) -> Vec<TokenStream> {
    let span = Span::mixed_site();
    let each = |parts: &syn::punctuated::Punctuated<Expr, _>| {
        parts.iter().flat_map(|part| tests(part, names)).collect()
    };
    let test = match bare(key) {
        Expr::Block(block) if let [Stmt::Expr(tail, None)] = &block.block.stmts[..] => {
            return tests(tail, names);
        }
        Expr::Tuple(tuple) => return each(&tuple.elems),
        Expr::Call(call)
            if callee(call).is_some_and(|f| f.is_ident("Some") || f.is_ident("Reverse")) =>
        {
            return each(&call.args);
        }
        name @ Expr::Path(_) => {
            way_to(name, names).map(|way| quote_spanned!(span=> #way.borrowed()))
        }
        Expr::Reference(to) if let Some(way) = way_to(&to.expr, names) => {
            Some(quote_spanned!(span=> #way.borrowed()))
        }
        view => (receiver(view).and_then(|place| way_to(place, names)))
            .map(|way| quote_spanned!(span=> #way.__flume_view(&(#view)).__flume_mode())),
    };
    test.into_iter().collect()
}

/// The place that a chain of methods and indexing starts at.
fn receiver(view: &Expr) -> Option<&Expr> {
    let inner = match bare(view) {
        Expr::MethodCall(call) if !listed(OWNING, &call.method.to_string()) => &call.receiver,
        Expr::Index(index) => &index.expr,
        Expr::Reference(to) => return receiver(&to.expr),
        _ => return None,
    };
    if matches!(bare(inner), Expr::Path(_) | Expr::Field(_)) {
        Some(inner)
    } else {
        receiver(inner)
    }
}

/// Steps from the element to `place`, if that is a parameter or a field of one.
fn way_to(place: &Expr, names: &[Ident]) -> Option<TokenStream> {
    let span = Span::mixed_site();
    if let Expr::Field(syn::ExprField { base, member, .. }) = bare(place) {
        let (way, member): (_, &Member) = (way_to(base, names)?, member);
        return Some(quote_spanned!(span=> #way.__flume_enter(&#base.#member)));
    }
    let name = name_of(place).filter(|name| names.contains(name)).map(|name| quote!(#name))?;
    Some(quote_spanned!(span=> __flume::inside(__element).__flume_enter(#name)))
}
