//! Branches whose arms stay in the enclosing graph, each behind a flag.
//!
//! The real `if` runs only an arm's plain statements, sets its flag, and hands out the variables
//! that its closures capture. Records then flow into the arm from the stage that makes them, so
//! nothing is stored and no type has to serialize. An arm that waits for a value, loops or jumps
//! cannot be planned this way, and is a region.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit::Visit;
use syn::{Expr, Ident, Stmt};

use super::graph::Site;
use super::state::{Arm, Binding};
use super::{Collection, Lowering, Meaning};
use crate::program::interface::Returned;
use crate::program::{Element, OpId, Statement, VarId};
use crate::syntax::chain;
use crate::syntax::control;
use crate::syntax::control::diverges;
use crate::syntax::jumps::Jumps;
use crate::syntax::names::{self, Usage};
use crate::syntax::operators::{self, Kind, Sink, Source};
use crate::syntax::{bare, callee, generated, name_of, path_text, patterns};

/// Looks for what gives a value, or takes an argument that it may have to move.
struct Obstacle<'a, 'b> {
    lowering: &'a Lowering<'b>,
    collections: &'a [Ident],
    locals: &'a [Ident],
    found: bool,
}

impl Visit<'_> for Obstacle<'_, '_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let moves_local = |argument: &Expr| {
            names::mentions(argument).iter().any(|m| self.locals.contains(&m.name))
        };
        self.found |= match expr {
            Expr::Closure(_) => return,
            Expr::MethodCall(call) => {
                let is_own = self.lowering.uses_collections(chain(expr).0, self.collections);
                let kind = operators::kind_of(call).filter(|_| is_own);
                matches!(kind, Some(Kind::Value(_)))
                    || kind == Some(Kind::Sink(Sink::Custom)) && moves_local(expr)
            }
            Expr::Call(call) => callee(call).map(path_text).is_some_and(|name| {
                match self.lowering.transforms.get(&name) {
                    Some(transform) => {
                        transform.results.iter().any(|result| matches!(result, Returned::Value))
                    }
                    None => operators::source(&name).is_some_and(|source| {
                        matches!(source.kind, Kind::Source(Source::Iterator | Source::Custom))
                            && moves_local(expr)
                    }),
                }
            }),
            Expr::Macro(_) => self.lowering.uses_collections(expr, self.collections),
            other => {
                !control::bodies(other).is_empty()
                    && self.lowering.uses_collections(other, self.collections)
            }
        };
        syn::visit::visit_expr(self, expr);
    }
}

impl Lowering<'_> {
    /// `collections` are those that an arm has declared so far.
    fn uses_collections(&self, expr: &Expr, collections: &[Ident]) -> bool {
        self.touches(expr)
            || names::mentions(expr).iter().any(|m| !m.in_closure && collections.contains(&m.name))
    }

    pub(super) fn can_gate(
        &self,
        branch: &Expr,
        wants_value: bool,
        collections: &mut Vec<Ident>,
    ) -> bool {
        let has_jumps = Jumps::leave(&[Stmt::Expr(branch.clone(), None)]);
        let is_labelled = matches!(branch, Expr::Block(block) if block.label.is_some());
        let can_gate_arm = |body: control::Body| {
            let patterns = body.bindings();
            let locals = patterns.iter().map(|(name, _)| name.clone()).collect();
            patterns.iter().all(|(_, mutable)| !mutable)
                && self.can_gate_arm(&body.statements, wants_value, collections, locals)
        };
        !control::is_loop(branch)
            && !has_jumps
            && !is_labelled
            && control::bodies(branch).into_iter().all(can_gate_arm)
    }

    fn can_gate_arm(
        &self,
        statements: &[Stmt],
        wants_value: bool,
        collections: &mut Vec<Ident>,
        mut locals: Vec<Ident>,
    ) -> bool {
        let (from_patterns, mut captured) = (locals.len(), Vec::new());
        for (index, statement) in statements.iter().enumerate() {
            let is_tail = wants_value
                && index + 1 == statements.len()
                && matches!(statement, Stmt::Expr(_, None));
            let macro_call;
            let (expr, declared) = match statement {
                Stmt::Local(local @ syn::Local { init: Some(init), .. }) => {
                    (&*init.expr, Some(patterns::of_let(local)))
                }
                Stmt::Expr(expr, _) => (expr, None),
                Stmt::Macro(call) => {
                    macro_call =
                        Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.mac.clone() });
                    (&macro_call, None)
                }
                _ => return false,
            };
            if !self.uses_collections(expr, collections) {
                // Captured variables are moved out at the arm's end, so none may change or borrow another.
                let mentions = names::mentions(expr);
                let changes = mentions.iter().any(|m| {
                    let variable =
                        self.names.resolve(&m.name).filter(|_| captured.contains(&m.name));
                    let is_written =
                        m.usage.surely_writes() && variable.is_some_and(|v| self.may_change(v, m));
                    is_written || matches!(m.usage, Usage::Replaced | Usage::Mutated)
                });
                let borrows = declared.is_some()
                    && mentions.iter().any(|m| locals[from_patterns..].contains(&m.name));
                let declared = declared.unwrap_or_default();
                let clashes = declared.iter().any(|(name, mutable)| {
                    *mutable || locals.contains(name) || collections.contains(name)
                });
                if changes || borrows || clashes || (is_tail && !diverges(statements)) {
                    return false;
                }
                locals.extend(declared.into_iter().map(|(name, _)| name));
                continue;
            }
            captured.extend(names::mentions(expr).into_iter().map(|mention| mention.name));
            let (value, is_wanted) = match bare(expr) {
                Expr::Assign(assign) if name_of(&assign.left).is_some() => {
                    (bare(&assign.right), true)
                }
                other => (other, is_tail || declared.is_some()),
            };
            let mut obstacle =
                Obstacle { lowering: self, collections, locals: &locals, found: false };
            let mut value = value.clone();
            let is_branch = !control::bodies(&value).is_empty();
            match control::header(&mut value) {
                Some(header) => obstacle.found = self.uses_collections(header, collections),
                None if is_branch => {}
                None => obstacle.visit_expr(&value),
            }
            let has_plain_part = matches!(&value, Expr::Tuple(tuple) if !tuple.elems.iter().all(|e| self.uses_collections(e, collections)));
            if obstacle.found
                || has_plain_part
                || (is_branch && !self.can_gate(&value, is_wanted, collections))
            {
                return false;
            }
            collections.extend(declared.into_iter().flatten().map(|(name, _)| name));
        }
        true
    }

    pub(super) fn gated(&mut self, branch: &Expr, wants_value: bool) -> Meaning {
        let span = control::keyword(branch).1;
        let mentions = names::mentions(branch);
        let (is_outermost, since) = (self.arms.open.is_empty(), self.program.next_op());
        if is_outermost {
            let statement = Statement { since, ..Statement::default() };
            self.arms.statement =
                Some((self.add_statement(statement, &mentions, false, span).0, Vec::new()));
        }
        let bodies = control::bodies(branch);
        let flags: Vec<VarId> =
            bodies.iter().map(|_| self.exported("taken", false, span)).collect();
        let assigned = self.assigned(&mentions);
        let mut versions: Vec<Vec<Collection>> = vec![Vec::new(); assigned.len()];
        let (mut tails, mut blocks) = (Vec::new(), Vec::new());
        for (body, &flag) in bodies.iter().zip(&flags) {
            let scope = self.names.depth();
            self.arms.open.push(Arm {
                flag,
                flags: flags.clone(),
                since: self.program.next_op(),
                statements: TokenStream::new(),
                locals: Vec::new(),
            });
            self.bind_in_arm(body.bindings());
            match self.statements(&body.statements, wants_value) {
                Meaning::Plain(expr) => {
                    _ = self.plain_statement(Stmt::Expr(expr, Some(syn::token::Semi::default())))
                }
                Meaning::Nothing if diverges(&body.statements) => {}
                tail => tails.push(self.parts_here(tail, span)),
            }
            for ((binding, before), versions) in assigned.iter().zip(&mut versions) {
                let now = self.names.held(*binding).unwrap_or_else(|| before.clone());
                self.outputs.mark_used(&now);
                versions.push(self.bring_here(&now, span));
                self.names.hold(*binding, Meaning::Collection(before.clone()));
            }
            self.names.leave(scope);
            blocks.extend(self.arms.open.pop().map(|arm| self.close_arm(arm, span)));
        }
        self.close_branch(control::rebuild(branch, &blocks), since, span);
        for ((binding, _), versions) in assigned.into_iter().zip(versions) {
            let merged = self.flatten(&versions, Site::hidden(span));
            let merged = self.outputs.watch(merged, span);
            self.rebind(binding, merged, span);
        }
        self.merge_tails(tails, span)
    }

    /// The collections that an arm gives, and whether as a tuple. `None` after a mistake.
    fn parts_here(&mut self, tail: Meaning, span: Span) -> Option<(Vec<Collection>, bool)> {
        self.outputs.give_up(&tail).then_some(())?;
        let is_tuple = matches!(tail, Meaning::Tuple(_));
        let parts = if let Meaning::Tuple(parts) = tail { parts } else { vec![tail] };
        let here = |part: Meaning| match part {
            Meaning::Collection(collection) => Some(self.bring_here(&collection, span)),
            _ => None,
        };
        Some((parts.into_iter().filter_map(here).collect(), is_tuple))
    }

    fn merge_tails(&mut self, tails: Vec<Option<(Vec<Collection>, bool)>>, span: Span) -> Meaning {
        let Some(tails) = tails.into_iter().collect::<Option<Vec<_>>>() else {
            return Meaning::Mistake;
        };
        let Some(&(ref first, is_tuple)) = tails.iter().find(|(parts, _)| !parts.is_empty()) else {
            return Meaning::Nothing;
        };
        if tails.iter().any(|(parts, tuple)| (parts.len(), *tuple) != (first.len(), is_tuple)) {
            return self.mismatched_arms(span, true);
        }
        let merge = |index: usize| {
            let versions: Vec<Collection> =
                tails.iter().map(|(parts, _)| parts[index].clone()).collect();
            self.flatten(&versions, Site::hidden(span))
        };
        let merged = (0..first.len()).map(merge).collect();
        self.results(merged, span)
    }

    /// A variable that the branch's statement declares and an arm sets.
    fn exported(&mut self, role: &str, optional: bool, span: Span) -> VarId {
        let variable = self.hidden(role, span);
        self.program.variables[variable].optional = optional;
        if let Some((statement, _)) = self.arms.statement {
            self.define(variable, statement);
        }
        if let Some((_, exported)) = self.arms.statement.as_mut().filter(|_| !optional) {
            exported.push(variable);
        }
        variable
    }

    pub(super) fn bind_in_arm(&mut self, declared: Vec<(Ident, bool)>) {
        for (name, _) in declared {
            let variable = self.exported("local", true, name.span());
            self.arms
                .open
                .last_mut()
                .into_iter()
                .for_each(|arm| arm.locals.push((name.clone(), variable)));
            self.names.bind(name, Binding::Variable(variable));
        }
    }

    fn close_arm(&mut self, arm: Arm, span: Span) -> TokenStream {
        let mut block = arm.statements;
        for (name, variable) in arm.locals {
            let ops = self.program.ops.iter();
            let mut code = ops.flat_map(|op| self.program.code_of(&op.work));
            if code.any(|code| code.captures.iter().any(|capture| capture.variable == variable)) {
                let holder = &self.program.variables[variable].ident;
                block.extend(quote_spanned!(generated(span)=> #holder = __flume::Some(#name);));
                self.arms.statement.iter_mut().for_each(|(_, exported)| exported.push(variable));
            }
        }
        let flag = &self.program.variables[arm.flag].ident;
        // The flag comes first, since the arm may end in a panic.
        quote_spanned!(generated(span)=> #flag = true; #block)
    }

    fn close_branch(&mut self, branch: TokenStream, since: OpId, span: Span) {
        if !self.arms.open.is_empty() {
            self.add_to_arm(branch, since);
        } else if let Some((op, exported)) = self.arms.statement.take() {
            let declarations = exported.iter().map(|&variable| {
                let variable = &self.program.variables[variable];
                let (ident, unset) = (
                    &variable.ident,
                    if variable.optional { quote!(__flume::None) } else { quote!(false) },
                );
                quote_spanned!(generated(span)=> let mut #ident = #unset;)
            });
            let tokens = quote!(#(#declarations)* #branch);
            let statement = self.statement_mut(op);
            (statement.tokens, statement.declares) = (tokens, exported);
        }
    }

    /// Takes a collection from outside the current arm into it.
    pub(super) fn through_gates(&mut self, mut collection: Collection, span: Span) -> Collection {
        let inside = self
            .arms
            .open
            .iter()
            .position(|arm| Some(arm.flag) == collection.guard)
            .map_or(0, |depth| depth + 1);
        for depth in inside..self.arms.open.len() {
            let (flag, flags) = (self.arms.open[depth].flag, self.arms.open[depth].flags.clone());
            let key = (flags[0], collection.port);
            if !self.arms.gates.contains_key(&key) {
                // One gate serves all the arms, so that an element moves into its arm uncloned.
                let inner = self.arms.open.split_off(depth);
                let gate =
                    Element::Gate(flags.iter().map(|&flag| self.reference_to(flag)).collect());
                let outputs = self.apply(gate, Site::hidden(span), &collection, flags.len());
                self.arms.open.extend(inner);
                self.arms.gates.insert(key, outputs);
            }
            let arm = flags.iter().position(|&other| other == flag).unwrap_or_default();
            collection = Collection { guard: Some(flag), ..self.arms.gates[&key][arm].clone() };
        }
        collection
    }
}
