//! Recognizes a key function that only picks and arranges parts of its element.

use syn::{Expr, Stmt};

use super::{bare, callee};

/// Whether `key` calls no function, so that it is cheap and gives the same key each time.
pub fn is_projection(key: &Expr) -> bool {
    matches!(bare(key), Expr::Closure(closure) if calls_nothing(&closure.body))
}

fn calls_nothing(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Field(field) => calls_nothing(&field.base),
        Expr::Unary(unary) => calls_nothing(&unary.expr),
        Expr::Cast(cast) => calls_nothing(&cast.expr),
        Expr::Reference(reference) => calls_nothing(&reference.expr),
        Expr::Index(index) => calls_nothing(&index.expr) && calls_nothing(&index.index),
        Expr::Binary(binary) => calls_nothing(&binary.left) && calls_nothing(&binary.right),
        Expr::Tuple(tuple) => tuple.elems.iter().all(calls_nothing),
        Expr::Block(block) => {
            matches!(&block.block.stmts[..], [Stmt::Expr(tail, None)] if calls_nothing(tail))
        }
        Expr::Call(call) => {
            let name = callee(call).and_then(|path| path.segments.last());
            name.is_some_and(|last| last.ident == "Reverse" || last.ident == "Some")
                && call.args.iter().all(calls_nothing)
        }
        _ => false,
    }
}
