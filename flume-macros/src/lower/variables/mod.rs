//! The function's variables: what their names mean, and the order in which driver code may touch them.

mod history;
mod names;
mod uses;
mod views;

pub use history::History;
pub use names::{Binding, Names};
pub use uses::{can_borrow, uses_in};
pub use views::{is_cheap, may_be_owned};

use flume_plan::description::Label;
use proc_macro2::Span;
use quote::{ToTokens, format_ident, quote_spanned};
use syn::Ident;

use super::meaning::Meaning;
use crate::program::{Capture, OpId, Origin, VarId, Variable};
use crate::syntax::names::{Mention, Usage};
use crate::syntax::{expression, generated, words};

#[derive(Default)]
pub struct Variables {
    pub names: Names,
    pub declared: Vec<Variable>,
    /// One for each of `declared`.
    pub histories: Vec<History>,
    /// Whether some closure uses a name that may or may not be a variable.
    pub has_ambiguous_captures: bool,
    /// Whether they are a transform's, which a frame holds between its parts.
    pub is_transform: bool,
}

impl Variables {
    pub fn declare(&mut self, ident: Ident, origin: Origin, mutable: bool) -> VarId {
        self.declared.push(Variable::new(ident, origin, mutable));
        self.histories.push(History::default());
        VarId(self.histories.len() - 1)
    }

    pub fn hidden(&mut self, role: &str, span: Span) -> VarId {
        let ident = format_ident!("__{role}{}", self.histories.len(), span = generated(span));
        let variable = self.declare(ident.clone(), Origin::Hidden, false);
        self.names.add_unscoped(ident, variable);
        variable
    }

    pub fn define(&mut self, variable: VarId, op: OpId) {
        self.declared[variable].definition = Some(op);
        (self.histories[variable].ready, self.histories[variable].typed) = (vec![op], vec![op]);
    }

    /// The variable that `name` means. Any other name that is not capitalized is taken for a
    /// variable from outside the function.
    pub fn resolve(&mut self, name: &Ident) -> Option<VarId> {
        let known = self.names.resolve(name);
        if known.is_some()
            || self.names.binding(name).is_some()
            || name.to_string().starts_with(char::is_uppercase)
        {
            return known;
        }
        let variable = self.declare(name.clone(), Origin::Outer, false);
        self.names.add_unscoped(name.clone(), variable);
        Some(variable)
    }

    pub fn captures(&mut self, mentions: &[Mention]) -> Vec<Capture> {
        let mut captures: Vec<Capture> = Vec::new();
        for Mention { name, .. } in mentions {
            self.has_ambiguous_captures |= self.names.is_ambiguous(name);
            if captures.iter().all(|capture| capture.name != *name) {
                captures.extend(
                    self.resolve(name).map(|variable| Capture { name: name.clone(), variable }),
                );
            }
        }
        captures
    }

    /// The variables behind those of the function's own macros that `code` names.
    pub fn through_macros(&self, code: &impl ToTokens) -> Vec<Capture> {
        if self.names.macros.is_empty() {
            return Vec::new();
        }
        let words = words(code.to_token_stream());
        let called = self.names.macros.iter().filter(|(name, _)| words.contains(name));
        called.flat_map(|(_, captures)| captures.clone()).collect()
    }

    /// A guess, on which a variable is copied for earlier closures. If it is wrongly `false`, rustc
    /// refuses the change: see [`crate::lower::captures`].
    pub fn may_change(&self, variable: VarId, mention: &Mention) -> bool {
        let declared = &self.declared[variable];
        match &mention.usage {
            Usage::Replaced | Usage::Mutated => true,
            Usage::Method(_) if mention.in_closure => false,
            usage @ Usage::Method(_) if declared.mutable => !usage.only_reads(),
            usage => declared.origin == Origin::Outer && usage.surely_writes(),
        }
    }

    /// The driver code that has to run before code with these mentions.
    pub fn users_before(&mut self, mentions: &[Mention]) -> Vec<OpId> {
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
    pub fn record_use(&mut self, mentions: &[Mention], op: OpId) -> Vec<Label> {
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

    /// Makes any `FromIterator` type of the `Vec` that `collect` gives.
    pub fn collected_into(&self, variable: VarId, container: &syn::Type) -> Meaning {
        let items = &self.declared[variable].ident;
        Meaning::Plain(expression(
            quote_spanned!(items.span()=> #items.into_iter().collect::<#container>()),
        ))
    }
}
