//! The variables that patterns declare.

use syn::visit::{self, Visit};
use syn::{Expr, Ident, Local, Pat, PatIdent};

fn names(pattern: &Pat) -> Vec<&PatIdent> {
    struct Names<'a>(Vec<&'a PatIdent>);
    impl<'a> Visit<'a> for Names<'a> {
        fn visit_pat_ident(&mut self, name: &'a PatIdent) {
            if self.0.iter().all(|other| other.ident != name.ident) {
                self.0.push(name);
            }
            visit::visit_pat_ident(self, name);
        }

        fn visit_expr(&mut self, _: &Expr) {}
    }
    let mut names = Names(Vec::new());
    names.visit_pat(pattern);
    names.0
}

/// `None` and `Sum` look like variants. One capital alone, such as `N`, does not.
fn may_be_variant(name: &PatIdent) -> bool {
    let text = name.ident.to_string();
    let is_bare = name.mutability.is_none() && name.by_ref.is_none() && name.subpat.is_none();
    is_bare && text.starts_with(char::is_uppercase) && text.contains(char::is_lowercase)
}

fn binding(name: &PatIdent) -> (Ident, bool) {
    (name.ident.clone(), name.mutability.is_some())
}

/// The variables of a pattern that always matches, and whether each is `mut`.
pub fn irrefutable(pattern: &Pat) -> Vec<(Ident, bool)> {
    names(pattern).into_iter().map(binding).collect()
}

/// The same for a pattern that may not match, where a capitalized name is taken for a variant.
pub fn refutable(pattern: &Pat) -> Vec<(Ident, bool)> {
    names(pattern).into_iter().filter(|name| !may_be_variant(name)).map(binding).collect()
}

/// The names that [`refutable`] leaves out, although they could be variables.
pub fn ambiguous(pattern: &Pat) -> impl Iterator<Item = Ident> {
    let names = names(pattern).into_iter();
    names.filter(|name| may_be_variant(name) && name.ident != "None").map(|name| name.ident.clone())
}

pub fn of_let(local: &Local) -> Vec<(Ident, bool)> {
    let has_else = local.init.as_ref().is_some_and(|init| init.diverge.is_some());
    if has_else { refutable(&local.pat) } else { irrefutable(&local.pat) }
}

/// Whether the pattern has a `ref mut`, through which what it matches can be changed.
pub fn borrows_mutably(pattern: &Pat) -> bool {
    names(pattern).iter().any(|name| name.by_ref.is_some() && name.mutability.is_some())
}
