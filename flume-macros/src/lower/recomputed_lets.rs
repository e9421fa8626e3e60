//! Finds the variables that a transform's parts make again wherever they use them.
//!
//! A frame keeps only `'static` values, and a closure or a view borrows. Both cost next to nothing
//! and always come out the same, so the frame keeps what they borrow from instead. A view is known by its
//! method's name, so rustc is asked whether the result is a borrow, and any other value is kept.

use quote::{ToTokens, format_ident, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Pat};

use super::Lowering;
use super::variables::may_be_owned;
use crate::syntax::{expression, generated, patterns, words};

impl Lowering<'_> {
    /// Adds a `let` of plain Rust.
    pub(super) fn plain_local(&mut self, mut local: syn::Local, value: &Expr) {
        let bound = patterns::of_let(&local);
        let is_view =
            self.graph.variables.is_view(value) && bound.iter().all(|(_, mutable)| !mutable);
        let is_name = matches!(&local.pat, Pat::Ident(name) if name.by_ref.is_none());
        let is_closure =
            self.graph.variables.is_transform && is_name && matches!(value, Expr::Closure(_));
        if !self.graph.arms.open.is_empty() || !(is_view || is_closure) {
            self.plain_statement(syn::Stmt::Local(local));
            return;
        }
        local.attrs.push(syn::parse_quote!(#[allow(unused_variables)]));
        let span = generated(value.span());
        let names: Vec<_> = bound.into_iter().map(|(name, _)| name).collect();
        let evaluations = names.iter().map(|name| match is_name {
            true => value.clone(),
            false => expression(quote_spanned!(span=> { #local #name })),
        });
        let mut recomputed: Vec<_> = evaluations.map(|expr| self.graph.code(expr)).collect();
        let binds_by_value = words(local.pat.to_token_stream()).iter().all(|word| word != "ref");
        if is_view && binds_by_value && may_be_owned(value) {
            let first = self.graph.variables.declared.len();
            let kept =
                (first..first + names.len()).map(|n| format_ident!("__kept{n}", span = span));
            let kept: Vec<_> = kept.collect();
            self.plain_statement(syn::parse_quote_spanned! {span=>
                #[allow(unused_variables, clippy::all, clippy::pedantic)]
                let (#(#kept, #names,)*) = {
                    #local
                    (#(__flume::Viewed(__flume::Made(&#names)).__flume_keep(), #names,)*)
                };
            });
            for (code, kept) in recomputed.iter_mut().zip(&kept) {
                let again = &code.expr;
                code.expr = expression(quote_spanned! {span=>
                    (match __flume::KeptView::value(&#kept) {
                        __flume::Some(__value) => __value,
                        __flume::None => #again,
                    })
                });
                code.captures.extend(self.graph.code(expression(kept.to_token_stream())).captures);
            }
        } else {
            self.plain_statement(syn::Stmt::Local(local));
        }
        for (name, code) in names.iter().zip(recomputed) {
            if let Some(variable) = self.graph.variables.resolve(name) {
                self.graph.variables.declared[variable].recomputed = Some(code);
                self.graph.variables.histories[variable].is_view = is_view;
            }
        }
    }

    /// Gives a `let` to an argument that looks like a view but may be a new value each time.
    pub(super) fn named_if_owned(&mut self, argument: Expr) -> Expr {
        if !(self.graph.arms.open.is_empty()
            && self.graph.variables.is_view(&argument)
            && may_be_owned(&argument))
        {
            return argument;
        }
        let span = generated(argument.span());
        let name = format_ident!("__view{}", self.graph.variables.declared.len(), span = span);
        if let syn::Stmt::Local(local) = syn::parse_quote_spanned!(span=> let #name = #argument;) {
            self.plain_local(local, &argument);
        }
        expression(name.into_token_stream())
    }
}
