//! Finds the expressions that only borrow, and so can be evaluated again wherever they are used.

use syn::{Expr, UnOp};

use super::Variables;
use crate::syntax::usage::listed;
use crate::syntax::{bare, callee, names};

/// Expressions that can be evaluated again for each part, at no cost and to the same value.
pub fn is_cheap(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) | Expr::Path(_) | Expr::Closure(_) => true,
        Expr::Field(field) => is_cheap(&field.base),
        Expr::Unary(unary) => is_cheap(&unary.expr),
        Expr::Reference(reference) => is_cheap(&reference.expr),
        _ => false,
    }
}

/// Methods that return a borrow of `self` on standard types.
const LENDERS: &str = "as_ref as_deref as_str as_bytes as_slice as_path as_os_str to_str trim \
    trim_start trim_end trim_matches trim_start_matches trim_end_matches trim_ascii strip_prefix \
    strip_suffix split_once rsplit_once split_at parent file_name file_stem extension";

/// Methods that take a view out of an `Option`.
const UNWRAPPERS: &str = "unwrap expect unwrap_or unwrap_or_default";

impl Variables {
    /// Whether `expr` is in a transform, and only borrows from things that do not change.
    pub fn is_view(&self, expr: &Expr) -> bool {
        self.is_transform
            && match bare(expr) {
                Expr::Path(_) => {
                    self.names.variable(expr).is_some_and(|v| self.histories[v].is_view)
                }
                Expr::Field(field) => self.is_view(&field.base),
                Expr::Reference(to) => to.mutability.is_none() && self.is_place(&to.expr),
                Expr::Call(call) => {
                    callee(call).is_some_and(|path| path.is_ident("Some"))
                        && call.args.iter().all(|argument| self.is_view(argument))
                }
                Expr::MethodCall(call) => {
                    let method = call.method.to_string();
                    let lends = listed(LENDERS, &method) && self.is_place(&call.receiver);
                    (lends || listed(UNWRAPPERS, &method) && self.is_view(&call.receiver))
                        && call.args.iter().all(|argument| self.is_operand(argument))
                }
                _ => false,
            }
    }

    /// Whether `expr` is a closure, or a reference to one, that has a new type wherever it is pasted.
    pub fn is_pasted_closure(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Closure(_) => true,
            Expr::Reference(reference) => self.is_pasted_closure(&reference.expr),
            other => {
                (self.names.variable(other).and_then(|v| self.declared[v].recomputed.as_ref()))
                    .is_some_and(|code| matches!(code.expr, Expr::Closure(_)))
            }
        }
    }

    fn is_place(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Path(_) => self.names.variable(expr).is_some_and(|v| !self.declared[v].mutable),
            Expr::Field(field) => self.is_place(&field.base),
            Expr::Index(index) => self.is_place(&index.expr) && self.is_operand(&index.index),
            Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)) && self.is_place(&unary.expr),
            other => self.is_view(other),
        }
    }

    fn is_operand(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Lit(_) => true,
            Expr::Path(_) if self.names.variable(expr).is_none() => true,
            Expr::Reference(to) => to.mutability.is_none() && self.is_operand(&to.expr),
            Expr::Array(array) => array.elems.iter().all(|element| self.is_operand(element)),
            Expr::Tuple(tuple) => tuple.elems.iter().all(|element| self.is_operand(element)),
            Expr::Range(range) => range.start.iter().chain(&range.end).all(|e| self.is_operand(e)),
            other => self.is_place(other),
        }
    }

    /// Whether `place` is an item, as in `files[0]`, that a job can borrow for as long as it runs.
    pub fn is_fixed_item(&self, place: &Expr) -> bool {
        let mut variables =
            names::mentions(place).into_iter().filter_map(|m| self.names.resolve(&m.name));
        !self.is_transform
            && matches!(bare(place), Expr::Index(index) if is_cheap(&index.expr))
            && variables.all(|variable| !self.declared[variable].mutable)
    }
}

/// Whether `view` ends in a method that lends on standard types, and may give anything on others.
/// The type that `as_ref` gives may be known only where the result is used.
pub fn may_be_owned(view: &Expr) -> bool {
    let Expr::MethodCall(call) = bare(view) else { return false };
    match listed(UNWRAPPERS, &call.method.to_string()) {
        true => may_be_owned(&call.receiver),
        false => call.method != "as_ref",
    }
}
