//! What each name in scope means.

use std::collections::{BTreeMap, BTreeSet};

use syn::{Expr, Ident, Pat};

use crate::lower::meaning::{Collection, Meaning};
use crate::program::{Capture, VarId};
use crate::syntax::names::{Mention, Usage};
use crate::syntax::{name_of, patterns, same_name};

#[allow(clippy::large_enum_variant, reason = "there is one for each name in a job")]
pub enum Binding {
    Variable(VarId),
    /// A name that only the macro knows, such as a collection's.
    Deferred {
        meaning: Meaning,
        mutable: bool,
    },
}

#[derive(Default)]
pub struct Names {
    scope: Vec<(Ident, Binding)>,
    /// Variables that no scope holds: the macro's own, and those from outside the function.
    unscoped: BTreeMap<Ident, VarId>,
    /// Each `macro_rules!` among the function's statements, and the variables that it may use.
    pub macros: Vec<(Ident, Vec<Capture>)>,
    /// Capitalized names in patterns, which were taken for variants but could be variables.
    ambiguous: Vec<Ident>,
}

impl Names {
    pub fn bind(&mut self, name: Ident, binding: Binding) {
        self.scope.push((name, binding));
    }

    pub fn depth(&self) -> usize {
        self.scope.len()
    }

    /// Forgets what was bound since [`Self::depth`] gave `depth`.
    pub fn leave(&mut self, depth: usize) {
        self.scope.truncate(depth);
    }

    pub fn add_unscoped(&mut self, name: Ident, variable: VarId) {
        self.unscoped.insert(name, variable);
    }

    pub fn binding(&self, name: &Ident) -> Option<usize> {
        self.scope.iter().rposition(|(bound, _)| same_name(bound, name))
    }

    /// What `name` means, if it is not a plain variable.
    pub fn deferred(&self, name: &Ident) -> Option<&Meaning> {
        match &self.scope[self.binding(name)?].1 {
            Binding::Deferred { meaning, .. } => Some(meaning),
            Binding::Variable(_) => None,
        }
    }

    /// The function's own variable, if `expr` is the name of one.
    pub fn variable(&self, expr: &Expr) -> Option<VarId> {
        let name = name_of(expr)?;
        self.binding(name).and_then(|_| self.resolve(name))
    }

    /// The variable that `name` means, if it is one that has been met.
    pub fn resolve(&self, name: &Ident) -> Option<VarId> {
        match self.binding(name).map(|binding| &self.scope[binding].1) {
            Some(Binding::Variable(variable)) => Some(*variable),
            Some(Binding::Deferred { .. }) => None,
            None => self.unscoped.get(name).copied(),
        }
    }

    pub fn is_reassignable(&self, binding: usize) -> bool {
        !matches!(self.scope[binding].1, Binding::Deferred { mutable: false, .. })
    }

    pub fn held(&self, binding: usize) -> Option<Collection> {
        let Binding::Deferred { meaning: Meaning::Collection(held), .. } = &self.scope[binding].1
        else {
            return None;
        };
        Some(held.clone())
    }

    pub fn hold(&mut self, binding: usize, held: Meaning) {
        if let Binding::Deferred { meaning, .. } = &mut self.scope[binding].1 {
            *meaning = held;
        }
    }

    pub fn note_refutable(&mut self, pattern: &Pat) {
        self.ambiguous.extend(patterns::ambiguous(pattern));
    }

    pub fn is_ambiguous(&self, name: &Ident) -> bool {
        self.ambiguous.contains(name)
    }

    /// The collection variables that code with these mentions assigns.
    pub fn assigned(&self, mentions: &[Mention]) -> Vec<(usize, Collection)> {
        let replaced = mentions
            .iter()
            .filter(|mention| mention.usage == Usage::Replaced && !mention.in_closure);
        let bindings: BTreeSet<usize> =
            replaced.filter_map(|mention| self.binding(&mention.name)).collect();
        bindings.into_iter().filter_map(|binding| Some((binding, self.held(binding)?))).collect()
    }
}
