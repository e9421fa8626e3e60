//! Rust's rule for whether a variable that was declared without a value has one.

use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Ident, Lifetime};

use super::result::never_returns;
use super::{bare, callee, name_of, same_name};

/// Whether every way to the end of `expr` assigns `name`. In doubt it is `false`.
pub fn always_assigns(expr: &Expr, name: &Ident) -> bool {
    let mut flow = Flow { name, is_assigned: false, is_shadowed: false, targets: Vec::new() };
    flow.visit_expr(expr);
    flow.is_assigned && !flow.is_shadowed
}

struct Flow<'a> {
    name: &'a Ident,
    /// Also true where control cannot reach.
    is_assigned: bool,
    is_shadowed: bool,
    targets: Vec<BreakTarget>,
}

/// An enclosing loop or labelled block.
struct BreakTarget {
    label: Option<Lifetime>,
    is_assigned_at_breaks: bool,
}

impl Flow<'_> {
    fn is_target(&self, place: &Expr) -> bool {
        match bare(place) {
            Expr::Tuple(tuple) => tuple.elems.iter().any(|part| self.is_target(part)),
            other => name_of(other).is_some_and(|name| same_name(name, self.name)),
        }
    }

    /// Visits code that may not run, and says whether the variable is assigned after it if it does.
    fn maybe(&mut self, visit: impl FnOnce(&mut Self)) -> bool {
        let before = self.is_assigned;
        visit(self);
        std::mem::replace(&mut self.is_assigned, before)
    }

    /// Whether the variable is assigned at each `break` out of `body`, and at its end.
    fn breakable(&mut self, label: Option<&syn::Label>, body: &syn::Block) -> (bool, bool) {
        let label = label.map(|label| label.name.clone());
        self.targets.push(BreakTarget { label, is_assigned_at_breaks: true });
        let at_end = self.maybe(|flow| flow.visit_block(body));
        (self.targets.pop().is_some_and(|target| target.is_assigned_at_breaks), at_end)
    }
}

impl Visit<'_> for Flow<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) => {}
            Expr::Assign(assign) => {
                self.visit_expr(&assign.right);
                self.is_assigned |= self.is_target(&assign.left);
            }
            Expr::Binary(both) if matches!(both.op, BinOp::And(_) | BinOp::Or(_)) => {
                self.visit_expr(&both.left);
                self.maybe(|flow| flow.visit_expr(&both.right));
            }
            Expr::If(branch) => {
                self.visit_expr(&branch.cond);
                let in_first = self.maybe(|flow| flow.visit_block(&branch.then_branch));
                branch.else_branch.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
                self.is_assigned &= in_first;
            }
            Expr::Match(branch) => {
                self.visit_expr(&branch.expr);
                let arms = branch.arms.iter().filter(|arm| !self.maybe(|flow| flow.visit_arm(arm)));
                self.is_assigned = arms.count() == 0;
            }
            Expr::ForLoop(each) => {
                self.visit_expr(&each.expr);
                self.breakable(each.label.as_ref(), &each.body);
            }
            Expr::While(each) => {
                self.visit_expr(&each.cond);
                self.breakable(each.label.as_ref(), &each.body);
            }
            Expr::Loop(each) => {
                self.is_assigned = self.breakable(each.label.as_ref(), &each.body).0
            }
            Expr::Block(block) if block.label.is_some() => {
                self.is_assigned =
                    self.breakable(block.label.as_ref(), &block.block) == (true, true);
            }
            Expr::Break(exit) => {
                visit::visit_expr(self, expr);
                let is_left =
                    |it: &&mut BreakTarget| exit.label.is_none() || it.label == exit.label;
                if let Some(target) = self.targets.iter_mut().rfind(is_left) {
                    target.is_assigned_at_breaks &= self.is_assigned;
                }
                self.is_assigned = true;
            }
            Expr::Continue(_) | Expr::Return(_) => self.is_assigned = true,
            Expr::Try(question)
                if let Expr::Call(call) = bare(&question.expr)
                    && callee(call).is_some_and(|path| path.is_ident("Err")) =>
            {
                self.is_assigned = true;
            }
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_local(&mut self, local: &syn::Local) {
        self.visit_pat(&local.pat);
        if let Some(init) = &local.init {
            self.visit_expr(&init.expr);
            self.maybe(|flow| init.diverge.iter().for_each(|(_, exit)| flow.visit_expr(exit)));
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.is_assigned |= never_returns(call);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.is_shadowed |= same_name(&pattern.ident, self.name);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_way_to_the_end_has_to_assign() {
        let assigns = |text| {
            super::always_assigns(&syn::parse_str(text).unwrap(), &quote::format_ident!("x"))
        };
        for sure in [
            "if a { x = b } else if c { (x, y) = d } else { panic!() }",
            "match a { 1 => x = b, 2 => return, _ => Err(e)? }",
            "loop { if a { continue } for _ in b { break } if c { x = d; break } }",
        ] {
            assert!(assigns(sure), "{sure}");
        }
        for unsure in [
            "if a { x = b } else { println!() }",
            "for _ in a { x = b }",
            "loop { let Some(a) = b else { break }; x = a; }",
            "'all: loop { loop { break 'all } x = a; break }",
            "{ let x; x = a; }",
        ] {
            assert!(!assigns(unsure), "{unsure}");
        }
    }
}
