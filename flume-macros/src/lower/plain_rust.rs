//! Lifts values out of plain Rust.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Pat};

use super::Lowering;
use super::meaning::Meaning;
use crate::syntax::names::{Hook, Scope, Usage, Walker};
use crate::syntax::{callee, chain, expression, generated, options, path_text, patterns};

/// Replaces each value inside plain Rust by its variable.
struct Lifter<'a, 'b>(&'a mut Lowering<'b>);

impl Lifter<'_, '_> {
    /// Deals with the places that a value cannot simply be lifted from, or a collection be put in.
    fn prepare(&mut self, expr: &mut Expr, scope: &Scope) {
        if let Some(branch) = self.0.recognizer().short_circuit(expr, scope) {
            *expr = branch;
        }
        let is_own = self.0.recognizer().is_pipeline(expr, scope);
        let (target, value, message) = match expr {
            Expr::Match(branch) if !is_own => return self.0.lift_guards(branch),
            Expr::Break(syn::ExprBreak { expr: Some(value), .. }) => (
                None,
                value,
                "`break` cannot give a collection; assign it to a `let mut` from before the loop",
            ),
            Expr::Assign(assign) if !is_own => (
                Some(&*assign.left),
                &mut assign.right,
                "this holds a plain value, so it cannot be assigned a collection; give the collection a `let` of its own",
            ),
            _ => return,
        };
        if self.0.recognizer().is_pipeline(value, scope) {
            let mut meaning = self.0.meaning(value);
            target.into_iter().for_each(|target| self.0.note_late(target, &meaning));
            if matches!(meaning, Meaning::Collection(_)) {
                self.0.outputs.give_up(&meaning);
                self.0.errors.on(crate::syntax::pointer(value), message);
                meaning = Meaning::Mistake;
            }
            **value = self.0.plain_meaning(meaning, value);
        }
    }
}

impl Hook for Lifter<'_, '_> {
    fn expr(&mut self, expr: &mut Expr, scope: &Scope) -> bool {
        if scope.closures == 0 {
            self.prepare(expr, scope);
        }
        let lifts = scope.closures == 0 && self.0.recognizer().is_pipeline(expr, scope);
        // What a transform gives is known only once it is imported, so a call on it may be one too.
        if let (false, 0, Expr::Call(call)) = (lifts, scope.closures, &*expr)
            && call.args.iter().any(|argument| self.0.recognizer().is_pipeline(argument, scope))
        {
            let errors = self.0.errors.count();
            let mut call = call.clone();
            call.args.iter_mut().for_each(|argument| *argument = self.0.plain(argument));
            if self.0.errors.count() > errors {
                self.0.errors.wanted.extend(callee(&call).cloned());
            }
            *expr = Expr::Call(call);
            return true;
        }
        if lifts {
            let meaning = self.0.meaning(expr);
            *expr = self.0.plain_meaning(meaning, expr);
        }
        lifts
    }

    fn name(&mut self, name: &Ident, _: Usage, scope: &Scope) -> Option<TokenStream> {
        let meaning = self.0.graph.variables.names.deferred(name)?.clone();
        if scope.closures == 0 {
            self.0.plain_meaning(meaning, &expression(quote!(#name)));
        } else if self.0.outputs.give_up(&meaning) {
            let message = format!(
                "`{name}` is a collection, which a closure cannot use; `join` with it, or first make it a \
                 value, as in `let {name} = {name}.collect_set();`"
            );
            self.0.errors.on(name, message);
        }
        Some(quote!(()))
    }
}

impl Lowering<'_> {
    /// Computes the values in the guards of a `match` ahead of it, or refuses one that has to wait.
    pub(super) fn lift_guards(&mut self, branch: &mut syn::ExprMatch) {
        for arm in &mut branch.arms {
            let bound = patterns::refutable(&arm.pat).into_iter().map(|(name, _)| name);
            let scope = Scope { bound: bound.collect(), ..Scope::default() };
            let Pat::Guard(guarded) = &mut arm.pat else { continue };
            if self.recognizer().must_wait(&guarded.guard, &scope) {
                let advice =
                    "test it with an `if` inside the arm, or name it with `let` before the `match`";
                self.errors
                    .on(&guarded.guard, format!("a guard cannot compute this value; {advice}"));
                self.abandon([&*guarded.guard].into_iter());
                *guarded.guard = syn::parse_quote!(true);
            } else {
                *guarded.guard = self.plain_within(&guarded.guard, scope);
            }
        }
    }

    /// Takes an expression that has to be plain Rust, though it may hold values.
    pub(super) fn plain(&mut self, expr: &Expr) -> Expr {
        if let Expr::Call(call) = chain(expr).0
            && let Some(path) = callee(call)
                .filter(|path| path.segments.len() == 1 && self.outputs.suspect.is_none())
        {
            let name = path_text(path);
            let advice = crate::syntax::advice::suggest_source(&name);
            self.outputs.suspect = advice.map(|advice| {
                (path.segments[0].ident.span(), format!("unknown source `{name}`; {advice}"))
            });
        }
        if let (start, calls) = chain(expr)
            && let Some(syn::ExprMethodCall { method, .. }) = calls.first()
            && self
                .graph
                .variables
                .names
                .variable(start)
                .is_some_and(|sink| self.graph.variables.histories[sink].is_of_sink)
            && options::is_option(&method.to_string())
        {
            self.errors.on(method, options::misplaced(method));
        }
        self.plain_within(expr, Scope::default())
    }

    pub(super) fn plain_within(&mut self, expr: &Expr, scope: Scope) -> Expr {
        let mut expr = expr.clone();
        Walker::within(Lifter(self), scope).visit_expr_mut(&mut expr);
        expr
    }

    pub(super) fn plain_meaning(&mut self, meaning: Meaning, written: &Expr) -> Expr {
        let span = generated(written.span());
        match meaning {
            Meaning::Plain(expr) => return expr,
            Meaning::Value(variable, _) => {
                let ident = &self.graph.variables.declared[variable].ident;
                return expression(quote!(#ident));
            }
            Meaning::Tuple(parts) => {
                let parts: Vec<Expr> =
                    parts.into_iter().map(|part| self.plain_meaning(part, written)).collect();
                return expression(quote_spanned!(span=> (#(#parts,)*)));
            }
            Meaning::Collection(collection) => {
                self.outputs.mark_used(&collection);
                let advice = self.outputs.how_to_read(&collection);
                self.errors.on(
                    crate::syntax::pointer(written),
                    format!("a collection is not a plain value; {advice}"),
                );
            }
            Meaning::Nothing | Meaning::Unassigned(_) | Meaning::Mistake => {}
        }
        expression(quote_spanned!(span=> ()))
    }
}
