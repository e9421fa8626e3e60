//! Which expressions only compute, so that running them more often or less changes nothing.
//!
//! This goes by names, and `probes` has rustc confirm them. A comparison or a deref is taken to
//! have no effect whatever its types.

use syn::{BinOp, Expr, ExprMethodCall, Ident};

use crate::syntax::usage::listed;
use crate::syntax::{bare, callee, name_of, words};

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
const CONSTRUCTORS: &str = "new from from_str from_str_exact from_scientific from_i128_with_scale \
    from_ymd_opt from_yo_opt from_epoch_days from_hms_opt from_hms_milli_opt from_hms_micro_opt \
    from_hms_nano_opt from_timestamp from_timestamp_secs from_timestamp_millis from_timestamp_micros \
    from_timestamp_nanos parse_from_str parse_from_rfc2822 parse_from_rfc3339";

/// Whether `expr` has no effect and cannot panic, and has only names that it `may_use`.
pub fn is_harmless(expr: &Expr, may_use: &dyn Fn(&Ident) -> bool) -> bool {
    Purity { may_use, allows_arithmetic: false }.holds(expr)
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
                let is_listed = is_one_of(VIEWS.iter().chain(&QUERIES), call);
                is_listed && holds(&call.receiver) && call.args.iter().all(holds)
                    || is_written_out(expr)
            }
            Expr::Macro(call) => {
                call.mac.path.segments.last().is_some_and(|it| it.ident == "dec")
                    && words(call.mac.tokens.clone()).is_empty()
            }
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

/// Whether `call` has one of `names`, and as many arguments as the standard method of that name.
fn is_one_of<'n>(mut names: impl Iterator<Item = &'n &'n str>, call: &ExprMethodCall) -> bool {
    let arguments = match call.method.to_string().as_str() {
        "contains" | "contains_key" | "starts_with" | "ends_with" | "expect" => 1,
        "and_hms_opt" => 3,
        _ => 0,
    };
    names.any(|name| call.method == name)
        && call.args.len() == arguments
        && call.turbofish.is_none()
}

/// Whether `expr` spells a value in literals, as `NaiveDate::from_ymd_opt(2024, 1, 1).unwrap()` does.
fn is_written_out(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => is_written_out(&unary.expr),
        Expr::Call(call) => {
            let from_end = |n| Some(callee(call)?.segments.iter().nth_back(n)?.ident.to_string());
            from_end(1).is_some_and(|owner| BUILDERS.contains(&owner.as_str()))
                && from_end(0).is_some_and(|function| listed(CONSTRUCTORS, &function))
                && !call.args.is_empty()
                && call.args.iter().all(is_written_out)
        }
        Expr::MethodCall(call) => {
            is_one_of(["unwrap", "expect"].iter().chain(&QUERIES), call)
                && is_written_out(&call.receiver)
                && call.args.iter().all(is_written_out)
        }
        _ => false,
    }
}
