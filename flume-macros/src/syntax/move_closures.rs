//! Keeps a `move` closure inside an operator's closure from taking the job's variables.
//!
//! In `flat_map(|(k, vs)| vs.map(move |v| v + lookup[&k]))`, the `move` is there for `k`. It would
//! take `lookup` too, which all threads share, so it is given a reference in its place.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident};

use super::names::{self, Hook, Mention, Scope, Usage, Walker};
use super::{expression, generated};

/// `is_shared` says whether a mention is of a variable that the closure can do with a borrow of.
pub fn borrow_variables(function: &mut Expr, is_shared: &mut dyn FnMut(&Mention) -> bool) {
    Walker::new(Finder(is_shared)).visit_expr_mut(function);
}

struct Finder<'a>(&'a mut dyn FnMut(&Mention) -> bool);

impl Hook for Finder<'_> {
    fn expr(&mut self, expr: &mut Expr, scope: &Scope) -> bool {
        // A closure for a thread, or one that is boxed, may have to be `'static`.
        let Expr::MethodCall(call) = expr else { return false };
        if call.method.to_string().starts_with("spawn") {
            return false;
        }
        for argument in &mut call.args {
            if !matches!(argument, Expr::Closure(closure) if closure.capture.is_some()) {
                continue;
            }
            let mut mentions = names::mentions(argument);
            mentions.retain(|mention| !scope.binds(&mention.name));
            let mut shared: Vec<Ident> = Vec::new();
            // A variable that is only used by value is `Copy`, or cannot be borrowed either.
            for Mention { name, .. } in
                mentions.iter().filter(|m| !matches!(m.usage, Usage::ByValue | Usage::Unknown))
            {
                if !shared.contains(name)
                    && mentions.iter().filter(|other| other.name == *name).all(&mut self.0)
                {
                    shared.push(name.clone());
                }
            }
            if !shared.is_empty() {
                Walker::new(Derefs(&shared)).visit_expr_mut(argument);
                *argument = expression(
                    quote_spanned!(generated(argument.span())=> { #(let #shared = &#shared;)* #argument }),
                );
            }
        }
        false
    }
}

struct Derefs<'a>(&'a [Ident]);

impl Hook for Derefs<'_> {
    fn name(&mut self, name: &Ident, _: Usage, _: &Scope) -> Option<TokenStream> {
        self.0.contains(name).then(|| quote_spanned!(generated(name.span())=> (*#name)))
    }
}
