//! Finds a `flat_map` closure that gives pieces of its element's text, as `|line| line.split(' ')` does.
//!
//! If the element owns that text, the closure cannot take it by value, since the pieces would outlive it.
//! Only rustc knows whether it does, so this writes a closure that asks.

use proc_macro2::Span;
use quote::quote_spanned;
use syn::{Expr, ExprMethodCall, Ident, Pat, Stmt};

use super::usage::listed;
use super::{bare, chain, expression, name_of, names};

const SPLITS: &str = "split rsplit splitn rsplitn split_whitespace split_ascii_whitespace \
    split_terminator split_inclusive lines chars char_indices bytes matches match_indices";
const VIEWS: &str =
    "as_str trim trim_start trim_end trim_matches trim_start_matches trim_end_matches";
const COPIES: &str = "to_lowercase to_uppercase to_ascii_lowercase to_ascii_uppercase";
/// Methods that keep the iterator that they are called on.
const ADAPTERS: &str = "map filter filter_map flat_map flatten enumerate zip chain skip take \
    skip_while take_while map_while step_by rev inspect";

/// A closure over the same element that gives the runtime's `Lent` or `Moved`.
pub fn probe(function: &Expr) -> Option<Expr> {
    let Expr::Closure(closure) = bare(function) else { return None };
    let Pat::Ident(syn::PatIdent { ident, by_ref: None, mutability: None, subpat: None, .. }) =
        closure.inputs.first()?
    else {
        return None;
    };
    let (mut place, before) = split_of(closure)?;
    let mut fields = Vec::new();
    while let Expr::Field(field) = place {
        fields.insert(0, &field.member);
        place = bare(&field.base);
    }
    // The element may be a reference to what owns the text, and a use of it as a whole must keep that type.
    let mentions = names::mentions(&closure.body);
    let is_used_whole = mentions.iter().any(|it| it.name == *ident && it.fields.is_empty());
    let fits = name_of(place) == Some(ident)
        && before.iter().all(|call| is_among(VIEWS, call))
        && (fields.is_empty() || !is_used_whole);
    fits.then(|| {
        expression(quote_spanned! {Span::mixed_site()=>
            |__element| __flume::SplitPlace(&(*__element) #(.#fields)*).__flume_passing()
        })
    })
}

/// The `to_lowercase` of `|line| line.to_lowercase().split(' ')`, whose result ends with the closure.
pub fn temporary(function: &Expr) -> Option<&Ident> {
    let Expr::Closure(closure) = bare(function) else { return None };
    let made = split_of(closure)?.1.into_iter().rfind(|call| !is_among(VIEWS, call))?;
    is_among(COPIES, made).then_some(&made.method)
}

/// If the closure gives the iterator of a split: where its chain starts, and the calls before the split.
fn split_of(closure: &syn::ExprClosure) -> Option<(&Expr, Vec<&ExprMethodCall>)> {
    let result = match bare(&closure.body) {
        Expr::Block(block) if let [Stmt::Expr(tail, None)] = &block.block.stmts[..] => tail,
        other => other,
    };
    let (start, mut calls) = chain(result);
    calls.truncate(calls.iter().rposition(|call| !is_among(ADAPTERS, call))? + 1);
    is_among(SPLITS, calls.pop()?).then_some((start, calls))
}

fn is_among(methods: &str, call: &ExprMethodCall) -> bool {
    listed(methods, &call.method.to_string())
}
