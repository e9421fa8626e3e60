//! Conditions whose later parts Rust may never evaluate. A value is computed ahead of the statement
//! that uses it, so one behind `&&` or `||` has to become a branch.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{BinOp, Expr, Ident};

use super::Recognizer;
use crate::syntax::control::conjuncts;
use crate::syntax::names::{Hook, Scope, Usage, Walker};
use crate::syntax::operators::{Kind, Value};
use crate::syntax::{bare, expression, generated, name_of, operators};

/// Looks for any use of a collection but `len`, `min` or `max` of a named one. Those run none of
/// the user's code, so they may as well share a pass with what comes before them.
struct Effects<'a>(Recognizer<'a>, bool);

impl Hook for Effects<'_> {
    fn expr(&mut self, expr: &mut Expr, scope: &Scope) -> bool {
        self.1 |= scope.closures == 0 && self.0.is_own_call(expr, scope);
        matches!(expr, Expr::MethodCall(call) if name_of(&call.receiver).is_some()
            && call.args.is_empty()
            && matches!(operators::kind_of(call), Some(Kind::Value(Value::Len | Value::Min | Value::Max))))
    }

    fn name(&mut self, name: &Ident, _: Usage, scope: &Scope) -> Option<TokenStream> {
        self.1 |= scope.closures == 0 && self.0.variables.names.deferred(name).is_some();
        None
    }
}

impl Recognizer<'_> {
    /// Whether evaluating `expr` ahead of its time could fail the job or have an effect.
    pub fn must_wait(&self, expr: &Expr, scope: &Scope) -> bool {
        let mut walker = Walker::within(Effects(*self, false), scope.clone());
        walker.visit_expr_mut(&mut expr.clone());
        walker.hook.1
    }

    /// `a && b` or `a || b` as an `if`, where `b` has to wait for `a`.
    pub fn short_circuit(&self, expr: &Expr, scope: &Scope) -> Option<Expr> {
        let Expr::Binary(syn::ExprBinary { left, op, right, .. }) = expr else { return None };
        let (span, first, second) = (generated(op.span()), bare(left), bare(right));
        let branch = match op {
            BinOp::And(_) => quote_spanned!(span=> if (#first) { #second } else { false }),
            BinOp::Or(_) => quote_spanned!(span=> if (#first) { true } else { #second }),
            _ => return None,
        };
        (!is_let_chain(expr) && self.must_wait(right, scope)).then(|| expression(branch))
    }

    /// Cuts `if let .. && test` into nested `if`s, before a test that has to wait.
    pub fn nested_tests(&self, branch: &syn::ExprIf) -> Option<Expr> {
        let tests = Some(&*branch.cond).filter(|cond| is_let_chain(cond)).map(conjuncts)?;
        let cut = (1..tests.len()).find(|&at| self.must_wait(tests[at], &Scope::default()))?;
        let ((outer, inner), then) = (tests.split_at(cut), &branch.then_branch);
        let otherwise =
            branch.else_branch.as_ref().map(|(keyword, body)| quote::quote!(#keyword #body));
        let keyword = branch.if_token;
        Some(expression(quote_spanned! {generated(keyword.span)=>
            #keyword #(#outer)&&* { #keyword #(#inner)&&* #then #otherwise } #otherwise
        }))
    }
}

fn is_let_chain(condition: &Expr) -> bool {
    conjuncts(condition).iter().any(|test| matches!(test, Expr::Let(_)))
}
