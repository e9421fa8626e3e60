//! Decides whether the arms of a branch can stay in the enclosing graph.

use syn::visit::Visit;
use syn::{Expr, Ident, Stmt};

use super::Recognizer;
use crate::program::interface::Returned;
use crate::syntax::control::diverges;
use crate::syntax::jumps::Jumps;
use crate::syntax::names::Usage;
use crate::syntax::operators::{Kind, Sink, Source};
use crate::syntax::{bare, callee, chain, control, name_of, names, operators, path_text, patterns};

/// Looks for what gives a value, or takes an argument that it may have to move.
struct Obstacle<'a> {
    recognizer: Recognizer<'a>,
    collections: &'a [Ident],
    locals: &'a [Ident],
    found: bool,
}

impl Visit<'_> for Obstacle<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let moves_local = |argument: &Expr| {
            names::mentions(argument).iter().any(|m| self.locals.contains(&m.name))
        };
        self.found |= match expr {
            Expr::Closure(_) => return,
            Expr::MethodCall(call) => {
                let is_own = self.recognizer.uses_collections(chain(expr).0, self.collections);
                let kind = operators::kind_of(call).filter(|_| is_own);
                matches!(kind, Some(Kind::Value(_)))
                    || kind == Some(Kind::Sink(Sink::Custom)) && moves_local(expr)
            }
            Expr::Call(call) => callee(call).map(path_text).is_some_and(|name| {
                match self.recognizer.transforms.get(&name) {
                    Some(transform) => {
                        transform.results.iter().any(|result| matches!(result, Returned::Value))
                    }
                    None => operators::source(&name).is_some_and(|source| {
                        matches!(source.kind, Kind::Source(Source::Iterator | Source::Custom))
                            && moves_local(expr)
                    }),
                }
            }),
            Expr::Macro(_) => self.recognizer.uses_collections(expr, self.collections),
            other => {
                !control::bodies(other).is_empty()
                    && self.recognizer.uses_collections(other, self.collections)
            }
        };
        syn::visit::visit_expr(self, expr);
    }
}

impl Recognizer<'_> {
    /// `collections` are those that an arm has declared so far.
    fn uses_collections(&self, expr: &Expr, collections: &[Ident]) -> bool {
        self.touches(expr)
            || names::mentions(expr).iter().any(|m| !m.in_closure && collections.contains(&m.name))
    }

    pub fn can_fuse(&self, branch: &Expr, wants_value: bool, collections: &mut Vec<Ident>) -> bool {
        let has_jumps = Jumps::leave(&[Stmt::Expr(branch.clone(), None)]);
        let is_labelled = matches!(branch, Expr::Block(block) if block.label.is_some());
        let can_gate_arm = |body: control::Body| {
            let patterns = body.bindings();
            let locals = patterns.iter().map(|(name, _)| name.clone()).collect();
            patterns.iter().all(|(_, mutable)| !mutable)
                && self.can_fuse_arm(&body.statements, wants_value, collections, locals)
        };
        !control::is_loop(branch)
            && !has_jumps
            && !is_labelled
            && control::bodies(branch).into_iter().all(can_gate_arm)
    }

    fn can_fuse_arm(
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
                    let variable = self
                        .variables
                        .names
                        .resolve(&m.name)
                        .filter(|_| captured.contains(&m.name));
                    let is_written = m.usage.surely_writes()
                        && variable.is_some_and(|v| self.variables.may_change(v, m));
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
                Obstacle { recognizer: *self, collections, locals: &locals, found: false };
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
                || (is_branch && !self.can_fuse(&value, is_wanted, collections))
            {
                return false;
            }
            collections.extend(declared.into_iter().flatten().map(|(name, _)| name));
        }
        true
    }
}
