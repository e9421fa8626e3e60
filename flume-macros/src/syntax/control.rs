//! Takes loops and branches apart into their bodies, and puts them back together.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, Pat, Stmt};

use super::{bare, callee, generated, patterns};

/// A loop's body or a branch's arm.
pub struct Body {
    pub patterns: Vec<Pat>,
    pub statements: Vec<Stmt>,
    /// Whether the patterns always match, as a `for` loop's does.
    pub is_irrefutable: bool,
}

impl Body {
    /// The variables of its patterns, and whether each is `mut`.
    pub fn bindings(&self) -> Vec<(syn::Ident, bool)> {
        let of = if self.is_irrefutable { patterns::irrefutable } else { patterns::refutable };
        self.patterns.iter().flat_map(of).collect()
    }
}

pub fn is_loop(expr: &Expr) -> bool {
    matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_))
}

pub fn keyword(expr: &Expr) -> (&'static str, Span) {
    match expr {
        Expr::If(branch) => ("if", branch.if_token.span),
        Expr::Match(branch) => ("match", branch.match_token.span),
        Expr::ForLoop(each) => ("for", each.for_token.span),
        Expr::While(each) => ("while", each.while_token.span),
        Expr::Loop(each) => ("loop", each.loop_token.span),
        other => ("block", other.span()),
    }
}

/// What is evaluated once, before any body.
pub fn header(expr: &mut Expr) -> Option<&mut Expr> {
    match expr {
        Expr::If(branch) => Some(&mut branch.cond),
        Expr::Match(branch) => Some(&mut branch.expr),
        Expr::ForLoop(each) => Some(&mut each.expr),
        _ => None,
    }
}

/// The tests that `&&` joins.
pub fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match condition {
        Expr::Binary(both) if matches!(both.op, syn::BinOp::And(_)) => {
            [conjuncts(&both.left), conjuncts(&both.right)].concat()
        }
        one => vec![one],
    }
}

fn tested(condition: &Expr) -> Vec<Pat> {
    match condition {
        Expr::Let(test) => vec![(*test.pat).clone()],
        Expr::Binary(both) => [tested(&both.left), tested(&both.right)].concat(),
        _ => Vec::new(),
    }
}

fn statements(body: &Expr) -> Vec<Stmt> {
    match body {
        Expr::Block(block) if block.label.is_none() => block.block.stmts.clone(),
        other => vec![Stmt::Expr(other.clone(), None)],
    }
}

/// Empty if `expr` is neither a loop, a branch nor a block. An `if` always has two.
pub fn bodies(expr: &Expr) -> Vec<Body> {
    let is_irrefutable = matches!(bare(expr), Expr::ForLoop(_));
    let of = |patterns, statements| Body { patterns, statements, is_irrefutable };
    let body = |patterns, block: &syn::Block| of(patterns, block.stmts.clone());
    match bare(expr) {
        Expr::If(branch) => {
            let otherwise = branch.else_branch.iter().flat_map(|(_, body)| statements(body));
            let otherwise = of(Vec::new(), otherwise.collect());
            vec![body(tested(&branch.cond), &branch.then_branch), otherwise]
        }
        Expr::Match(branch) => {
            let arm = |arm: &syn::Arm| of(vec![arm.pat.clone()], statements(&arm.body));
            branch.arms.iter().map(arm).collect()
        }
        Expr::ForLoop(each) => vec![body(vec![(*each.pat).clone()], &each.body)],
        Expr::While(each) => vec![body(tested(&each.cond), &each.body)],
        Expr::Loop(each) => vec![body(Vec::new(), &each.body)],
        Expr::Block(block) => vec![body(Vec::new(), &block.block)],
        _ => Vec::new(),
    }
}

/// `expr` with `bodies` in place of its own.
pub fn rebuild(expr: &Expr, bodies: &[TokenStream]) -> TokenStream {
    let span = generated(keyword(expr).1);
    let blocks: Vec<TokenStream> =
        bodies.iter().map(|body| quote_spanned!(span=> { #body })).collect();
    match expr {
        Expr::If(syn::ExprIf { cond, .. }) => quote_spanned!(span=> if #cond #(#blocks) else *),
        Expr::Match(syn::ExprMatch { expr, arms, .. }) => {
            let patterns = arms.iter().map(|arm| &arm.pat);
            quote_spanned!(span=> match #expr { #(#patterns => #blocks)* })
        }
        Expr::ForLoop(syn::ExprForLoop { label, pat, expr, .. }) => {
            quote_spanned!(span=> #label for #pat in #expr #(#blocks)*)
        }
        Expr::While(syn::ExprWhile { label, cond, .. }) => {
            quote_spanned!(span=> #label while #cond #(#blocks)*)
        }
        Expr::Loop(syn::ExprLoop { label, .. }) => quote_spanned!(span=> #label loop #(#blocks)*),
        Expr::Block(syn::ExprBlock { label, .. }) => quote_spanned!(span=> #label #(#blocks)*),
        _ => TokenStream::new(),
    }
}

/// `while test { .. }` as a `loop` that starts with the test, so that it is planned with the body.
pub fn test_inside(each: &syn::ExprWhile) -> syn::Result<Expr> {
    let syn::ExprWhile { label, cond, body, while_token, .. } = each;
    let span = generated(while_token.span);
    let keyword = syn::token::Loop(while_token.span);
    let test = match &**cond {
        Expr::Binary(_) if !tested(cond).is_empty() => {
            return syn::parse2(
                quote_spanned!(span=> #label #keyword { if #cond #body else { break; } }),
            );
        }
        Expr::Let(test) => quote_spanned!(span=> #test else { break };),
        other => quote_spanned!(span=> if !(#other) { break; }),
    };
    let body = &body.stmts;
    syn::parse2(quote_spanned!(span=> #label #keyword { #test #(#body)* }))
}

/// Whether statements end in a way that gives no value.
pub fn diverges(statements: &[Stmt]) -> bool {
    match statements.last() {
        Some(Stmt::Expr(last, _)) => match bare(last) {
            Expr::Try(question) => {
                matches!(bare(&question.expr), Expr::Call(call) if callee(call).is_some_and(|f| f.is_ident("Err")))
            }
            last => matches!(
                last,
                Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) | Expr::Macro(_)
            ),
        },
        last => matches!(last, Some(Stmt::Macro(_))),
    }
}
