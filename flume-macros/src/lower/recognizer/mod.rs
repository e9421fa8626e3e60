//! Tells the syntax that is for the planner from plain Rust, and changes nothing.

mod fusable_branches;
mod short_circuits;

use proc_macro2::TokenStream;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall, Ident, Stmt};

use super::Transforms;
use super::meaning::Meaning;
use super::variables::Variables;
use crate::syntax::control::Body;
use crate::syntax::names::{Hook, Scope, Usage, Walker};
use crate::syntax::operators::Kind;
use crate::syntax::{advice, bare, callee, chain, control, name_of, operators, options, path_text};

/// Answers for the names that are in scope at one place in a function.
#[derive(Clone, Copy)]
pub struct Recognizer<'a> {
    pub variables: &'a Variables,
    pub transforms: &'a Transforms,
}

struct Touches<'a>(Recognizer<'a>, bool);

impl Hook for Touches<'_> {
    fn expr(&mut self, expr: &mut Expr, scope: &Scope) -> bool {
        self.1 |= scope.closures == 0 && self.0.is_own_call(expr, scope);
        self.1
    }

    fn name(&mut self, name: &Ident, _: Usage, scope: &Scope) -> Option<TokenStream> {
        self.1 |= scope.closures == 0 && self.0.variables.names.deferred(name).is_some();
        None
    }
}

impl Recognizer<'_> {
    /// Whether `expr` calls a source or a transform.
    pub fn is_own_call(&self, expr: &Expr, scope: &Scope) -> bool {
        let Expr::Call(call) = expr else { return false };
        callee(call).is_some_and(|path| {
            let first = &path.segments[0].ident;
            let is_variable = path.segments.len() == 1
                && (scope.binds(first) || self.variables.names.binding(first).is_some());
            let name = path_text(path);
            !is_variable
                && (self.transforms.contains_key(&name) || operators::source(&name).is_some())
        })
    }

    pub fn touches(&self, expr: &Expr) -> bool {
        self.block_touches(&[Stmt::Expr(expr.clone(), None)], &[])
    }

    /// Whether statements in the scope of `patterns` use a collection outside their closures.
    fn block_touches(&self, statements: &[Stmt], patterns: &[&syn::Pat]) -> bool {
        let mut walker = Walker::new(Touches(*self, false));
        patterns.iter().for_each(|&pattern| walker.bind(&mut pattern.clone()));
        statements.iter().for_each(|statement| walker.visit_stmt_mut(&mut statement.clone()));
        walker.hook.1
    }

    /// Whether `expr` itself, rather than just a part of it, is for the planner.
    pub fn is_pipeline(&self, expr: &Expr, scope: &Scope) -> bool {
        match chain(expr).0 {
            start @ Expr::Path(_) => name_of(start).is_some_and(|name| {
                !scope.binds(name) && self.variables.names.deferred(name).is_some()
            }),
            start @ Expr::Call(_) => self.is_own_call(start, scope),
            Expr::Field(field) => self.is_pipeline(&field.base, scope),
            Expr::Assign(assign) => {
                name_of(&assign.left).is_some() && self.is_pipeline(&assign.left, scope)
            }
            start => self.is_control(start),
        }
    }

    /// Whether `expr` is control flow around collections.
    pub fn is_control(&self, expr: &Expr) -> bool {
        let touches = |body: &Body| {
            self.block_touches(&body.statements, &body.patterns.iter().collect::<Vec<_>>())
        };
        control::bodies(expr).iter().any(touches)
            || matches!(bare(expr), Expr::While(each) if self.touches(&each.cond))
            || matches!(bare(expr), Expr::If(branch) if self.nested_tests(branch).is_some())
    }

    pub fn passes_collection(&self, call: &syn::ExprCall) -> bool {
        let is_function =
            callee(call).is_some_and(|path| !path_text(path).contains(char::is_uppercase));
        is_function && call.args.iter().any(|argument| {
            let (start, calls) = chain(argument);
            let ends = |call: &&ExprMethodCall| matches!(operators::kind_of(call), Some(Kind::Value(_)));
            let is_transform = matches!(start, Expr::Call(c) if callee(c).is_some_and(|p| self.transforms.contains_key(&path_text(p))));
            self.is_pipeline(start, &Scope::default()) && !is_transform && !self.is_control(start) && !calls.iter().any(ends)
        })
    }

    /// The last method of `expr`, if that is surely called on one collection and is unknown.
    pub fn unknown_last_operator<'e>(&self, expr: &'e Expr) -> Option<&'e Ident> {
        let (start, mut calls) = chain(expr);
        let last = &calls.pop()?.method;
        let starts_collection = match start {
            Expr::Call(call) => {
                self.is_own_call(start, &Scope::default())
                    && operators::source(&path_text(callee(call)?)).is_some()
            }
            _ => matches!(
                self.variables.names.deferred(name_of(start)?),
                Some(Meaning::Collection(_))
            ),
        };
        let keeps_collection = |call: &&ExprMethodCall| match operators::kind_of(call) {
            Some(kind) => !matches!(kind, Kind::Value(_) | Kind::Sink(_)),
            None => options::is_option(&call.method.to_string()) && call.method != "with_rejects",
        };
        let name = last.to_string();
        let is_known = operators::method(&name).is_some()
            || options::is_option(&name)
            || name == "clone"
            || self.transforms.contains_key(&name);
        (starts_collection && calls.iter().all(keeps_collection) && !is_known).then_some(last)
    }

    pub fn may_be_unknown_transform(&self, path: &syn::Path) -> bool {
        let name = path_text(path);
        let is_known = self.transforms.contains_key(&name) || operators::source(&name).is_some();
        !is_known && !name.contains(char::is_uppercase)
    }

    pub fn may_be_option(&self, call: &ExprMethodCall, after_source: bool, is_file: bool) -> bool {
        let name = call.method.to_string();
        // After a source, a call may as well be an operator that is misspelt or has another name.
        let is_other = || {
            !is_file
                || name == "clone"
                || has_closure(call)
                || advice::is_foreign(&name)
                || self.transforms.contains_key(&name)
        };
        options::is_option(&name)
            || operators::method(&name).is_none() && !(after_source && is_other())
    }
}

pub fn has_closure(call: &ExprMethodCall) -> bool {
    call.args.iter().any(|argument| matches!(bare(argument), Expr::Closure(_)))
}
