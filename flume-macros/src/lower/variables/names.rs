//! What each name in scope means.

use std::collections::{BTreeMap, BTreeSet};

use syn::{Expr, Ident, Pat};

use crate::lower::meaning::{Collection, Meaning};
use crate::program::{Capture, VarId};
use crate::syntax::assignments::always_assigns;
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

/// A collection variable that gets its first value inside a loop or a branch.
pub struct FirstAssigned {
    pub binding: usize,
    before: Meaning,
    /// Whether it has one afterwards, whichever way control went.
    pub is_certain: bool,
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
        match &self.scope[binding].1 {
            Binding::Deferred { meaning, mutable: false } => {
                matches!(meaning, Meaning::Unassigned(_))
            }
            _ => true,
        }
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

    /// The collection variables that have a value, and that code with these mentions assigns.
    pub fn assigned(&self, mentions: &[Mention]) -> Vec<(usize, Collection)> {
        let bindings = self.replaced(mentions).into_iter();
        bindings.filter_map(|binding| Some((binding, self.held(binding)?))).collect()
    }

    /// Those that have none yet. `mentions` are those of `control`, a loop or a branch.
    pub fn first_assigned(&self, control: &Expr, mentions: &[Mention]) -> Vec<FirstAssigned> {
        let first = |binding: usize| match &self.scope[binding] {
            (name, Binding::Deferred { meaning: before @ Meaning::Unassigned(_), .. }) => {
                let is_certain = always_assigns(control, name);
                Some(FirstAssigned { binding, before: before.clone(), is_certain })
            }
            _ => None,
        };
        self.replaced(mentions).into_iter().filter_map(first).collect()
    }

    /// Takes back what one body assigned to these.
    pub fn unassign(&mut self, variables: &[FirstAssigned]) {
        variables.iter().for_each(|it| self.hold(it.binding, it.before.clone()));
    }

    fn replaced(&self, mentions: &[Mention]) -> BTreeSet<usize> {
        let replaced = mentions
            .iter()
            .filter(|mention| mention.usage == Usage::Replaced && !mention.in_closure);
        replaced.filter_map(|mention| self.binding(&mention.name)).collect()
    }
}
