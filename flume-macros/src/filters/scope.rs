//! Which names in a closure stand for its record and that record's fields.

use syn::{Expr, ExprClosure, Ident, Member, Pat, UnOp};

use super::purity;
use crate::syntax::patterns::irrefutable;
use crate::syntax::{bare, name_of};

/// What a name that the closure binds stands for.
#[derive(Clone)]
pub enum Bound {
    Record,
    Field(Ident),
    Other,
}

/// The names that are bound, the innermost last.
pub struct Scope(pub Vec<(Ident, Bound)>);

impl Scope {
    /// `with_file` says that the closure is given a file's name and a record.
    pub fn of(closure: &ExprClosure, with_file: bool) -> Self {
        Self(closure.inputs.iter().flat_map(|input| parameter(input, with_file)).collect())
    }

    pub fn bound(&self, name: &Ident) -> Option<&Bound> {
        self.0.iter().rfind(|(bound, _)| bound == name).map(|(_, meaning)| meaning)
    }

    /// The field that `expr` is, or is a view of.
    pub fn field(&self, expr: &Expr) -> Option<Ident> {
        match bare(expr) {
            Expr::Reference(reference) => self.field(&reference.expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => self.field(&unary.expr),
            Expr::MethodCall(call) if purity::VIEWS.iter().any(|view| call.method == view) => {
                self.field(&call.receiver).filter(|_| call.args.is_empty())
            }
            Expr::Field(access) => match (self.bound(name_of(&access.base)?)?, &access.member) {
                (Bound::Record, Member::Named(field)) => Some(field.clone()),
                _ => None,
            },
            other => match self.bound(name_of(other)?)? {
                Bound::Field(field) => Some(field.clone()),
                _ => None,
            },
        }
    }
}

fn parameter(pattern: &Pat, with_file: bool) -> Vec<(Ident, Bound)> {
    let mut scope: Vec<_> =
        irrefutable(pattern).into_iter().map(|(name, _)| (name, Bound::Other)).collect();
    let record = match unwrapped(pattern) {
        Pat::Tuple(pair) if with_file && pair.elems.len() == 2 => unwrapped(&pair.elems[1]),
        _ if with_file => return scope,
        whole => whole,
    };
    scope.extend(binding(record).map(|name| (name, Bound::Record)));
    if let Pat::Struct(record) = record {
        for field in &record.fields {
            if let (Member::Named(member), Some(name)) = (&field.member, binding(&field.pat)) {
                scope.push((name, Bound::Field(member.clone())));
            }
        }
    }
    scope
}

fn unwrapped(pattern: &Pat) -> &Pat {
    match pattern {
        Pat::Type(typed) => unwrapped(&typed.pat),
        Pat::Reference(reference) => unwrapped(&reference.pat),
        Pat::Paren(inner) => unwrapped(&inner.pat),
        _ => pattern,
    }
}

pub fn binding(pattern: &Pat) -> Option<Ident> {
    let Pat::Ident(binding) = unwrapped(pattern) else { return None };
    binding.subpat.is_none().then(|| binding.ident.clone())
}
