//! The user's plain statements, which run in the order written.

use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Stmt};

use super::graph::Site;
use super::state::Binding;
use super::{Lowering, Meaning};
use crate::program::{Driver, Origin, Statement, VarId, Work};
use crate::syntax::jumps::{Jumps, Returns};
use crate::syntax::names::{self, Mention};
use crate::syntax::patterns;
use flume_plan::graph::{Kind, OpId};

impl Lowering<'_> {
    /// Lowers a block's statements, and returns what its last expression means.
    pub(super) fn statements(&mut self, statements: &[Stmt], wants_value: bool) -> Meaning {
        let Some((last, rest)) = statements.split_last() else { return Meaning::Nothing };
        for statement in rest {
            self.statement(statement);
            if self.is_too_long(statement) {
                return Meaning::Mistake;
            }
        }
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
            Stmt::Item(syn::Item::Macro(definition)) => {
                let mut captures =
                    self.captures(&names::statement_mentions(std::slice::from_ref(statement)));
                captures.extend(self.through_macros(&definition.mac.tokens));
                self.names.macros.extend(definition.ident.clone().map(|name| (name, captures)));
                // Code that is pasted before the definition could not call it.
                let op = self.plain_statement(statement.clone());
                self.regions.current().floor = op;
            }
            Stmt::Item(syn::Item::Fn(function))
                if crate::syntax::signature::is_transform(&function.sig) =>
            {
                self.errors
                    .on(&function.sig.ident, "define a transform beside the job, not inside it");
            }
            Stmt::Item(item) => {
                let region = self.regions.current().region;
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
                if self.touches(expr) {
                    self.refuse_cfg(&leading_attributes(expr));
                }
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

    pub(super) fn refuse_cfg(&mut self, attributes: &[syn::Attribute]) {
        if let Some(attribute) = attributes.iter().find(|a| a.path().is_ident("cfg")) {
            self.errors.on(attribute, "the planner cannot follow `cfg`; write `if cfg!(..)`");
        }
    }

    /// Adds a statement in which no collection is left. Inside an arm, it has no operator of its own.
    pub(super) fn plain_statement(&mut self, mut statement: Stmt) -> Option<OpId> {
        Returns::default().visit_stmt_mut(&mut statement);
        let mut declared = Vec::new();
        if let Stmt::Local(local) = &mut statement {
            declared = patterns::of_let(local);
            if declared.len() < patterns::irrefutable(&local.pat).len() {
                self.names.note_refutable(&local.pat);
            }
            // The change may come in a later part, which declares the variable anew.
            if self.is_transform && declared.iter().any(|(_, mutable)| *mutable) {
                local.attrs.push(syn::parse_quote!(#[allow(unused_mut)]));
            }
        }
        if !self.arms.open.is_empty() {
            self.add_to_arm(statement.to_token_stream(), self.program.next_op());
            self.bind_in_arm(declared);
            return None;
        }
        let statements = std::slice::from_ref(&statement);
        let (mentions, jumps) = (names::statement_mentions(statements), Jumps::leave(statements));
        if jumps {
            self.write_back_all(statement.span());
        }
        let since = self.program.next_op();
        let added =
            Statement { tokens: statement.to_token_stream(), since, ..Statement::default() };
        let (op, values) = self.add_statement(added, &mentions, jumps, statement.span());
        for (name, mutable) in declared {
            let variable = self.variable(name.clone(), Origin::Local, mutable);
            self.declared_by(op, variable);
            self.histories[variable].values.clone_from(&values);
            self.names.bind(name, Binding::Variable(variable));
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
            if self.may_change(variable, mention) {
                statement.mutates.push(variable);
            }
            if !mention.usage.only_reads() {
                prefers.extend(&self.histories[variable].captors);
            }
        }
        let frame = self.regions.current();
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
        self.regions.node(node).prefers = prefers;
        let values = self.record_use(mentions, op);
        for variable in self.statement_mut(op).mutates.clone() {
            self.histories[variable].values.extend(&values);
        }
        let frame = self.regions.current();
        frame.last_statement = Some(op);
        frame.has_waited |= waits || !values.is_empty();
        if is_barrier || !frame.has_waited {
            frame.floor = Some(op);
        }
        (op, values)
    }
}

/// Each kind of expression keeps its attributes in a place of its own.
fn leading_attributes(expr: &Expr) -> Vec<syn::Attribute> {
    let leading = |input: syn::parse::ParseStream<'_>| {
        let attributes = input.call(syn::Attribute::parse_outer)?;
        input.parse::<proc_macro2::TokenStream>().map(|_| attributes)
    };
    syn::parse::Parser::parse2(leading, expr.to_token_stream()).unwrap_or_default()
}
