//! Variables, and the user's code that captures them.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::{Expr, Ident, Member};

use super::ids::{OpId, VarId};
use crate::syntax::generated;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A `let`, a pattern or a job's parameter.
    Local,
    /// A name that the function does not declare. It may be no variable at all.
    Outer,
    /// Made by the macro.
    Hidden,
    /// A transform's parameter, by its position.
    Parameter(usize),
}

pub struct Variable {
    /// The name that generated code holds it under.
    pub ident: Ident,
    pub origin: Origin,
    pub mutable: bool,
    /// Held as an `Option`, because it exists only if an arm is taken.
    pub optional: bool,
    /// Declared without a value, which a later action assigns.
    pub deferred: bool,
    /// Set for a closure or a view in a transform, whose parts make it again.
    pub recomputed: Option<Code>,
    /// The driver code that gives it its first value.
    pub definition: Option<OpId>,
}

impl Variable {
    pub fn new(ident: Ident, origin: Origin, mutable: bool) -> Self {
        Self {
            ident,
            origin,
            mutable,
            optional: false,
            deferred: false,
            recomputed: None,
            definition: None,
        }
    }
}

#[derive(Clone)]
pub struct Capture {
    pub name: Ident,
    pub variable: VarId,
}

/// The user's code, which is pasted somewhere other than where it was written.
#[derive(Clone)]
pub struct Code {
    pub expr: Expr,
    pub captures: Vec<Capture>,
    /// What it captures through the function's own `macro_rules!`, which cannot be redirected.
    pub through_macros: Vec<Capture>,
    /// The first operator made after it, which says where it was written.
    pub at: OpId,
}

impl Code {
    /// The variables that it captures, and those behind any that is made again for it.
    pub fn all_captured(&self, variables: &[Variable]) -> Vec<VarId> {
        let direct = self.captures.iter().chain(&self.through_macros);
        let mut found: Vec<VarId> = direct.map(|capture| capture.variable).collect();
        let mut next = 0;
        while let Some(&variable) = found.get(next) {
            next += 1;
            for capture in variables[variable.0].recomputed.iter().flat_map(|code| &code.captures) {
                if !found.contains(&capture.variable) {
                    found.push(capture.variable);
                }
            }
        }
        found
    }
}

/// A copy of a variable, made before a statement changes it, for code written earlier.
pub struct Snapshot {
    pub variable: VarId,
    pub copy: VarId,
    pub statement: OpId,
    pub for_code_before: OpId,
}

/// A variable, or a field of one, that stays borrowed while a statement runs, because code that
/// captures it runs on the wrong side of that statement. rustc then refuses any change to it.
pub struct Frozen {
    pub variable: VarId,
    /// The name where it is captured.
    pub name: Ident,
    pub fields: Vec<Member>,
}

/// Runs `statements` while `places` are borrowed.
pub fn while_borrowed(places: &[TokenStream], statements: TokenStream) -> TokenStream {
    if places.is_empty() {
        return statements;
    }
    quote_spanned! {Span::mixed_site()=>
        let __captured = (#(#places,)*);
        #statements
        #[allow(unreachable_code)]
        __flume::still_captured(&__captured);
    }
}

impl Frozen {
    /// A reference to it, given the place of its variable. Errors point at the capture.
    pub fn borrow(&self, variable: &TokenStream) -> TokenStream {
        let fields = &self.fields;
        quote_spanned!(generated(self.name.span())=> &(#variable)#(.#fields)*)
    }
}
