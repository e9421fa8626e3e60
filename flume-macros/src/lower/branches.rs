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

use super::expressions::chain;
use super::graph::Site;
use super::interface::Returned;
use super::program::{Element, Statement};
use super::regions::diverges;
use super::{Arm, Binding, Collection, Lowering, Meaning};
use crate::syntax::control;
use crate::syntax::jumps::Jumps;
use crate::syntax::names::{self, Usage};
use crate::syntax::operators::{self, Family};
use crate::syntax::{bare, callee, generated, name_of, path_text};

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
                let operator = operators::method(&call.method.to_string());
                let is_own = self.lowering.uses_collections(chain(expr).0, self.collections);
                operator.is_some_and(|o| {
                    is_own
                        && (o.family == Family::Value || (o.name == "write" && moves_local(expr)))
                })
            }
            Expr::Call(call) => callee(call).map(path_text).is_some_and(|name| {
                match self.lowering.transforms.get(&name) {
                    Some(transform) => {
                        transform.results.iter().any(|result| matches!(result, Returned::Value))
                    }
                    None => (name == "from_iter" || name == "read") && moves_local(expr),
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
            let patterns: Vec<(Ident, bool)> =
                body.patterns.iter().flat_map(names::bindings).collect();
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
        let patterns = locals.len();
        for (index, statement) in statements.iter().enumerate() {
            let is_tail = wants_value
                && index + 1 == statements.len()
                && matches!(statement, Stmt::Expr(_, None));
            let macro_call;
            let (expr, declared) = match statement {
                Stmt::Local(syn::Local { init: Some(init), pat, .. }) => {
                    (&*init.expr, Some(names::bindings(pat)))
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
                let changes =
                    mentions.iter().any(|m| matches!(m.usage, Usage::Replaced | Usage::Mutated));
                let borrows = declared.is_some()
                    && mentions.iter().any(|m| locals[patterns..].contains(&m.name));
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
        let is_outermost = self.arms.is_empty();
        if is_outermost {
            let statement = Statement { since: self.program.ops.len(), ..Statement::default() };
            self.arms_statement =
                Some((self.add_statement(statement, &mentions, false, span).0, Vec::new()));
        }
        let bodies = control::bodies(branch);
        let flags: Vec<usize> =
            bodies.iter().map(|_| self.exported("taken", false, span)).collect();
        let assigned = self.assigned(&mentions);
        let mut versions: Vec<Vec<Collection>> = vec![Vec::new(); assigned.len()];
        let (mut tails, mut blocks) = (Vec::new(), Vec::new());
        for (body, &flag) in bodies.iter().zip(&flags) {
            let scope = self.scope.len();
            self.arms.push(Arm {
                flag,
                flags: flags.clone(),
                statements: TokenStream::new(),
                locals: Vec::new(),
            });
            self.bind_in_arm(body.patterns.iter().flat_map(names::bindings).collect());
            match self.statements(&body.statements, wants_value) {
                Meaning::Plain(expr) => {
                    _ = self.plain_statement(Stmt::Expr(expr, Some(syn::token::Semi::default())))
                }
                Meaning::Nothing if diverges(&body.statements) => {}
                tail => tails.push(self.parts_here(tail, span)),
            }
            for ((binding, before), versions) in assigned.iter().zip(&mut versions) {
                let now = self.held(*binding).unwrap_or_else(|| before.clone());
                self.mark_used(&now);
                versions.push(self.bring_here(&now, span));
                self.hold(*binding, Meaning::Collection(before.clone()));
            }
            self.scope.truncate(scope);
            blocks.extend(self.arms.pop().map(|arm| self.close_arm(arm, span)));
        }
        self.close_branch(control::rebuild(branch, &blocks), is_outermost, span);
        for ((binding, _), versions) in assigned.into_iter().zip(versions) {
            let merged = self.flatten(&versions, Site::hidden(span));
            let merged = self.watched(merged, span);
            self.rebind(binding, merged, span);
        }
        self.merge_tails(tails, span)
    }

    /// The collections that an arm gives, and whether as a tuple. `None` after a mistake.
    fn parts_here(&mut self, tail: Meaning, span: Span) -> Option<(Vec<Collection>, bool)> {
        self.give_up(&tail).then_some(())?;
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
    fn exported(&mut self, role: &str, optional: bool, span: Span) -> usize {
        let variable = self.hidden(role, span);
        self.program.variables[variable].optional = optional;
        if let Some((statement, _)) = self.arms_statement {
            self.define(variable, statement);
        }
        if let Some((_, exported)) = self.arms_statement.as_mut().filter(|_| !optional) {
            exported.push(variable);
        }
        variable
    }

    pub(super) fn bind_in_arm(&mut self, declared: Vec<(Ident, bool)>) {
        for (name, _) in declared {
            let variable = self.exported("local", true, name.span());
            self.arms
                .last_mut()
                .into_iter()
                .for_each(|arm| arm.locals.push((name.clone(), variable)));
            self.scope.push((name, Binding::Variable(variable)));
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
                self.arms_statement.iter_mut().for_each(|(_, exported)| exported.push(variable));
            }
        }
        let flag = &self.program.variables[arm.flag].ident;
        // The flag comes first, since the arm may end in a panic.
        quote_spanned!(generated(span)=> #flag = true; #block)
    }

    fn close_branch(&mut self, branch: TokenStream, is_outermost: bool, span: Span) {
        if let Some(arm) = self.arms.last_mut() {
            arm.statements.extend(branch);
        } else if let Some((op, exported)) = self.arms_statement.take_if(|_| is_outermost) {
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
            .iter()
            .position(|arm| Some(arm.flag) == collection.guard)
            .map_or(0, |depth| depth + 1);
        for depth in inside..self.arms.len() {
            let (flag, flags) = (self.arms[depth].flag, self.arms[depth].flags.clone());
            let key = (flags[0], collection.port);
            if !self.gates.contains_key(&key) {
                // One gate serves all the arms, so that an element moves into its arm uncloned.
                let inner = self.arms.split_off(depth);
                let gate =
                    Element::Gate(flags.iter().map(|&flag| self.reference_to(flag)).collect());
                let outputs = self.apply(gate, Site::hidden(span), &collection, flags.len());
                self.arms.extend(inner);
                self.gates.insert(key, outputs);
            }
            let arm = flags.iter().position(|&other| other == flag).unwrap_or_default();
            collection = Collection { guard: Some(flag), ..self.gates[&key][arm].clone() };
        }
        collection
    }
}
