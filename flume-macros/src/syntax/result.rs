//! The expression that a function's body ends in.

use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ReturnType, Stmt, Type};

/// `body`, with a last `return x;` written as `x`, and a last `panic!(..);` without its semicolon.
pub fn ending_in_result(body: &[Stmt]) -> Vec<Stmt> {
    let mut body = body.to_vec();
    match body.last_mut() {
        Some(Stmt::Expr(Expr::Return(exit), _)) => {
            let tail = exit.expr.take().map(|value| Stmt::Expr(*value, None));
            body.pop();
            body.extend(tail);
        }
        Some(Stmt::Macro(call)) if never_returns(&call.mac) => call.semi_token = None,
        _ => {}
    }
    body
}

pub fn never_returns(call: &syn::Macro) -> bool {
    let names = ["panic", "todo", "unimplemented", "unreachable", "bail"];
    call.path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

/// Whether the end of `statements` may be out of reach, and with it the code that hands on a result.
pub fn may_never_end(statements: &[Stmt]) -> bool {
    fn leaves(expr: &Expr) -> bool {
        match super::bare(expr) {
            Expr::Return(_) | Expr::Loop(_) => true,
            Expr::Macro(call) => never_returns(&call.mac),
            other => {
                let bodies = super::control::bodies(other);
                !bodies.is_empty() && bodies.iter().all(|body| may_never_end(&body.statements))
            }
        }
    }
    match statements.last() {
        Some(Stmt::Expr(last, _)) => leaves(last),
        Some(Stmt::Macro(call)) => never_returns(&call.mac),
        _ => false,
    }
}

/// Has each `collect()` in a job's result give the container that is declared for it, as an
/// iterator's would. Elsewhere it gives a `Vec`, since nothing may say what else.
pub fn collect_as_declared(body: &mut [Stmt], output: &ReturnType) {
    if let ReturnType::Type(_, ty) = output {
        tail(body, Some(ty));
        body.iter_mut().for_each(|statement| EarlyResults(ty).visit_stmt_mut(statement));
    }
}

struct EarlyResults<'a>(&'a Type);

impl VisitMut for EarlyResults<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) => {}
            Expr::Return(syn::ExprReturn { expr: Some(value), .. }) => expect(value, Some(self.0)),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn tail(statements: &mut [Stmt], ty: Option<&Type>) {
    if let Some(Stmt::Expr(last, None)) = statements.last_mut() {
        expect(last, ty);
    }
}

/// With no `ty`, only rustc knows the type.
fn expect(expr: &mut Expr, ty: Option<&Type>) {
    match expr {
        Expr::MethodCall(call) if call.method == "collect" && ty.is_none_or(is_other_container) => {
            call.turbofish.get_or_insert_with(|| syn::parse_quote!(::<_>));
        }
        Expr::Tuple(tuple) => {
            for (index, part) in tuple.elems.iter_mut().enumerate() {
                expect(
                    part,
                    if let Some(Type::Tuple(ty)) = ty { ty.elems.get(index) } else { None },
                );
            }
        }
        Expr::Struct(record) => {
            record.fields.iter_mut().for_each(|field| expect(&mut field.expr, None));
        }
        Expr::Call(call)
            if super::callee(call).is_some_and(|f| f.is_ident("Some") || f.is_ident("Ok")) =>
        {
            call.args.iter_mut().for_each(|argument| expect(argument, None));
        }
        Expr::Paren(inner) => expect(&mut inner.expr, ty),
        Expr::Group(inner) => expect(&mut inner.expr, ty),
        Expr::Block(block) => tail(&mut block.block.stmts, ty),
        Expr::If(branch) => {
            tail(&mut branch.then_branch.stmts, ty);
            branch.else_branch.iter_mut().for_each(|(_, otherwise)| expect(otherwise, ty));
        }
        Expr::Match(branch) => branch.arms.iter_mut().for_each(|arm| expect(&mut arm.body, ty)),
        _ => {}
    }
}

/// `value`, a name that the macro made for `written`, as an expression that rustc locates from the first
/// token of `written` to the last. Its suggestions for a wrong type then fit the user's code.
pub fn located_at(value: &Expr, written: &syn::ExprMethodCall) -> Expr {
    let first = written.to_token_stream().into_iter().next();
    let first = first.map_or_else(Span::call_site, |token| token.span());
    let last = written.paren_token.span.close();
    let (tuple, index) = (quote_spanned!(first=> (#value,)), syn::Index { index: 0, span: last });
    let field = quote_spanned!(last=> .#index);
    super::expression(quote!(#tuple #field))
}

pub fn is_other_container(ty: &Type) -> bool {
    matches!(ty, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident != "Vec"))
}
