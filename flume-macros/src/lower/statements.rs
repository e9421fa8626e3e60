//! `let`, assignment, and the user's plain statements.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Pat, Stmt};

use super::aggregators::is_other_container;
use super::expressions::chain;
use super::graph::Site;
use super::program::{Driver, Fact, Origin, Statement, Ty, VarId, Work};
use super::{Binding, Collection, Lowering, Meaning};
use crate::plan::graph::{Kind, OpId};
use crate::syntax::names::{self, Mention};
use crate::syntax::signature::element_type;
use crate::syntax::{bare, generated, name_of};

/// Finds `return`, and any `break` or `continue` that leaves the code that it is given.
#[derive(Default)]
pub(super) struct Jumps {
    pub found: bool,
    loops: usize,
    labels: Vec<syn::Lifetime>,
}

impl Jumps {
    pub fn leave(statements: &[Stmt]) -> bool {
        let mut jumps = Self::default();
        statements.iter().for_each(|statement| jumps.visit_stmt_mut(&mut statement.clone()));
        jumps.found
    }
}

impl VisitMut for Jumps {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let (is_loop, label) = match expr {
            Expr::Closure(_) | Expr::Async(_) => return,
            Expr::Break(syn::ExprBreak { label, .. })
            | Expr::Continue(syn::ExprContinue { label, .. }) => {
                self.found |=
                    label.as_ref().map_or(self.loops == 0, |label| !self.labels.contains(label));
                (false, None)
            }
            Expr::ForLoop(syn::ExprForLoop { label, .. })
            | Expr::While(syn::ExprWhile { label, .. })
            | Expr::Loop(syn::ExprLoop { label, .. }) => (true, label.clone()),
            Expr::Block(block) => (false, block.label.clone()),
            _ => (false, None),
        };
        self.found |= matches!(expr, Expr::Return(_));
        let outer = (self.loops, self.labels.len());
        self.loops += usize::from(is_loop);
        self.labels.extend(label.map(|label| label.name));
        visit_mut::visit_expr_mut(self, expr);
        self.loops = outer.0;
        self.labels.truncate(outer.1);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// The generated driver returns a `Result`, so a job's `return x` becomes `return Ok(x)`.
#[derive(Default)]
pub(super) struct Returns(pub Vec<Span>);

impl VisitMut for Returns {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if !matches!(expr, Expr::Closure(_) | Expr::Async(_)) {
            visit_mut::visit_expr_mut(self, expr);
        }
        if let Expr::Return(exit) = expr {
            let span = exit.return_token.span;
            let value = exit
                .expr
                .take()
                .map_or_else(|| quote_spanned!(span=> ()), ToTokens::into_token_stream);
            exit.expr = Some(Box::new(super::variables::expression(
                quote_spanned!(generated(span)=> __flume::Ok(#value)),
            )));
            self.0.push(span);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

impl Lowering<'_> {
    /// Lowers a block's statements, and returns what its last expression means.
    pub(super) fn statements(&mut self, statements: &[Stmt], wants_value: bool) -> Meaning {
        let Some((last, rest)) = statements.split_last() else { return Meaning::Nothing };
        rest.iter().for_each(|statement| self.statement(statement));
        match last {
            Stmt::Expr(tail, None) if wants_value => self.meaning(tail),
            Stmt::Macro(tail) if wants_value && tail.semi_token.is_none() => {
                self.meaning(&Expr::Macro(syn::ExprMacro {
                    attrs: tail.attrs.clone(),
                    mac: tail.mac.clone(),
                }))
            }
            _ => {
                self.statement(last);
                Meaning::Nothing
            }
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Item(item @ syn::Item::Macro(_)) => {
                // Its body may use variables that the macro cannot see being used.
                let op = self.plain_statement(Stmt::Item(item.clone()));
                self.frame().floor = op;
            }
            Stmt::Item(syn::Item::Fn(function))
                if crate::syntax::signature::is_transform(&function.sig) =>
            {
                self.errors
                    .on(&function.sig.ident, "define a transform beside the job, not inside it");
            }
            Stmt::Item(item) => {
                let region = self.frame().region;
                self.program.regions[region].items.push(item.clone());
            }
            Stmt::Local(local) => self.local(local),
            Stmt::Macro(call) => {
                let expr = self.plain(&Expr::Macro(syn::ExprMacro {
                    attrs: call.attrs.clone(),
                    mac: call.mac.clone(),
                }));
                self.plain_statement(Stmt::Expr(expr, Some(call.semi_token.unwrap_or_default())));
            }
            Stmt::Expr(expr, semicolon) => {
                let meaning = if self.is_control(expr) {
                    self.control(expr, false)
                } else {
                    self.meaning(expr)
                };
                match meaning {
                    Meaning::Plain(expr) => {
                        _ = self
                            .plain_statement(Stmt::Expr(expr, Some(semicolon.unwrap_or_default())))
                    }
                    Meaning::Tuple(parts)
                        if parts.iter().all(|part| !matches!(part, Meaning::Collection(_))) =>
                    {
                        let expr = self.plain_meaning(Meaning::Tuple(parts), expr);
                        self.plain_statement(Stmt::Expr(expr, Some(semicolon.unwrap_or_default())));
                    }
                    _ => {}
                }
            }
        }
    }

    fn local(&mut self, local: &syn::Local) {
        let Some(init) = &local.init else {
            self.plain_statement(Stmt::Local(local.clone()));
            return;
        };
        let labels = self.program.description.operators.len();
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
            if let Some(attribute) =
                local.attrs.iter().find(|attribute| attribute.path().is_ident("cfg"))
            {
                self.errors.on(attribute, "the planner cannot follow `cfg`; write `if cfg!(..)`");
            }
            return self.bind(&local.pat, meaning, &init.expr, labels);
        };
        let closure = (self.is_transform && matches!(expr, Expr::Closure(_)))
            .then(|| self.code(expr.clone()));
        let init = syn::LocalInit { expr: Box::new(expr), ..init.clone() };
        let mut local = syn::Local { init: Some(init), ..local.clone() };
        local.attrs.extend(closure.as_ref().map(|_| syn::parse_quote!(#[allow(unused_variables)])));
        self.plain_statement(Stmt::Local(local.clone()));
        if let (Pat::Ident(pattern), true) = (&local.pat, self.arms.is_empty())
            && let Some(variable) = self.resolve(&pattern.ident)
        {
            self.program.variables[variable].closure = closure;
        }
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
                for (name, mutable) in names::bindings(pattern) {
                    self.scope
                        .push((name, Binding::Deferred { meaning: Meaning::Mistake, mutable }));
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
                _ = self.give_up(&meaning)
            }
            (Meaning::Collection(collection), _, Some(name)) => {
                self.name_collection(&collection, &name.ident, annotation, first_label);
                let binding = Binding::Deferred {
                    meaning: Meaning::Collection(collection),
                    mutable: name.mutability.is_some(),
                };
                self.scope.push((name.ident.clone(), binding));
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
                self.scope.push((
                    name.ident.clone(),
                    Binding::Deferred { meaning: Meaning::Tuple(parts), mutable: false },
                ));
            }
            (meaning, ..) if holds_collection(std::slice::from_ref(&meaning)) => {
                let message = match &meaning {
                    Meaning::Tuple(parts) => format!("this gives {} results; name each, as in `let (a, b) = ..`", parts.len()),
                    _ => "this gives one collection; bind it to one name, and take its elements apart in a closure".to_owned(),
                };
                if self.give_up(&meaning) {
                    self.errors.on(pattern, message);
                }
                self.bind(pattern, Meaning::Mistake, written, first_label);
            }
            (meaning, ..) => {
                let expr = self.plain_meaning(meaning, written);
                self.plain_let(pattern.to_token_stream(), &expr);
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
        Meaning::Plain(super::variables::expression(quote!(#name)))
    }

    pub(super) fn name_collection(
        &mut self,
        collection: &Collection,
        name: &Ident,
        annotation: Option<&syn::Type>,
        first_label: usize,
    ) {
        if let Some(made) = collection.made.map(|made| &mut self.made[made]) {
            made.name.get_or_insert_with(|| name.clone());
            made.used |= name.to_string().starts_with('_');
        }
        self.name_label(collection, name, first_label);
        match annotation.map(|ty| (ty, element_type(ty))) {
            Some((_, Some(Ok(ty)))) => {
                let op = self.op_of(collection);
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
                self.mark_used(collection);
                let advice = self.how_to_read(collection);
                self.errors.on(ty, format!("`{name}` is a collection, whose type is `PCollection<..>`, not a plain value; {advice}"));
            }
            None => {}
        }
    }

    pub(super) fn name_label(&mut self, collection: &Collection, name: &Ident, first_label: usize) {
        for &label in collection.labels.iter().filter(|&&label| label >= first_label) {
            let operator = &mut self.program.description.operators[label];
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
            self.program.description.operators[label].name = Some(name.ident.to_string());
        }
        let declared = &mut self.program.variables[variable];
        (declared.ident, declared.origin) = (name.ident.clone(), Origin::Local);
        (declared.mutable, declared.deferred) = (name.mutability.is_some(), true);
        let needs = self.frame().last_statement.into_iter().collect();
        let declare = Driver::Declare { variable, ty, annotation: annotation.cloned() };
        let (op, _) = self.add(
            Work::Driver(declare),
            Site::hidden(name.ident.span()),
            Kind::Statement,
            needs,
        );
        self.frame().last_statement = Some(op);
        if let Some(assignment) = self.program.variables[variable].definition {
            self.also_needs(assignment, vec![op]);
        }
        self.histories[variable].typed = [vec![op], self.typers(&[ty])].concat();
        self.scope.push((name.ident.clone(), Binding::Variable(variable)));
    }

    pub(super) fn assignment(&mut self, assign: &syn::ExprAssign) -> Meaning {
        let labels = self.program.description.operators.len();
        let meaning = self.meaning(&assign.right);
        self.assign(&assign.left, meaning, &assign.right, labels);
        Meaning::Nothing
    }

    fn assign(&mut self, target: &Expr, meaning: Meaning, written: &Expr, first_label: usize) {
        let binding = name_of(target)
            .filter(|name| self.deferred(name).is_some())
            .and_then(|name| self.binding(name));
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
            (Expr::Infer(_), _, meaning) => _ = self.give_up(&meaning),
            (_, _, Meaning::Mistake) => _ = self.abandon([target].into_iter()),
            (_, Some(binding), Meaning::Collection(collection)) => {
                let name = self.scope[binding].0.clone();
                if matches!(self.scope[binding].1, Binding::Deferred { mutable: false, .. }) {
                    self.errors.on(
                        target,
                        format!(
                            "`{name}` is assigned again here; declare it with `let mut {name}`"
                        ),
                    );
                    self.mark_used(&collection);
                    self.abandon([target].into_iter());
                }
                self.name_collection(&collection, &name, None, first_label);
                self.rebind(binding, collection, target.span());
            }
            (_, Some(_), other) => {
                self.give_up(&other);
                self.abandon([target].into_iter());
                self.errors.on(target, "this variable holds a collection, so it can only be assigned one; give the value a `let` of its own");
            }
            (_, None, meaning) => {
                let (target, expr) = (self.plain(target), self.plain_meaning(meaning, written));
                let assignment = super::variables::expression(quote!(#target = #expr));
                self.plain_statement(Stmt::Expr(assignment, Some(syn::token::Semi::default())));
            }
        }
    }

    /// Adds a statement in which no collection is left. Inside an arm, it has no operator of its own.
    pub(super) fn plain_statement(&mut self, mut statement: Stmt) -> Option<OpId> {
        Returns::default().visit_stmt_mut(&mut statement);
        let declared = if let Stmt::Local(local) = &statement {
            names::bindings(&local.pat)
        } else {
            Vec::new()
        };
        if let Some(arm) = self.arms.last_mut() {
            statement.to_tokens(&mut arm.statements);
            self.bind_in_arm(declared);
            return None;
        }
        let statements = std::slice::from_ref(&statement);
        let (mentions, jumps) = (names::statement_mentions(statements), Jumps::leave(statements));
        if jumps {
            self.write_back_all(statement.span());
        }
        let since = self.program.ops.len();
        let added =
            Statement { tokens: statement.to_token_stream(), since, ..Statement::default() };
        let (op, values) = self.add_statement(added, &mentions, jumps, statement.span());
        for (name, mutable) in declared {
            let variable = self.variable(name.clone(), Origin::Local, mutable);
            self.declared_by(op, variable);
            self.histories[variable].values.clone_from(&values);
            self.scope.push((name, Binding::Variable(variable)));
        }
        Some(op)
    }

    pub(super) fn statement_mut(&mut self, op: OpId) -> &mut Statement {
        match &mut self.program.ops[op].work {
            Work::Driver(Driver::Statement(statement)) => statement,
            _ => unreachable!("only a statement's operator is passed here"),
        }
    }

    pub(super) fn declared_by(&mut self, op: OpId, variable: VarId) {
        self.define(variable, op);
        self.statement_mut(op).declares.push(variable);
    }

    /// A barrier follows everything before it, and everything after follows it. Returns the
    /// statement and the aggregates that it uses.
    pub(super) fn add_statement(
        &mut self,
        mut statement: Statement,
        mentions: &[Mention],
        is_barrier: bool,
        span: Span,
    ) -> (OpId, Vec<usize>) {
        let mut needs = self.users_before(mentions);
        let mut prefers = Vec::new();
        for mention in mentions {
            let Some(variable) = self.resolve(&mention.name) else { continue };
            statement.mentions.push(variable);
            if !mention.in_closure && self.may_change(variable, &mention.usage) {
                statement.mutates.push(variable);
            }
            if !Self::only_reads(&mention.usage) {
                prefers.extend(&self.histories[variable].captors);
            }
        }
        let frame = self.frame();
        let waits = !frame.nested_needs.is_empty() || !statement.regions.is_empty();
        needs.extend(frame.nested_needs.drain(..).chain(frame.last_statement));
        if is_barrier {
            needs.append(&mut frame.effects);
        }
        let (op, node) = self.add(
            Work::Driver(Driver::Statement(statement)),
            Site::hidden(span),
            Kind::Statement,
            needs,
        );
        self.node(node).prefers = prefers;
        let values = self.record_use(mentions, op);
        for variable in self.statement_mut(op).mutates.clone() {
            self.histories[variable].values.extend(&values);
        }
        let frame = self.frame();
        frame.last_statement = Some(op);
        frame.has_waited |= waits || !values.is_empty();
        if is_barrier || !frame.has_waited {
            frame.floor = Some(op);
        }
        (op, values)
    }
}

pub(super) fn holds_collection(parts: &[Meaning]) -> bool {
    parts.iter().any(|part| match part {
        Meaning::Tuple(parts) => holds_collection(parts),
        other => matches!(other, Meaning::Collection(_) | Meaning::Mistake),
    })
}
