//! `return`, `break` and `continue` in the user's plain statements.

use proc_macro2::Span;
use quote::{ToTokens, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt};

use super::{expression, generated};

/// Finds `return`, and any `break` or `continue` that leaves the code that it is given.
#[derive(Default)]
pub struct Jumps {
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

/// The generated driver returns a `Result`, so a job's `return x` becomes `return Ok(x)`, and
/// the error that `bail!` or `ensure!` returns is caught and passed through `?`.
#[derive(Default)]
pub struct Returns(pub Vec<Span>);

fn caught(call: &syn::Macro) -> Option<Expr> {
    let name = &call.path.segments.last()?.ident;
    let span = generated(name.span());
    Some(expression(match name.to_string().as_str() {
        "bail" => {
            quote_spanned!(span=> match __flume::attempt::<__flume::Infallible, _>(|| { #call; })? {})
        }
        "ensure" => quote_spanned!(span=> __flume::attempt(|| { #call; __flume::Ok(()) })?),
        _ => return None,
    }))
}

impl VisitMut for Returns {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(call) = statement
            && let Some(expr) = caught(&call.mac)
        {
            let attributes = &call.attrs;
            *statement =
                Stmt::Expr(expression(quote::quote!(#(#attributes)* #expr)), call.semi_token);
        }
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Macro(call) = expr
            && let Some(caught) = caught(&call.mac)
        {
            *expr = caught;
        }
        if !matches!(expr, Expr::Closure(_) | Expr::Async(_)) {
            visit_mut::visit_expr_mut(self, expr);
        }
        if let Expr::Return(exit) = expr {
            let span = exit.return_token.span;
            let value = exit
                .expr
                .take()
                .map_or_else(|| quote_spanned!(span=> ()), ToTokens::into_token_stream);
            exit.expr =
                Some(Box::new(expression(quote_spanned!(generated(span)=> __flume::Ok(#value)))));
            self.0.push(span);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
