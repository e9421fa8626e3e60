//! Finds the variables that a transform's parts make again wherever they use them.
//!
//! A frame keeps only `'static` values, and a closure or a view borrows. Both cost next to nothing
//! and always come out the same, so the frame keeps what they borrow from instead. A view is known by its
//! method's name, so rustc is asked whether the result is a borrow, and any other value is kept.

use quote::{ToTokens, format_ident, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Pat, UnOp};

use super::Lowering;
use crate::syntax::usage::listed;
use crate::syntax::{bare, callee, expression, generated, patterns, words};

/// Methods that return a borrow of `self` on standard types.
const LENDERS: &str = "as_ref as_deref as_str as_bytes as_slice as_path as_os_str to_str trim \
    trim_start trim_end trim_matches trim_start_matches trim_end_matches trim_ascii strip_prefix \
    strip_suffix split_once rsplit_once split_at parent file_name file_stem extension";
/// Methods that take a view out of an `Option`.
const UNWRAPPERS: &str = "unwrap expect unwrap_or unwrap_or_default";

impl Lowering<'_> {
    /// Adds a `let` of plain Rust.
    pub(super) fn plain_local(&mut self, mut local: syn::Local, value: &Expr) {
        let bound = patterns::of_let(&local);
        let is_view = self.is_view(value) && bound.iter().all(|(_, mutable)| !mutable);
        let is_name = matches!(&local.pat, Pat::Ident(name) if name.by_ref.is_none());
        let is_closure = self.is_transform && is_name && matches!(value, Expr::Closure(_));
        if !self.arms.open.is_empty() || !(is_view || is_closure) {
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
        let mut recomputed: Vec<_> = evaluations.map(|expr| self.code(expr)).collect();
        let binds_by_value = words(local.pat.to_token_stream()).iter().all(|word| word != "ref");
        if is_view && binds_by_value && may_be_owned(value) {
            let first = self.program.variables.len();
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
                code.captures.extend(self.code(expression(kept.to_token_stream())).captures);
            }
        } else {
            self.plain_statement(syn::Stmt::Local(local));
        }
        for (name, code) in names.iter().zip(recomputed) {
            if let Some(variable) = self.resolve(name) {
                self.program.variables[variable].recomputed = Some(code);
                self.histories[variable].is_view = is_view;
            }
        }
    }

    /// Gives a `let` to an argument that looks like a view but may be a new value each time.
    pub(super) fn named_if_owned(&mut self, argument: Expr) -> Expr {
        if !(self.arms.open.is_empty() && self.is_view(&argument) && may_be_owned(&argument)) {
            return argument;
        }
        let span = generated(argument.span());
        let name = format_ident!("__view{}", self.program.variables.len(), span = span);
        if let syn::Stmt::Local(local) = syn::parse_quote_spanned!(span=> let #name = #argument;) {
            self.plain_local(local, &argument);
        }
        expression(name.into_token_stream())
    }

    /// Whether `expr` is in a transform, and only borrows from things that do not change.
    pub(super) fn is_view(&self, expr: &Expr) -> bool {
        self.is_transform
            && match bare(expr) {
                Expr::Path(_) => {
                    self.names.variable(expr).is_some_and(|v| self.histories[v].is_view)
                }
                Expr::Field(field) => self.is_view(&field.base),
                Expr::Reference(to) => to.mutability.is_none() && self.is_place(&to.expr),
                Expr::Call(call) => {
                    callee(call).is_some_and(|path| path.is_ident("Some"))
                        && call.args.iter().all(|argument| self.is_view(argument))
                }
                Expr::MethodCall(call) => {
                    let method = call.method.to_string();
                    let lends = listed(LENDERS, &method) && self.is_place(&call.receiver);
                    (lends || listed(UNWRAPPERS, &method) && self.is_view(&call.receiver))
                        && call.args.iter().all(|argument| self.is_operand(argument))
                }
                _ => false,
            }
    }

    /// Whether `expr` is a closure, or a reference to one, that has a new type wherever it is pasted.
    pub(super) fn is_pasted_closure(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Closure(_) => true,
            Expr::Reference(reference) => self.is_pasted_closure(&reference.expr),
            other => (self
                .names
                .variable(other)
                .and_then(|v| self.program.variables[v].recomputed.as_ref()))
            .is_some_and(|code| matches!(code.expr, Expr::Closure(_))),
        }
    }

    fn is_place(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Path(_) => {
                self.names.variable(expr).is_some_and(|v| !self.program.variables[v].mutable)
            }
            Expr::Field(field) => self.is_place(&field.base),
            Expr::Index(index) => self.is_place(&index.expr) && self.is_operand(&index.index),
            Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)) && self.is_place(&unary.expr),
            other => self.is_view(other),
        }
    }

    fn is_operand(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Lit(_) => true,
            Expr::Path(_) if self.names.variable(expr).is_none() => true,
            Expr::Reference(to) => to.mutability.is_none() && self.is_operand(&to.expr),
            Expr::Array(array) => array.elems.iter().all(|element| self.is_operand(element)),
            Expr::Tuple(tuple) => tuple.elems.iter().all(|element| self.is_operand(element)),
            Expr::Range(range) => range.start.iter().chain(&range.end).all(|e| self.is_operand(e)),
            other => self.is_place(other),
        }
    }
}

/// Whether `view` ends in a method that lends on standard types, and may give anything on others.
/// The type that `as_ref` gives may be known only where the result is used.
fn may_be_owned(view: &Expr) -> bool {
    let Expr::MethodCall(call) = bare(view) else { return false };
    match listed(UNWRAPPERS, &call.method.to_string()) {
        true => may_be_owned(&call.receiver),
        false => call.method != "as_ref",
    }
}
