//! Collection variables that are declared without a value, as in `let rows;`.
//!
//! Such a `let` is first taken for plain Rust. An assignment of a collection shows that it is not, and
//! the function is then lowered again.

use syn::{Expr, Ident, Pat};

use super::Lowering;
use super::meaning::Meaning;
use super::variables::Binding;
use crate::syntax::bare;
use crate::syntax::signature::names_collection;

impl Lowering<'_> {
    /// Binds the names of a `let` that has no value, if one is known to be a collection's.
    pub(super) fn declare_late(&mut self, pattern: &Pat) -> bool {
        if let Pat::Tuple(tuple) = pattern {
            let plain: Vec<&Pat> = tuple.elems.iter().filter(|it| !self.declare_late(it)).collect();
            let has_collection = plain.len() < tuple.elems.len();
            if has_collection && !plain.is_empty() {
                self.plain_statement(syn::parse_quote!(let (#(#plain,)*);));
            }
            return has_collection;
        }
        let (pattern, annotation) = match pattern {
            Pat::Type(typed) => (&*typed.pat, Some((*typed.ty).clone())),
            other => (other, None),
        };
        let Pat::Ident(name) = pattern else { return false };
        let is_collection = annotation.as_ref().is_some_and(names_collection)
            || self.errors.is_late_collection(&name.ident);
        if is_collection {
            let (meaning, mutable) = (Meaning::Unassigned(annotation), name.mutability.is_some());
            let binding = Binding::Deferred { meaning, mutable };
            self.graph.variables.names.bind(name.ident.clone(), binding);
        }
        is_collection
    }

    /// Notes the plain variables in `target` that are assigned a collection.
    pub(super) fn note_late(&mut self, target: &Expr, meaning: &Meaning) {
        match (bare(target), meaning) {
            (Expr::Tuple(targets), Meaning::Tuple(parts)) => {
                targets.elems.iter().zip(parts).for_each(|(one, part)| self.note_late(one, part));
            }
            (_, Meaning::Collection(_)) => {
                if let Some(variable) = self.graph.variables.names.variable(target) {
                    self.errors.add_late_collection(&self.graph.variables.declared[variable].ident);
                }
            }
            _ => {}
        }
    }

    /// What a use of a name that only the macro knows stands for.
    pub(super) fn named(&mut self, name: &Ident) -> Meaning {
        match self.graph.variables.names.deferred(name) {
            Some(Meaning::Unassigned(_)) => {
                let message = format!(
                    "`{name}` may have no value here; assign it in every arm and before every `break`, \
                     or start it empty, as a `for` or `while` needs: `let mut {name} = from_iter(Vec::<T>::new());`"
                );
                self.errors.on(name, message);
                self.outputs.give_up_all();
                Meaning::Mistake
            }
            other => other.cloned().unwrap_or(Meaning::Mistake),
        }
    }
}
