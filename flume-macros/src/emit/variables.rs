//! Pastes the user's code so that each name means the variable that it meant where it was written.
//!
//! Code is left as it is wherever that holds. Otherwise a name is replaced by a way to its variable:
//! a `macro_rules!` defined beside the `let`, whose hygiene sees past shadowing; a snapshot; the
//! `Option` that an arm filled; or a transform's frame.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident};

use super::{Emitter, Form, number, numbered};
use crate::program::interface::Parameter;
use crate::program::{Code, Init, Origin, VarId};
use crate::syntax::generated;
use crate::syntax::names::{Hook, Scope, Usage, Walker};

struct Replacer<'a> {
    places: &'a BTreeMap<Ident, TokenStream>,
    formatted: Vec<Ident>,
}

impl Hook for Replacer<'_> {
    fn name(&mut self, name: &Ident, usage: Usage, _: &Scope) -> Option<TokenStream> {
        let place = self.places.get(name)?;
        if usage == Usage::Formatted && !self.formatted.contains(name) {
            self.formatted.push(name.clone());
        }
        Some(quote_spanned!(generated(name.span())=> (#place)))
    }
}

impl Emitter<'_> {
    /// Notes that `variables` have just come into scope.
    pub(super) fn enter(&mut self, variables: impl IntoIterator<Item = VarId>) -> TokenStream {
        let mut getters = TokenStream::new();
        for variable in variables {
            self.scope.visible.push(variable);
            let ident = &self.program.variables[variable].ident;
            if self.scope.is_ambiguous(ident) {
                let getter = numbered("variable", variable, Span::mixed_site());
                getters.extend(quote_spanned!(Span::mixed_site()=> #[allow(unused_macros)] macro_rules! #getter { () => { #ident }; }));
            }
            getters.extend(self.keep_for_workers(variable));
        }
        getters
    }

    pub(super) fn parameter(&self, variable: VarId) -> Option<(usize, Parameter)> {
        match (self.program.variables[variable].origin, self.form) {
            (Origin::Parameter(position), Form::Transform(modes)) => {
                Some((position, modes[position]))
            }
            _ => None,
        }
    }

    /// Where `variable` is held, as an `Option` if it is optional.
    pub(super) fn storage(&mut self, variable: VarId, span: Span) -> TokenStream {
        if let Some(copy) = self.spark.copies.get(&variable) {
            return quote!(#copy);
        }
        let declared = &self.program.variables[variable];
        let parameter = self.parameter(variable);
        if !self.scope.visible.contains(&variable) {
            if let Some(code) = &declared.recomputed {
                // It lands inside the user's code, which may bind the same names.
                let (outside, variables) = (self.scope.hidden.len(), &self.program.variables);
                self.scope
                    .hidden
                    .extend(code.captures.iter().map(|c| variables[c.variable].ident.clone()));
                let value = self.paste(code);
                self.scope.hidden.truncate(outside);
                return value;
            }
            self.scope.used.insert(variable);
            let (index, ty) = (number(variable), numbered("held", variable, span));
            return match parameter {
                Some((position, _)) => {
                    let slot = numbered("parameter", position, span);
                    quote_spanned!(span=> *#slot.get())
                }
                None => quote_spanned!(span=> *__frame.get(#index, #ty)),
            };
        }
        self.scope.used.insert(variable);
        let place = if self.scope.is_by_name(variable, self.program) {
            let mut ident = declared.ident.clone();
            ident.set_span(ident.span().located_at(span));
            quote!(#ident)
        } else {
            let getter = numbered("variable", variable, span);
            quote_spanned!(span=> #getter!())
        };
        match parameter {
            Some((_, Parameter::Function | Parameter::Borrowed)) => quote_spanned!(span=> *#place),
            _ => place,
        }
    }

    pub(super) fn relocate(&mut self, code: &Code) -> Expr {
        let mut places = BTreeMap::new();
        for capture in &code.captures {
            let snapshot = self.program.snapshots.iter().find(|snapshot| {
                let is_here = self.program.ops[snapshot.statement].region == self.region
                    && self.scope.copied.contains(&snapshot.copy);
                is_here
                    && snapshot.variable == capture.variable
                    && code.at < snapshot.for_code_before
            });
            let variable = snapshot.map_or(capture.variable, |snapshot| snapshot.copy);
            let (declared, span) =
                (&self.program.variables[variable], generated(capture.name.span()));
            let place = self.storage(variable, span);
            if declared.optional {
                places
                    .insert(capture.name.clone(), quote_spanned!(span=> *__flume::taken(&#place)));
            } else if capture.name != place.to_string() {
                places.insert(capture.name.clone(), place);
            }
        }
        for capture in &code.through_macros {
            self.scope.used.extend(self.scope.visible.iter().find(|&&v| v == capture.variable));
        }
        let mut expr = code.expr.clone();
        if places.is_empty() {
            return expr;
        }
        let mut walker = Walker::new(Replacer { places: &places, formatted: Vec::new() });
        walker.visit_expr_mut(&mut expr);
        // A format string takes only names, and formats a reference as it does the thing itself.
        let names = walker.hook.formatted;
        if !names.is_empty() {
            let places = names.iter().map(|name| &places[name]);
            let body =
                if let Expr::Closure(closure) = &mut expr { &mut *closure.body } else { &mut expr };
            let block = quote_spanned!(Span::mixed_site()=> { #(let #names = &(#places);)* #body });
            *body = syn::parse2(block.clone()).unwrap_or(Expr::Verbatim(block));
        }
        expr
    }

    pub(super) fn paste(&mut self, code: &Code) -> TokenStream {
        self.relocate(code).into_token_stream()
    }

    /// Tells `__captures` about the variable that `reference` points to.
    pub(super) fn capture(
        &self,
        variable: VarId,
        reference: &TokenStream,
        span: Span,
    ) -> TokenStream {
        let name = self.program.variables[variable].ident.to_string();
        let name = if name.starts_with("__") { "an operator's argument" } else { &name };
        match self.program.init_of(variable) {
            // A source has a fingerprint.
            Some(Init::Source(..)) => TokenStream::new(),
            Some(Init::Sink(..)) => quote_spanned!(span=> __captures.sink(#reference);),
            Some(Init::Frame) => {
                quote_spanned!(span=> __flume::Frame::capture(#reference, __captures);)
            }
            _ => {
                let compared =
                    super::comparisons::of_variable(self.program, variable, reference, span);
                quote_spanned!(span=> #compared __flume::Probe(#reference).__flume_capture(#name, __captures);)
            }
        }
    }

    /// A closure that reports `variables`, for checkpoints, or ships the stage with them.
    pub(super) fn captures(
        &mut self,
        stage: usize,
        variables: &BTreeSet<VarId>,
        span: Span,
    ) -> TokenStream {
        let mut body = self.ship_stage(stage, variables).unwrap_or_default();
        for &variable in variables {
            if self.program.variables[variable].origin != Origin::Outer {
                let place = self.storage(variable, span);
                body.extend(self.capture(variable, &quote_spanned!(span=> &(#place)), span));
            }
        }
        if self.form == Form::Expression {
            body = quote_spanned!(span=> __captures.unknown(););
        } else if self.program.has_ambiguous_captures {
            body.extend(
                quote_spanned!(span=> __captures.opaque("a capitalized name in a pattern");),
            );
        }
        quote_spanned!(span=> |__captures: &mut __flume::Captures| { #body })
    }

    pub(super) fn flag(&mut self, guard: VarId, span: Span) -> TokenStream {
        let place = self.storage(guard, span);
        quote_spanned!(span=> (#place))
    }

    /// `value`, or an `Option` of it if there is a guard.
    pub(super) fn if_taken(
        &mut self,
        guard: Option<VarId>,
        value: TokenStream,
        span: Span,
    ) -> TokenStream {
        let Some(guard) = guard else { return value };
        let flag = self.flag(guard, span);
        quote_spanned!(span=> if #flag { __flume::Some(#value) } else { __flume::None })
    }

    pub(super) fn when_taken(
        &mut self,
        guard: Option<VarId>,
        statements: TokenStream,
        span: Span,
    ) -> TokenStream {
        let Some(guard) = guard else { return statements };
        let flag = self.flag(guard, span);
        quote_spanned!(span=> if #flag { #statements })
    }
}
