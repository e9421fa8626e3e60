//! Which variables the generated code can reach by name, at the point being emitted.

use std::collections::BTreeSet;

use quote::quote;
use syn::Ident;

use crate::program::{Element, Program, VarId, Work};
use crate::syntax::words;

#[derive(Default)]
pub struct Scope {
    /// The variables in scope, the innermost last.
    pub visible: Vec<VarId>,
    /// Names bound by the `parallel_do` closures that the current code is pasted into.
    pub hidden: Vec<Ident>,
    /// Names that may be shadowed where they are needed.
    ambiguous: BTreeSet<Ident>,
    /// Snapshots that have been taken.
    pub copied: BTreeSet<VarId>,
    /// The variables that the code being emitted has used.
    pub used: BTreeSet<VarId>,
    /// The variables that a transform keeps in its frame.
    pub held: BTreeSet<VarId>,
}

impl Scope {
    /// A name is ambiguous if two variables have it, a variable is recomputed from it, or a closure
    /// with other code pasted into it mentions it.
    pub fn new(program: &Program) -> Self {
        let (mut seen, mut ambiguous) = (BTreeSet::new(), BTreeSet::new());
        for variable in &program.variables {
            if !seen.insert(&variable.ident) {
                ambiguous.insert(variable.ident.clone());
            }
            let inputs = variable.recomputed.iter().flat_map(|code| &code.captures);
            ambiguous.extend(inputs.map(|input| program.variables[input.variable].ident.clone()));
        }
        for op in &program.ops {
            if let Work::Element(Element::ParallelDo { function, .. }) = &op.work {
                let (expr, captured) =
                    (&function.expr, function.captures.iter().map(|capture| &capture.name));
                ambiguous.extend(words(quote!(#expr #(#captured)*)));
            }
        }
        Self { ambiguous, ..Self::default() }
    }

    pub fn is_ambiguous(&self, name: &Ident) -> bool {
        self.ambiguous.contains(name)
    }

    /// The variable that `name` means here.
    pub fn innermost(&self, name: &Ident, program: &Program) -> Option<VarId> {
        self.visible.iter().copied().rfind(|&other| program.variables[other].ident == *name)
    }

    pub fn is_by_name(&self, variable: VarId, program: &Program) -> bool {
        let name = &program.variables[variable].ident;
        self.innermost(name, program) == Some(variable) && !self.hidden.contains(name)
    }
}
