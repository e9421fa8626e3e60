//! Tokens to items, and what can be learned from syntax alone.

pub mod closure_types;
pub mod control;
pub mod errors;
pub mod fallible;
pub mod imports;
pub mod input;
pub mod jumps;
mod limits;
pub mod names;
pub mod operators;
pub mod result;
pub mod signature;

use proc_macro2::Span;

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
pub fn expression(tokens: proc_macro2::TokenStream) -> syn::Expr {
    syn::parse2(tokens.clone()).unwrap_or(syn::Expr::Verbatim(tokens))
}
