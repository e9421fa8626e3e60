//! Names, the variables behind them, and the order in which driver code may touch those.

use flume_plan::description::Label;
use proc_macro2::Span;
use quote::{ToTokens, format_ident, quote_spanned};
use syn::{Expr, Ident};

use super::Lowering;
use super::state::History;
use crate::program::{Capture, Code, OpId, Origin, VarId, Variable};
use crate::syntax::names::{self, Mention, Usage};
use crate::syntax::{expression, generated, words};

impl Lowering<'_> {
    pub(super) fn variable(&mut self, ident: Ident, origin: Origin, mutable: bool) -> VarId {
        let variable = Variable {
            ident,
            origin,
            mutable,
            optional: false,
            deferred: false,
            recomputed: None,
            definition: None,
        };
        self.program.variables.push(variable);
        self.histories.push(History::default());
        VarId(self.histories.len() - 1)
    }

    pub(super) fn hidden(&mut self, role: &str, span: Span) -> VarId {
        let ident = format_ident!("__{role}{}", self.histories.len(), span = generated(span));
        let variable = self.variable(ident.clone(), Origin::Hidden, false);
        self.names.add_unscoped(ident, variable);
        variable
    }

    pub(super) fn define(&mut self, variable: VarId, op: OpId) {
        self.program.variables[variable].definition = Some(op);
        (self.histories[variable].ready, self.histories[variable].typed) = (vec![op], vec![op]);
    }

    /// The variable that `name` means. Any other name that is not capitalized is taken for a
    /// variable from outside the function.
    pub(super) fn resolve(&mut self, name: &Ident) -> Option<VarId> {
        let known = self.names.resolve(name);
        if known.is_some()
            || self.names.binding(name).is_some()
            || name.to_string().starts_with(char::is_uppercase)
        {
            return known;
        }
        let variable = self.variable(name.clone(), Origin::Outer, false);
        self.names.add_unscoped(name.clone(), variable);
        Some(variable)
    }

    pub(super) fn captures(&mut self, mentions: &[Mention]) -> Vec<Capture> {
        let mut captures: Vec<Capture> = Vec::new();
        for Mention { name, .. } in mentions {
            self.program.has_doubtful_captures |= self.names.is_doubtful(name);
            if captures.iter().all(|capture| capture.name != *name) {
                captures.extend(
                    self.resolve(name).map(|variable| Capture { name: name.clone(), variable }),
                );
            }
        }
        captures
    }

    /// The variables behind those of the function's own macros that `code` names.
    pub(super) fn through_macros(&self, code: &impl ToTokens) -> Vec<Capture> {
        if self.names.macros.is_empty() {
            return Vec::new();
        }
        let words = words(code.to_token_stream());
        let called = self.names.macros.iter().filter(|(name, _)| words.contains(name));
        called.flat_map(|(_, captures)| captures.clone()).collect()
    }

    /// Takes `expr`, in which no collection is left, for pasting.
    pub(super) fn code(&mut self, expr: Expr) -> Code {
        let (captures, through_macros) =
            (self.captures(&names::mentions(&expr)), self.through_macros(&expr));
        Code { expr, captures, through_macros, at: self.program.next_op() }
    }

    pub(super) fn reference_to(&mut self, variable: VarId) -> Code {
        let ident = self.program.variables[variable].ident.clone();
        self.code(expression(quote_spanned!(ident.span()=> &#ident)))
    }

    /// A guess, on which a variable is copied for earlier closures. If it is wrongly `false`, rustc
    /// refuses the change: see [`super::captures`].
    pub(super) fn may_change(&self, variable: VarId, mention: &Mention) -> bool {
        let declared = &self.program.variables[variable];
        match &mention.usage {
            Usage::Replaced | Usage::Mutated => true,
            Usage::Method(_) if mention.in_closure => false,
            usage @ Usage::Method(_) if declared.mutable => !usage.only_reads(),
            usage => declared.origin == Origin::Outer && usage.surely_writes(),
        }
    }

    /// The driver code that has to run before code with these mentions.
    pub(super) fn users_before(&mut self, mentions: &[Mention]) -> Vec<OpId> {
        let mut needs = Vec::new();
        for mention in mentions {
            let Some(variable) = self.resolve(&mention.name) else { continue };
            let only_reads =
                mention.usage.only_reads() || mention.name.to_string().starts_with("__");
            needs.extend(self.histories[variable].before(only_reads));
        }
        needs
    }

    /// Notes that `op` has these mentions, and returns the aggregates behind them.
    pub(super) fn record_use(&mut self, mentions: &[Mention], op: OpId) -> Vec<Label> {
        let mut values = Vec::new();
        for mention in mentions {
            let Some(variable) = self.resolve(&mention.name) else { continue };
            self.histories[variable].record(op, &mention.usage);
            values.extend(&self.histories[variable].values);
        }
        values.sort_unstable();
        values.dedup();
        values
    }
}
