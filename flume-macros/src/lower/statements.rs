//! The user's plain statements, which run in the order written.

use flume_plan::graph::OpId;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Stmt};

use super::Lowering;
use super::bindings::refuse_cfg;
use super::meaning::Meaning;
use super::size_limits::MAX_STEPS;
use super::variables::Binding;
use crate::program::{Origin, Statement};
use crate::syntax::jumps::{Jumps, Returns};
use crate::syntax::{names, patterns};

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
                let mut captures = self
                    .graph
                    .variables
                    .captures(&names::statement_mentions(std::slice::from_ref(statement)));
                captures.extend(self.graph.variables.through_macros(&definition.mac.tokens));
                self.graph
                    .variables
                    .names
                    .macros
                    .extend(definition.ident.clone().map(|name| (name, captures)));
                // Code that is pasted before the definition could not call it.
                let op = self.plain_statement(statement.clone());
                self.graph.regions.current().floor = op;
            }
            Stmt::Item(syn::Item::Fn(function))
                if crate::syntax::signature::is_transform(&function.sig) =>
            {
                self.errors
                    .on(&function.sig.ident, "define a transform beside the job, not inside it");
            }
            Stmt::Item(item) => {
                let region = self.graph.regions.current().region;
                self.graph.program.regions[region].items.push(item.clone());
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
                if self.recognizer().touches(expr) {
                    refuse_cfg(self.errors, &leading_attributes(expr));
                }
                let meaning = if self.recognizer().is_control(expr) {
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

    /// Adds a statement in which no collection is left. Inside an arm, it has no operator of its own.
    pub(super) fn plain_statement(&mut self, mut statement: Stmt) -> Option<OpId> {
        Returns::default().visit_stmt_mut(&mut statement);
        let mut declared = Vec::new();
        if let Stmt::Local(local) = &mut statement {
            declared = patterns::of_let(local);
            if declared.len() < patterns::irrefutable(&local.pat).len() {
                self.graph.variables.names.note_refutable(&local.pat);
            }
            // The change may come in a later part, which declares the variable anew.
            if self.graph.variables.is_transform && declared.iter().any(|(_, mutable)| *mutable) {
                local.attrs.push(syn::parse_quote!(#[allow(unused_mut)]));
            }
        }
        if !self.graph.arms.open.is_empty() {
            self.graph.add_to_arm(statement.to_token_stream(), self.graph.program.next_op());
            self.graph.bind_in_arm(declared);
            return None;
        }
        let statements = std::slice::from_ref(&statement);
        let (mentions, jumps) = (names::statement_mentions(statements), Jumps::leave(statements));
        if jumps {
            self.carried.write_back_all(&mut self.graph, &mut self.outputs, statement.span());
        }
        let since = self.graph.program.next_op();
        let added =
            Statement { tokens: statement.to_token_stream(), since, ..Statement::default() };
        let (op, values) = self.graph.add_statement(added, &mentions, jumps, statement.span());
        for (name, mutable) in declared {
            let variable = self.graph.variables.declare(name.clone(), Origin::Local, mutable);
            self.graph.declared_by(op, variable);
            self.graph.variables.histories[variable].values.clone_from(&values);
            self.graph.variables.names.bind(name, Binding::Variable(variable));
        }
        Some(op)
    }

    /// `statement` is the last that was lowered.
    fn is_too_long(&mut self, statement: &Stmt) -> bool {
        let is_too_long = self.graph.program.ops.len() > MAX_STEPS;
        if is_too_long {
            if !std::mem::replace(&mut self.gave_up, true) {
                let message = format!(
                    "this function passes the planner's limit of {MAX_STEPS} steps here; write what repeats as a loop, or split the job"
                );
                self.errors.on(statement, message);
            }
            self.outputs.give_up_all();
        }
        is_too_long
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
