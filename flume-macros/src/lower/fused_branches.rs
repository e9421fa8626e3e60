//! Branches whose arms stay in the enclosing graph, each behind a flag.
//!
//! The real `if` runs only an arm's plain statements, sets its flag, and hands out the variables
//! that its closures capture. Records then flow into the arm from the stage that makes them, so
//! nothing is stored and no type has to serialize. An arm that waits for a value, loops or jumps
//! cannot be planned this way, and is a region.

use proc_macro2::{Span, TokenStream};
use syn::{Expr, Stmt};

use super::Lowering;
use super::graph::{Arm, Site};
use super::meaning::{Collection, Meaning};
use crate::program::{Statement, VarId};
use crate::syntax::control::diverges;
use crate::syntax::{control, names};

impl Lowering<'_> {
    pub(super) fn fused_branch(&mut self, branch: &Expr, wants_value: bool) -> Meaning {
        let span = control::keyword(branch).1;
        let mentions = names::mentions(branch);
        let (is_outermost, since) = (self.graph.arms.open.is_empty(), self.graph.program.next_op());
        if is_outermost {
            let statement = Statement { since, ..Statement::default() };
            self.graph.arms.statement =
                Some((self.graph.add_statement(statement, &mentions, false, span).0, Vec::new()));
        }
        let bodies = control::bodies(branch);
        let flags: Vec<VarId> =
            bodies.iter().map(|_| self.graph.arm_variable("taken", false, span)).collect();
        let assigned = self.graph.variables.names.assigned(&mentions);
        let mut versions: Vec<Vec<Collection>> = vec![Vec::new(); assigned.len()];
        let late = self.graph.variables.names.first_assigned(branch, &mentions);
        let certain = late.iter().filter(|variable| variable.is_certain);
        let mut first_versions: Vec<_> = certain.map(|it| (it.binding, Vec::new())).collect();
        let (mut tails, mut blocks) = (Vec::new(), Vec::new());
        for (body, &flag) in bodies.iter().zip(&flags) {
            let scope = self.graph.variables.names.depth();
            self.graph.arms.open.push(Arm {
                flag,
                flags: flags.clone(),
                since: self.graph.program.next_op(),
                statements: TokenStream::new(),
                locals: Vec::new(),
            });
            self.graph.bind_in_arm(body.bindings());
            match self.statements(&body.statements, wants_value) {
                Meaning::Plain(expr) => {
                    _ = self.plain_statement(Stmt::Expr(expr, Some(syn::token::Semi::default())))
                }
                Meaning::Nothing if diverges(&body.statements) => {}
                tail => tails.push(self.parts_here(tail, span)),
            }
            for ((binding, before), versions) in assigned.iter().zip(&mut versions) {
                let now =
                    self.graph.variables.names.held(*binding).unwrap_or_else(|| before.clone());
                self.outputs.mark_used(&now);
                versions.push(self.graph.bring_here(&now, span));
                self.graph.variables.names.hold(*binding, Meaning::Collection(before.clone()));
            }
            for (binding, versions) in &mut first_versions {
                if let Some(now) = self.graph.variables.names.held(*binding) {
                    self.outputs.mark_used(&now);
                    versions.push(self.graph.bring_here(&now, span));
                }
            }
            self.graph.variables.names.leave(scope);
            self.graph.variables.names.unassign(&late);
            blocks.extend(self.graph.arms.open.pop().map(|arm| self.graph.close_arm(arm, span)));
        }
        self.graph.close_branch(control::rebuild(branch, &blocks), since, span);
        let bindings = assigned.into_iter().map(|(binding, _)| binding);
        for (binding, versions) in bindings.zip(versions).chain(first_versions) {
            if versions.is_empty() {
                self.graph.variables.names.hold(binding, Meaning::Mistake);
                continue;
            }
            let merged = self.graph.flatten(&versions, Site::hidden(span));
            let merged = self.outputs.watch(merged, span);
            self.carried.rebind(&mut self.graph, &mut self.outputs, binding, merged, span);
        }
        self.merge_tails(tails, span)
    }

    /// The collections that an arm gives, and whether as a tuple. `None` after a mistake.
    fn parts_here(&mut self, tail: Meaning, span: Span) -> Option<(Vec<Collection>, bool)> {
        self.outputs.give_up(&tail).then_some(())?;
        let is_tuple = matches!(tail, Meaning::Tuple(_));
        let parts = if let Meaning::Tuple(parts) = tail { parts } else { vec![tail] };
        let here = |part: Meaning| match part {
            Meaning::Collection(collection) => Some(self.graph.bring_here(&collection, span)),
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
            self.graph.flatten(&versions, Site::hidden(span))
        };
        let merged = (0..first.len()).map(merge).collect();
        self.outputs.watch_all(merged, span)
    }
}
