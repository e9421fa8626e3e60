//! Finds out which names in a block are transforms defined elsewhere.
//!
//! A macro cannot look a name up, so this goes by use: a function that is given a collection, or
//! whose result is used as one, is a transform.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Item, Path, Stmt, UseTree};

use super::input::{Function, Input};
use super::names::{Hook, Scope, Walker};
use super::operators::{Joining, Kind};
use super::{bare, callee, name_of, operators, path_text, signature};

/// Operators whose names plain data has methods for too.
const COMMON: [&str; 11] = [
    "len",
    "keys",
    "values",
    "min",
    "max",
    "join",
    "sort",
    "sort_by",
    "sort_by_key",
    "take",
    "write",
];

#[derive(Default)]
pub struct Imports {
    /// Each name that the block imports, with its path.
    paths: BTreeMap<String, TokenStream>,
    /// Calls whose result is used as a collection.
    pub source_like: Vec<Path>,
}

impl Imports {
    pub fn of(input: &Input) -> Self {
        let mut imports = Self::default();
        let bodies: Vec<&[Stmt]> = match input {
            Input::Items { functions, impls, others } => {
                others.iter().for_each(|item| imports.visit_item(item));
                imports.source_like.extend(functions.iter().flat_map(returned_calls));
                let methods = impls.iter().flat_map(|it| &it.jobs);
                functions.iter().chain(methods).filter_map(|it| it.body.as_deref()).collect()
            }
            Input::Expression(body, _) => body.as_deref().into_iter().collect(),
        };
        for body in bodies {
            body.iter().for_each(|statement| imports.visit_stmt(statement));
            let found = Uses::of(body);
            let has_source =
                found.calls.iter().any(|path| operators::source(&path_text(path)).is_some());
            let telling = found
                .operated
                .into_iter()
                .filter(|(_, method)| !has_source || !COMMON.contains(&method.as_str()));
            let imported: Vec<Path> = telling
                .map(|(path, _)| path)
                .filter(|path| imports.paths.contains_key(&path_text(path)) || !has_source)
                .collect();
            imports.source_like.extend(imported);
        }
        imports
    }

    /// The path of the macro that comes with the transform that `called` would be.
    pub fn locate(&self, called: &Path) -> Option<TokenStream> {
        let mut names = called.segments.iter().map(|segment| &segment.ident);
        let first = names.next()?;
        let path = match self.paths.get(&first.to_string()) {
            Some(imported) => quote!(#imported #(::#names)*),
            None if called.segments.len() > 1 => {
                let root = called.leading_colon;
                quote!(#root #first #(::#names)*)
            }
            None => return None,
        };
        let text = path.to_string();
        let is_foreign = ["std", "core", "alloc"]
            .contains(&text.trim_start_matches([':', ' ']).split(' ').next()?);
        (!is_foreign && !text.contains(char::is_uppercase)).then_some(path)
    }

    fn add(&mut self, prefix: &TokenStream, tree: &UseTree) {
        match tree {
            UseTree::Path(syn::UsePath { ident, tree, .. }) => {
                self.add(&quote!(#prefix #ident::), tree)
            }
            UseTree::Name(syn::UseName { ident }) => {
                _ = self.paths.insert(ident.to_string(), quote!(#prefix #ident))
            }
            UseTree::Rename(syn::UseRename { ident, rename, .. }) => {
                _ = self.paths.insert(rename.to_string(), quote!(#prefix #ident))
            }
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add(prefix, tree)),
            UseTree::Glob(_) => {}
        }
    }
}

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let root = item.leading_colon;
        self.add(&quote!(#root), &item.tree);
    }
}

/// The calls whose results `function` returns as collections.
fn returned_calls(function: &Function) -> Vec<Path> {
    let Some(body @ [.., Stmt::Expr(tail, None)]) = function.body.as_deref() else {
        return Vec::new();
    };
    let (types, _) = signature::results(&function.signature.output);
    let results: Vec<&Expr> = match bare(tail) {
        Expr::Tuple(tuple) => tuple.elems.iter().collect(),
        whole => vec![whole; types.len()],
    };
    let mut collections = results
        .into_iter()
        .zip(&types)
        .filter(|(_, ty)| signature::names_collection(ty))
        .peekable();
    let uses = collections.peek().map(|_| Uses::of(body)).unwrap_or_default();
    collections.filter_map(|(result, _)| uses.origin(result)).collect()
}

/// `use self::name;` points at another block of the same module, and Rust would refuse it.
pub fn is_own_module(item: &Item) -> bool {
    let Item::Use(syn::ItemUse { tree: UseTree::Path(path), .. }) = item else { return false };
    let is_name = |tree: &UseTree| matches!(tree, UseTree::Name(_));
    path.ident == "self"
        && (is_name(&path.tree)
            || matches!(&*path.tree, UseTree::Group(group) if group.items.iter().all(is_name)))
}

/// What to write if the function at `path` is a transform that the block does not know.
///
/// Asking a name for its interface is an error unless it is a transform, and that error would lose
/// the whole block. So a name that the block does not import is never asked.
pub fn advice(path: &Path) -> String {
    let name = path_text(path);
    format!(
        "if `{name}` is a transform, import it by name inside this block: `use path::to::{name};`, \
         or `use self::{name};` if this module defines or imports it"
    )
}

/// The bare name of a function in `statements` whose result an operator is called on.
pub fn operated_name(statements: &[Stmt]) -> Option<Path> {
    let operated = Uses::of(statements).operated.into_iter();
    let mut paths = operated.map(|(path, _)| path).filter(|path| path.segments.len() == 1);
    paths.find(|path| !path_text(path).contains(char::is_uppercase))
}

/// The functions that `statements` call outside their closures.
pub fn calls(statements: &[Stmt]) -> Vec<Path> {
    Uses::of(statements).calls
}

#[derive(Default)]
struct Uses {
    calls: Vec<Path>,
    /// Variables that hold the result of a call.
    results: Vec<(Ident, Path)>,
    /// Calls whose result is given to an operator, and that operator.
    operated: Vec<(Path, String)>,
}

impl Uses {
    fn of(statements: &[Stmt]) -> Self {
        let mut walker = Walker::new(Self::default());
        for statement in statements {
            walker.visit_stmt_mut(&mut statement.clone());
            if let Stmt::Local(syn::Local { pat, init: Some(init), .. }) = statement
                && let Some(path) = walker.hook.origin(&init.expr)
            {
                walker.hook.results.extend(
                    super::patterns::refutable(pat)
                        .into_iter()
                        .map(|(name, _)| (name, path.clone())),
                );
            }
        }
        walker.hook
    }

    fn origin(&self, expr: &Expr) -> Option<Path> {
        match bare(expr) {
            Expr::Call(call) => callee(call).cloned(),
            other => self
                .results
                .iter()
                .rfind(|(name, _)| Some(name) == name_of(other))
                .map(|(_, path)| path.clone()),
        }
    }
}

impl Hook for Uses {
    fn expr(&mut self, expr: &mut Expr, scope: &Scope) -> bool {
        match expr {
            Expr::Call(call) => self.calls.extend(
                callee(call)
                    .filter(|path| !path.get_ident().is_some_and(|name| scope.binds(name)))
                    .cloned(),
            ),
            Expr::MethodCall(call) if operators::method(&call.method.to_string()).is_some() => {
                self.operated.extend(
                    self.origin(&call.receiver).map(|path| (path, call.method.to_string())),
                );
                // `join` is left out, since paths and slices have one too.
                if matches!(operators::kind_of(call), Some(Kind::Joining(kind)) if kind != Joining::Inner)
                {
                    let sides = call.args.iter().map(super::chain);
                    let sides = sides.filter(|(_, calls)| {
                        calls.iter().all(|call| operators::kind_of(call).is_some())
                    });
                    let origins: Vec<Path> =
                        sides.filter_map(|(start, _)| self.origin(start)).collect();
                    self.operated
                        .extend(origins.into_iter().map(|path| (path, call.method.to_string())));
                }
            }
            _ => {}
        }
        matches!(expr, Expr::Closure(_))
    }
}
