//! Lets the closure of a `try_map` use `?` on any error type.

use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprClosure, ReturnType, Stmt};

use super::{bare, callee, generated};

/// Makes `closure` return the runtime's catch-all error where rustc could not infer an error type,
/// and says whether it did.
pub fn widen(closure: &mut ExprClosure) -> bool {
    if !matches!(closure.output, ReturnType::Default) {
        return false;
    }
    let mut widened = closure.body.clone();
    let mut exits = Exits::default();
    exits.visit_expr_mut(&mut widened);
    exits.result(&mut widened);
    let widens = !exits.hidden && (exits.questions || !exits.typed);
    if widens {
        closure.body = widened;
    }
    widens
}

#[derive(Default)]
struct Exits {
    questions: bool,
    /// Some result has an error type of its own.
    typed: bool,
    /// A macro returns an error that cannot be converted from here.
    hidden: bool,
}

impl Exits {
    fn result(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Block(block) => self.block(&mut block.block),
            Expr::If(branch) => {
                self.block(&mut branch.then_branch);
                branch.else_branch.iter_mut().for_each(|(_, otherwise)| self.result(otherwise));
            }
            Expr::Match(branch) => {
                branch.arms.iter_mut().for_each(|arm| self.result(&mut arm.body))
            }
            Expr::Macro(_) | Expr::Return(_) | Expr::Loop(_) => {}
            Expr::Call(call) if takes_any_error(call) => {}
            _ => {
                self.typed = true;
                *expr =
                    Expr::Verbatim(quote_spanned!(generated(expr.span())=> __flume::widen(#expr)));
            }
        }
    }

    fn block(&mut self, block: &mut syn::Block) {
        if let Some(Stmt::Expr(tail, None)) = block.stmts.last_mut() {
            self.result(tail);
        }
    }
}

/// `Ok(..)` and `Err(...into())`.
fn takes_any_error(call: &syn::ExprCall) -> bool {
    let converts =
        |argument| matches!(bare(argument), Expr::MethodCall(call) if call.method == "into");
    callee(call).is_some_and(|path| {
        path.is_ident("Ok") || (path.is_ident("Err") && call.args.iter().all(converts))
    })
}

impl VisitMut for Exits {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if matches!(expr, Expr::Closure(_) | Expr::Async(_)) {
            return;
        }
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::Try(_) => self.questions = true,
            Expr::Return(exit) => exit.expr.iter_mut().for_each(|value| self.result(value)),
            _ => {}
        }
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        let name = mac.path.segments.last();
        self.hidden |= name.is_some_and(|last| last.ident == "bail" || last.ident == "ensure");
        self.questions |= mac.tokens.clone().into_iter().any(|token| token.to_string() == "?");
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
