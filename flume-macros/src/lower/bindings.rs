//! `let` and assignment, which name collections and values as well as plain variables.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Pat, Stmt};

use super::graph::Site;
use super::state::Binding;
use super::{Collection, Lowering, Meaning};
use crate::program::{Driver, Fact, Origin, Ty, VarId, Work};
use crate::syntax::chain;
use crate::syntax::result::is_other_container;
use crate::syntax::signature::element_type;
use crate::syntax::{bare, expression, generated, name_of, patterns};
use flume_plan::graph::Kind;

use super::meaning::holds_collection;

impl Lowering<'_> {
    pub(super) fn local(&mut self, local: &syn::Local) {
        let Some(init) = &local.init else {
            self.plain_statement(Stmt::Local(local.clone()));
            return;
        };
        let labels = self.program.outline.operators.len();
        let mut meaning = self.meaning(&init.expr);
        if let Some((_, otherwise)) = &init.diverge {
            if self.touches(otherwise) {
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
            self.refuse_cfg(&local.attrs);
            return self.bind(&local.pat, meaning, &init.expr, labels);
        };
        let init = syn::LocalInit { expr: Box::new(expr.clone()), ..init.clone() };
        self.plain_local(syn::Local { init: Some(init), ..local.clone() }, &expr);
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
                    self.names.bind(name, Binding::Deferred { meaning: Meaning::Mistake, mutable });
                }
            }
            (Meaning::Value(variable, ty), _, Some(name)) => {
                let collects = chain(written).1.last().is_some_and(|call| call.method == "collect");
                match annotation.filter(|ty| collects && is_other_container(ty)) {
                    Some(container) => self.bind(
                        pattern,
                        self.collected_into(variable, container),
                        written,
                        first_label,
                    ),
                    None => self.name_value(variable, ty, name, annotation),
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
                self.names.bind(name.ident.clone(), binding);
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
                self.names.bind(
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
                if let Some(variable) = simple.and_then(|name| self.names.resolve(&name.ident)) {
                    self.histories[variable].is_of_sink = is_of_sink;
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
            self.histories.len(),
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
        self.name_label(collection, name, first_label);
        match annotation.map(|ty| (ty, element_type(ty))) {
            Some((_, Some(Ok(ty)))) => {
                let op = self.regions.op_of(collection);
                self.program.annotated.insert(op);
                _ = self.infer(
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

    pub(super) fn name_label(&mut self, collection: &Collection, name: &Ident, first_label: usize) {
        for &label in collection.labels.iter().filter(|&&label| label >= first_label) {
            let operator = &mut self.program.outline.operators[label];
            let sibling =
                operator.name.take().filter(|first| operator.transform.is_none() && name != first);
            operator.name =
                Some(sibling.map_or_else(|| name.to_string(), |first| format!("{first}, {name}")));
        }
    }

    /// Declares the value here and lets the planner assign it later, so that the `let` does not
    /// force its stage to run before the statements that follow.
    fn name_value(
        &mut self,
        variable: VarId,
        ty: Ty,
        name: &syn::PatIdent,
        annotation: Option<&syn::Type>,
    ) {
        if let Some(&label) = self.histories[variable]
            .values
            .first()
            .filter(|_| self.histories[variable].values.len() == 1)
        {
            self.program.outline.operators[label].name = Some(name.ident.to_string());
        }
        let declared = &mut self.program.variables[variable];
        (declared.ident, declared.origin) = (name.ident.clone(), Origin::Local);
        (declared.mutable, declared.deferred) = (name.mutability.is_some(), true);
        let needs = self.regions.current().last_statement.into_iter().collect();
        let declare = Driver::Declare { variable, ty, annotation: annotation.cloned() };
        let (op, _) = self.add(
            Work::Driver(declare),
            Site::hidden(name.ident.span()),
            Kind::Statement,
            needs,
        );
        self.regions.current().last_statement = Some(op);
        if let Some(assignment) = self.program.variables[variable].definition {
            self.also_needs(assignment, vec![op]);
        }
        self.histories[variable].typed = [vec![op], self.types.inferred_by(&[ty])].concat();
        self.names.bind(name.ident.clone(), Binding::Variable(variable));
    }

    pub(super) fn assignment(&mut self, assign: &syn::ExprAssign) -> Meaning {
        let labels = self.program.outline.operators.len();
        let meaning = self.meaning(&assign.right);
        self.assign(&assign.left, meaning, &assign.right, labels);
        Meaning::Nothing
    }

    fn assign(&mut self, target: &Expr, meaning: Meaning, written: &Expr, first_label: usize) {
        let binding = name_of(target)
            .filter(|name| self.names.deferred(name).is_some())
            .and_then(|name| Some((name, self.names.binding(name)?)));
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
            (_, _, Meaning::Mistake) => _ = self.abandon([target].into_iter()),
            (_, Some((name, binding)), Meaning::Collection(collection)) => {
                if !self.names.is_reassignable(binding) {
                    self.errors.on(
                        target,
                        format!(
                            "`{name}` is assigned again here; declare it with `let mut {name}`"
                        ),
                    );
                    self.outputs.mark_used(&collection);
                    self.abandon([target].into_iter());
                }
                self.name_collection(&collection, name, None, first_label);
                self.rebind(binding, collection, target.span());
            }
            (_, Some(_), other) => {
                self.outputs.give_up(&other);
                self.abandon([target].into_iter());
                self.errors.on(target, "this variable holds a collection, so it can only be assigned one; give the value a `let` of its own");
            }
            (_, None, meaning) => {
                let (target, expr) = (self.plain(target), self.plain_meaning(meaning, written));
                let assignment = expression(quote!(#target = #expr));
                self.plain_statement(Stmt::Expr(assignment, Some(syn::token::Semi::default())));
            }
        }
    }
}
