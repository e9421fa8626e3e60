//! Tokens to items, and what can be learned from syntax alone.

pub mod advice;
pub mod assignments;
pub mod borrowed_keys;
pub mod closure_types;
pub mod control;
pub mod errors;
pub mod fallible;
pub mod format_strings;
pub mod imports;
pub mod input;
pub mod jumps;
pub mod limits;
pub mod methods;
pub mod move_closures;
pub mod names;
pub mod operators;
pub mod options;
pub mod patterns;
pub mod projections;
pub mod record_types;
pub mod result;
pub mod signature;
pub mod split_text;
pub mod usage;

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;

/// A span that errors show at `user`, and whose names cannot meet the user's.
pub fn generated(user: Span) -> Span {
    Span::mixed_site().located_at(user)
}

/// Looks through parentheses, and the invisible ones around a `macro_rules!` argument.
pub fn bare(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        expr = match expr {
            syn::Expr::Paren(inner) => &inner.expr,
            syn::Expr::Group(inner) => &inner.expr,
            _ => return expr,
        };
    }
}

/// The name, if `expr` is nothing but one.
pub fn name_of(expr: &syn::Expr) -> Option<&syn::Ident> {
    match bare(expr) {
        syn::Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// The path that `call` calls.
pub fn callee(call: &syn::ExprCall) -> Option<&syn::Path> {
    match bare(&call.func) {
        syn::Expr::Path(path) if path.qself.is_none() => Some(&path.path),
        _ => None,
    }
}

/// A path as text, less its generic arguments.
pub fn path_text(path: &syn::Path) -> String {
    let segments: Vec<String> = path.segments.iter().map(|s| s.ident.to_string()).collect();
    segments.join("::")
}

/// Parses tokens that the macro made itself.
pub fn expression(tokens: TokenStream) -> syn::Expr {
    syn::parse2(tokens.clone()).unwrap_or(syn::Expr::Verbatim(tokens))
}

/// The start of a chain of method calls, and the calls in order.
pub fn chain(expr: &syn::Expr) -> (&syn::Expr, Vec<&syn::ExprMethodCall>) {
    let (mut start, mut calls) = (bare(expr), Vec::new());
    while let syn::Expr::MethodCall(call) = start {
        calls.push(call);
        start = bare(&call.receiver);
    }
    calls.reverse();
    (start, calls)
}

/// Whether two names are the same, as `r#a` and `a` are.
pub fn same_name(a: &syn::Ident, b: &syn::Ident) -> bool {
    a.unraw() == b.unraw()
}

/// Every name in `tokens`, however deep.
pub fn words(tokens: TokenStream) -> Vec<syn::Ident> {
    let (mut pending, mut words) = (vec![tokens], Vec::new());
    while let Some(tokens) = pending.pop() {
        for token in tokens {
            match token {
                TokenTree::Ident(word) => words.push(word),
                TokenTree::Group(group) => pending.push(group.stream()),
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
    }
    words
}

/// Replaces each placeholder in `tokens`.
pub fn fill(tokens: TokenStream, values: &[(String, TokenStream)]) -> TokenStream {
    let replace = |token: TokenTree| match &token {
        TokenTree::Ident(name) => (values.iter().find(|(placeholder, _)| name == placeholder))
            .map_or_else(|| quote!(#token), |(_, value)| value.clone()),
        TokenTree::Group(group) => {
            let mut filled = Group::new(group.delimiter(), fill(group.stream(), values));
            filled.set_span(group.span());
            quote!(#filled)
        }
        TokenTree::Punct(_) | TokenTree::Literal(_) => quote!(#token),
    };
    tokens.into_iter().map(replace).collect()
}

/// The last operator of a chain, or else all of `expr`.
pub fn pointer(expr: &syn::Expr) -> TokenStream {
    chain(expr)
        .1
        .last()
        .map_or_else(|| quote!(#expr), |call| quote::ToTokens::to_token_stream(&call.method))
}
