//! Which expressions only compute, so that running them more often or less changes nothing.

use syn::{BinOp, Expr, Ident};

use crate::syntax::{bare, callee, name_of};

/// Methods that show the same value as another type.
pub const VIEWS: [&str; 4] = ["as_str", "as_deref", "as_ref", "clone"];

/// Methods that neither panic nor change anything, on standard types and chrono's.
const QUERIES: [&str; 16] = [
    "contains",
    "contains_key",
    "starts_with",
    "ends_with",
    "is_some",
    "is_none",
    "is_empty",
    "len",
    "as_slice",
    "trim",
    "is_nan",
    "year",
    "month",
    "day",
    "and_utc",
    "and_hms_opt",
];

/// Types whose associated functions build a date, a time or a decimal from their arguments.
const BUILDERS: [&str; 5] = ["NaiveDate", "NaiveTime", "NaiveDateTime", "DateTime", "Decimal"];

/// Whether `expr` has no effect and cannot panic.
pub fn is_harmless(expr: &Expr) -> bool {
    Purity { may_use: &|_| true, allows_arithmetic: false }.holds(expr)
}

/// Whether `expr` can be computed once for all records, given the names that it `may_use`.
pub fn is_constant(expr: &Expr, may_use: &dyn Fn(&Ident) -> bool) -> bool {
    Purity { may_use, allows_arithmetic: true }.holds(expr)
}

struct Purity<'a> {
    may_use: &'a dyn Fn(&Ident) -> bool,
    /// Arithmetic may overflow, which the runtime survives when it computes a constant.
    allows_arithmetic: bool,
}

impl Purity<'_> {
    fn holds(&self, expr: &Expr) -> bool {
        let holds = |part: &Expr| self.holds(part);
        match bare(expr) {
            Expr::Lit(_) => true,
            path @ Expr::Path(_) => name_of(path).is_none_or(self.may_use),
            Expr::Field(field) => holds(&field.base),
            Expr::Unary(unary) => holds(&unary.expr),
            Expr::Cast(cast) => holds(&cast.expr),
            Expr::Reference(reference) => reference.mutability.is_none() && holds(&reference.expr),
            Expr::Array(array) => array.elems.iter().all(holds),
            Expr::Tuple(tuple) => tuple.elems.iter().all(holds),
            Expr::Struct(value) => {
                value.rest.is_none() && value.fields.iter().all(|field| holds(&field.expr))
            }
            Expr::Range(range) => range.start.iter().chain(&range.end).all(|end| holds(end)),
            Expr::Binary(binary) => {
                self.allows(binary.op) && holds(&binary.left) && holds(&binary.right)
            }
            Expr::Call(call) => {
                let is_some = name_of(&call.func).is_some_and(|name| name == "Some");
                is_some && call.args.iter().all(holds) || is_written_out(expr)
            }
            Expr::MethodCall(call) => {
                let is_listed = VIEWS.iter().chain(&QUERIES).any(|name| call.method == name);
                is_listed && holds(&call.receiver) && call.args.iter().all(holds)
                    || is_written_out(expr)
            }
            Expr::Macro(call) => call.mac.path.segments.last().is_some_and(|it| it.ident == "dec"),
            _ => false,
        }
    }

    fn allows(&self, operator: BinOp) -> bool {
        match operator {
            BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Lt(_) | BinOp::Le(_) => true,
            BinOp::Gt(_) | BinOp::Ge(_) | BinOp::And(_) | BinOp::Or(_) => true,
            BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Shl(_) => self.allows_arithmetic,
            _ => false,
        }
    }
}

/// Whether `expr` spells a value in literals, as `NaiveDate::from_ymd_opt(2024, 1, 1).unwrap()` does.
fn is_written_out(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => is_written_out(&unary.expr),
        Expr::Call(call) => {
            let owner = callee(call).and_then(|path| path.segments.iter().nth_back(1));
            owner.is_some_and(|owner| BUILDERS.iter().any(|name| owner.ident == name))
                && !call.args.is_empty()
                && call.args.iter().all(is_written_out)
        }
        Expr::MethodCall(call) => {
            ["unwrap", "expect"].iter().chain(&QUERIES).any(|name| call.method == name)
                && is_written_out(&call.receiver)
                && call.args.iter().all(is_written_out)
        }
        _ => false,
    }
}
