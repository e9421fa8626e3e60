//! `let` and assignment, which name collections and values as well as plain variables.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Pat, Stmt};

use super::Lowering;
use super::meaning::{Collection, Meaning, holds_collection};
use super::variables::Binding;
use crate::program::Fact;
use crate::syntax::errors::Errors;
use crate::syntax::result::is_other_container;
use crate::syntax::signature::element_type;
use crate::syntax::{advice, bare, chain, expression, generated, name_of, patterns};

impl Lowering<'_> {
    pub(super) fn local(&mut self, local: &syn::Local) {
        let Some(init) = &local.init else {
            if self.declare_late(&local.pat) {
                refuse_cfg(self.errors, &local.attrs);
            } else {
                self.plain_statement(Stmt::Local(local.clone()));
            }
            return;
        };
        let labels = self.graph.program.outline.operators.len();
        let mut meaning = self.initial_value(&local.pat, &init.expr);
        if let Some((_, otherwise)) = &init.diverge {
            if self.recognizer().touches(otherwise) {
                self.errors.on(
                    otherwise,
                    "the `else` of a `let` cannot use collections; write `if let .. else ..`",
                );
                meaning = self.abandon([&**otherwise].into_iter());
            } else if !matches!(meaning, Meaning::Mistake) {
                meaning = Meaning::Plain(self.plain_meaning(meaning, &init.expr));
            }
        }
        let Meaning::Plain(expr) = meaning else {
            refuse_cfg(self.errors, &local.attrs);
            return self.bind(&local.pat, meaning, &init.expr, labels);
        };
        let init = syn::LocalInit { expr: Box::new(expr.clone()), ..init.clone() };
        self.plain_local(syn::Local { init: Some(init), ..local.clone() }, &expr);
    }

    /// What `written` means, with the advice that only a `let` can give.
    fn initial_value(&mut self, pattern: &Pat, written: &Expr) -> Meaning {
        if let Pat::Tuple(_) = pattern
            && let Some(method) = self.recognizer().unknown_last_operator(written)
        {
            self.errors.on(method, advice::unknown_split(&method.to_string()));
            return self.abandon([written].into_iter());
        }
        // In a closure, a source's name may be a function of the user's, so this is no error by itself.
        if let Expr::Closure(closure) = bare(written)
            && self.recognizer().touches(&closure.body)
        {
            let message = "a closure cannot make a collection; write a transform beside the job: \
                           `fn name(..) -> PCollection<T> { .. }`";
            self.outputs.suspect = Some((closure.inputs_begin.span(), message.to_owned()));
        }
        self.meaning(written)
    }

    /// Operators from `first_label` on were made for this `let`, and take their names from it.
    fn bind(&mut self, pattern: &Pat, meaning: Meaning, written: &Expr, first_label: usize) {
        let (inner, annotation) = match pattern {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            other => (other, None),
        };
        let simple = match inner {
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => Some(name),
            _ => None,
        };
        match (meaning, inner, simple) {
            (meaning, Pat::Paren(inner), _) => self.bind(&inner.pat, meaning, written, first_label),
            (Meaning::Mistake, ..) => {
                for (name, mutable) in patterns::irrefutable(pattern) {
                    self.graph
                        .variables
                        .names
                        .bind(name, Binding::Deferred { meaning: Meaning::Mistake, mutable });
                }
            }
            (Meaning::Value(variable, ty), _, Some(name)) => {
                let collects = chain(written).1.last().is_some_and(|call| call.method == "collect");
                match annotation.filter(|ty| collects && is_other_container(ty)) {
                    Some(container) => self.bind(
                        pattern,
                        self.graph.variables.collected_into(variable, container),
                        written,
                        first_label,
                    ),
                    None => self.graph.name_value(variable, ty, name, annotation),
                }
            }
            (meaning @ (Meaning::Collection(_) | Meaning::Tuple(_)), Pat::Wild(_), _) => {
                _ = self.outputs.give_up(&meaning)
            }
            (Meaning::Collection(collection), _, Some(name)) => {
                self.name_collection(&collection, &name.ident, annotation, first_label);
                let binding = Binding::Deferred {
                    meaning: Meaning::Collection(collection),
                    mutable: name.mutability.is_some(),
                };
                self.graph.variables.names.bind(name.ident.clone(), binding);
            }
            (Meaning::Tuple(parts), Pat::Tuple(patterns), _)
                if patterns.elems.len() == parts.len()
                    && (annotation.is_none() || holds_collection(&parts)) =>
            {
                // Every part is evaluated before any name is bound.
                let parts: Vec<Meaning> =
                    parts.into_iter().map(|part| self.evaluate(part, written)).collect();
                for (pattern, part) in patterns.elems.iter().zip(parts) {
                    self.bind(pattern, part, written, first_label);
                }
            }
            (Meaning::Tuple(parts), _, Some(name))
                if parts.iter().all(|part| matches!(part, Meaning::Collection(_)))
                    && !parts.is_empty() =>
            {
                self.graph.variables.names.bind(
                    name.ident.clone(),
                    Binding::Deferred { meaning: Meaning::Tuple(parts), mutable: false },
                );
            }
            (meaning, ..) if holds_collection(std::slice::from_ref(&meaning)) => {
                let message = match &meaning {
                    Meaning::Tuple(parts) => format!("this gives {} results; name each, as in `let (a, b) = ..`", parts.len()),
                    _ => "this gives one collection; bind it to one name, and take its elements apart in a closure".to_owned(),
                };
                if self.outputs.give_up(&meaning) {
                    self.errors.on(pattern, message);
                }
                self.bind(pattern, Meaning::Mistake, written, first_label);
            }
            (meaning, ..) => {
                let is_of_sink =
                    matches!(meaning, Meaning::Nothing) && !chain(written).1.is_empty();
                let expr = self.plain_meaning(meaning, written);
                self.plain_let(pattern.to_token_stream(), &expr);
                if let Some(variable) =
                    simple.and_then(|name| self.graph.variables.names.resolve(&name.ident))
                {
                    self.graph.variables.histories[variable].is_of_sink = is_of_sink;
                }
            }
        }
    }

    fn plain_let(&mut self, pattern: TokenStream, expr: &Expr) {
        match syn::parse2(quote_spanned!(generated(expr.span())=> let #pattern = #expr;)) {
            Ok(statement) => _ = self.plain_statement(statement),
            Err(error) => self.errors.push(error),
        }
    }

    /// Moves plain Rust into a variable, so that later bindings cannot change what it means.
    pub(super) fn evaluate(&mut self, meaning: Meaning, written: &Expr) -> Meaning {
        let Meaning::Plain(expr) = meaning else { return meaning };
        let name = quote::format_ident!(
            "__part{}",
            self.graph.variables.histories.len(),
            span = generated(written.span())
        );
        self.plain_let(quote!(#name), &expr);
        Meaning::Plain(expression(quote!(#name)))
    }

    pub(super) fn name_collection(
        &mut self,
        collection: &Collection,
        name: &Ident,
        annotation: Option<&syn::Type>,
        first_label: usize,
    ) {
        self.outputs.name(collection, name);
        self.graph.name_label(collection, name, first_label);
        match annotation.map(|ty| (ty, element_type(ty))) {
            Some((_, Some(Ok(ty)))) => {
                let op = self.graph.regions.op_of(collection);
                self.graph.program.annotated.insert(op);
                _ = self.graph.infer(
                    Fact::Annotated(collection.ty, ty),
                    name.span(),
                    &[collection.ty],
                    &[collection.ty],
                )
            }
            Some((_, Some(Err(error)))) => self.errors.push(error),
            Some((ty, None)) => {
                self.outputs.mark_used(collection);
                let advice = self.outputs.how_to_read(collection);
                self.errors.on(ty, format!("`{name}` is a collection, whose type is `PCollection<..>`, not a plain value; {advice}"));
            }
            None => {}
        }
    }

    pub(super) fn assignment(&mut self, assign: &syn::ExprAssign) -> Meaning {
        let labels = self.graph.program.outline.operators.len();
        let meaning = self.meaning(&assign.right);
        self.assign(&assign.left, meaning, &assign.right, labels);
        Meaning::Nothing
    }

    fn assign(&mut self, target: &Expr, meaning: Meaning, written: &Expr, first_label: usize) {
        let binding = name_of(target)
            .filter(|name| self.graph.variables.names.deferred(name).is_some())
            .and_then(|name| Some((name, self.graph.variables.names.binding(name)?)));
        match (bare(target), binding, meaning) {
            (Expr::Tuple(targets), _, Meaning::Tuple(parts))
                if targets.elems.len() == parts.len() =>
            {
                let parts: Vec<Meaning> =
                    parts.into_iter().map(|part| self.evaluate(part, written)).collect();
                targets
                    .elems
                    .iter()
                    .zip(parts)
                    .for_each(|(target, part)| self.assign(target, part, written, first_label));
            }
            (Expr::Infer(_), _, meaning) => _ = self.outputs.give_up(&meaning),
            (_, binding, Meaning::Mistake) => {
                self.abandon([target].into_iter());
                let names = &mut self.graph.variables.names;
                if let Some((_, binding)) = binding.filter(|it| names.held(it.1).is_none()) {
                    names.hold(binding, Meaning::Mistake);
                }
            }
            (_, Some((name, binding)), Meaning::Collection(collection)) => {
                if !self.graph.variables.names.is_reassignable(binding) {
                    self.errors.on(
                        target,
                        format!(
                            "`{name}` is assigned again here; declare it with `let mut {name}`"
                        ),
                    );
                    self.outputs.mark_used(&collection);
                    self.abandon([target].into_iter());
                }
                let annotation = match self.graph.variables.names.deferred(name) {
                    Some(Meaning::Unassigned(annotation)) => annotation.clone(),
                    _ => None,
                };
                self.name_collection(&collection, name, annotation.as_ref(), first_label);
                self.carried.rebind(
                    &mut self.graph,
                    &mut self.outputs,
                    binding,
                    collection,
                    target.span(),
                );
            }
            (_, Some(_), other) => {
                self.outputs.give_up(&other);
                self.abandon([target].into_iter());
                self.errors.on(target, "this variable holds a collection, so it can only be assigned one; give the value a `let` of its own");
            }
            (_, None, meaning) => {
                self.note_late(target, &meaning);
                let (target, expr) = (self.plain(target), self.plain_meaning(meaning, written));
                let assignment = expression(quote!(#target = #expr));
                self.plain_statement(Stmt::Expr(assignment, Some(syn::token::Semi::default())));
            }
        }
    }
}

pub fn refuse_cfg(errors: &mut Errors, attributes: &[syn::Attribute]) {
    if let Some(attribute) = attributes.iter().find(|a| a.path().is_ident("cfg")) {
        errors.on(attribute, "the planner cannot follow `cfg`; write `if cfg!(..)`");
    }
}
