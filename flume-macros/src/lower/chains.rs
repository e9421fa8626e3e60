//! Follows a chain of calls, and hands each operator to its family.

use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall};

use super::Lowering;
use super::arguments::{Written, check_arguments};
use super::meaning::{Collection, Meaning};
use crate::program::Lineage;
use crate::syntax::names::Scope;
use crate::syntax::operators::{Joining, Kind, Operator, Value};
use crate::syntax::{
    advice, bare, callee, chain, expression, generated, imports, name_of, operators, options,
    path_text,
};

/// The calls of a chain that are still to be lowered.
pub(super) type Calls<'a, 'b> = &'b mut std::iter::Peekable<std::vec::IntoIter<&'a ExprMethodCall>>;

impl Lowering<'_> {
    pub(super) fn meaning(&mut self, expr: &Expr) -> Meaning {
        let (start, calls) = chain(expr);
        let is_pipeline = self.recognizer().is_pipeline(start, &Scope::default());
        let mut calls = calls.into_iter().peekable();
        let mut meaning = match start {
            Expr::Tuple(tuple) if calls.len() == 0 && self.recognizer().touches(start) => {
                Meaning::Tuple(tuple.elems.iter().map(|element| self.meaning(element)).collect())
            }
            Expr::Reference(reference)
                if self.recognizer().is_pipeline(&reference.expr, &Scope::default()) =>
            {
                match self.meaning(&reference.expr) {
                    same @ (Meaning::Collection(_) | Meaning::Mistake) => same,
                    other => {
                        let expr = Box::new(self.plain_meaning(other, &reference.expr));
                        let reference = syn::ExprReference { expr, ..reference.clone() };
                        Meaning::Plain(expression(
                            quote_spanned!(generated(start.span())=> (#reference)),
                        ))
                    }
                }
            }
            Expr::Call(call) if !is_pipeline && self.recognizer().passes_collection(call) => {
                return self.unknown_function(call, expr);
            }
            Expr::Assign(assign)
                if matches!(bare(&assign.left), Expr::Tuple(_))
                    && self.recognizer().touches(&assign.left) =>
            {
                self.assignment(assign)
            }
            _ if !is_pipeline => return Meaning::Plain(self.plain(expr)),
            Expr::Path(_) => name_of(start).map_or(Meaning::Mistake, |name| self.named(name)),
            Expr::Call(call) => self.own_call(call, &mut calls),
            Expr::Field(field) => self.field(field),
            Expr::Assign(assign) => self.assignment(assign),
            control => self.control(control, true),
        };
        let mut before = start;
        while let Some(call) = calls.next() {
            meaning = match meaning {
                Meaning::Collection(input) => self.operator(&input, call, &mut calls),
                Meaning::Mistake => self.abandon(call.args.iter()),
                other => {
                    let receiver = Box::new(self.plain_meaning(other, before));
                    let args = call.args.iter().map(|argument| self.plain(argument)).collect();
                    let (dot_token, paren_token, attrs) =
                        (call.dot_token, call.paren_token, Vec::new());
                    let (method, turbofish) = (call.method.clone(), call.turbofish.clone());
                    let call = ExprMethodCall {
                        attrs,
                        receiver,
                        dot_token,
                        method,
                        turbofish,
                        paren_token,
                        args,
                    };
                    Meaning::Plain(Expr::MethodCall(call))
                }
            };
            before = calls.peek().map_or(expr, |next| &next.receiver);
        }
        meaning
    }

    fn own_call(&mut self, call: &syn::ExprCall, calls: Calls<'_, '_>) -> Meaning {
        let Some(path) = callee(call) else { return Meaning::Mistake };
        let name = path_text(path);
        if let Some(interface) = self.transforms.get(&name) {
            return self.call(path, interface.clone(), call);
        }
        let arguments: Vec<&Expr> = call.args.iter().collect();
        let first = &path.segments[0];
        if let Some(operator @ &Operator { kind: Kind::Source(source), .. }) =
            operators::source(&name)
            && check_arguments(self.errors, operator, &first.ident, &arguments)
        {
            let written = Written { operator, span: first.ident.span(), arguments };
            return self.source(source, &written, &first.arguments, calls);
        }
        self.abandon(call.args.iter())
    }

    fn unknown_function(&mut self, call: &syn::ExprCall, whole: &Expr) -> Meaning {
        let name = callee(call).map(path_text).unwrap_or_default();
        self.errors.wanted.extend(callee(call).cloned());
        let mistakes = call
            .args
            .iter()
            .filter_map(name_of)
            .filter_map(|name| self.graph.variables.names.deferred(name));
        if !mistakes.into_iter().any(|meaning| matches!(meaning, Meaning::Mistake)) {
            let advice = match operators::method(&name) {
                Some(operator) => {
                    format!("call it on the collection: `.{}", &operator.usage()[1..])
                }
                None => format!(
                    "pass it a value, such as `.collect()` gives; {}",
                    callee(call).map(imports::advice).unwrap_or_default()
                ),
            };
            self.errors.on(&call.func, format!("`{name}` cannot take a collection; {advice}"));
        }
        self.abandon([whole].into_iter())
    }

    fn field(&mut self, field: &syn::ExprField) -> Meaning {
        match (self.meaning(&field.base), &field.member) {
            (Meaning::Tuple(mut parts), syn::Member::Unnamed(index))
                if (index.index as usize) < parts.len() =>
            {
                parts.iter().for_each(|part| _ = self.outputs.give_up(part));
                parts.swap_remove(index.index as usize)
            }
            (Meaning::Collection(collection), syn::Member::Named(name)) => {
                self.outputs.mark_used(&collection);
                let usage = operators::method(&name.to_string())
                    .map(|operator| format!("write {}", operator.usage()));
                let advice = usage.or_else(|| advice::suggest_method(&name.to_string()));
                let advice = advice.unwrap_or_else(|| {
                    format!("to take it from each element, write `map(|x| x.{name})`")
                });
                self.errors.on(name, format!("a collection has no field `{name}`; {advice}"));
                Meaning::Mistake
            }
            (Meaning::Mistake, _) => Meaning::Mistake,
            (other, _) => {
                let base = Box::new(self.plain_meaning(other, &field.base));
                Meaning::Plain(Expr::Field(syn::ExprField { base, ..field.clone() }))
            }
        }
    }

    fn operator(
        &mut self,
        input: &Collection,
        call: &ExprMethodCall,
        calls: Calls<'_, '_>,
    ) -> Meaning {
        let name = call.method.to_string();
        if name == "clone" && call.args.is_empty() {
            return Meaning::Collection(input.clone());
        }
        self.outputs.mark_used(input);
        let arguments: Vec<&Expr> = call.args.iter().collect();
        let Some(operator) = operators::method(&name) else {
            let message = if options::is_option(&name) {
                options::misplaced(&call.method)
            } else if self.transforms.contains_key(&name) {
                format!("`{name}` is a transform; call it as a function: `{name}(collection, ..)`")
            } else {
                advice::unknown_call(call)
            };
            self.errors.on(&call.method, message);
            return self.abandon(call.args.iter());
        };
        if !check_arguments(self.errors, operator, &call.method, &arguments) {
            return self.abandon(call.args.iter());
        }
        if let Some(turbofish) =
            call.turbofish.as_ref().filter(|_| !matches!(operator.kind, Kind::Value(_)))
        {
            self.errors.on(
                turbofish,
                format!("`{name}` takes no type arguments; annotate its closure instead"),
            );
        }
        let takes_groups = matches!(
            operator.kind,
            Kind::PerElement(_) | Kind::PerGroup(_) | Kind::Value(Value::Len | Value::Show)
        );
        if input.holds_groups && !takes_groups {
            let message = format!(
                "a group's `Values` cannot go through `{name}`; fold or collect them first, as in \
                 `map_values(|values| values.collect::<Vec<_>>())`"
            );
            self.errors.on(&call.method, message);
            return self.abandon(call.args.iter());
        }
        let written = Written { operator, span: call.method.span(), arguments };
        let mut meaning = match operator.kind {
            Kind::PerElement(kind) => self.per_element(kind, &written, input),
            Kind::Shuffle(kind) => self.shuffle(kind, &written, input),
            Kind::Joining(kind) => self.joining(kind, &written, input),
            Kind::PerGroup(kind) => self.per_group(kind, &written, input),
            Kind::Value(Value::Show) => self.show(&written, input),
            Kind::Value(kind) => self.value(kind, &written, input, call.turbofish.as_ref()),
            Kind::Sink(kind) => self.sink(kind, &written, input, calls),
            Kind::Source(_) => unreachable!("a source is no method"),
        };
        let is_changed = input.lineage.is_changed || !operator.kind.keeps_elements();
        let mixes = matches!(operator.kind, Kind::Joining(it) if !matches!(it, Joining::Semi | Joining::Anti));
        let sources = if mixes { Vec::new() } else { input.lineage.sources.clone() };
        meaning.descend(&Lineage { sources, is_changed });
        meaning
    }

    /// Takes an argument that has to be a collection.
    pub(super) fn collection(&mut self, argument: &Expr, operator: &str) -> Option<Collection> {
        match self.meaning(argument) {
            Meaning::Collection(collection) => {
                self.outputs.mark_used(&collection);
                return Some(collection);
            }
            Meaning::Mistake => {}
            other => {
                self.outputs.give_up(&other);
                let mut advice = "`from_iter(..)` makes one of plain data".to_owned();
                if let Expr::Call(call) = chain(argument).0
                    && let Some(path) = callee(call)
                    && self.recognizer().may_be_unknown_transform(path)
                {
                    self.errors.wanted.extend(
                        chain(argument)
                            .1
                            .iter()
                            .all(|call| operators::kind_of(call).is_some())
                            .then(|| path.clone()),
                    );
                    advice = format!("{advice}; {}", imports::advice(path));
                }
                self.errors.on(argument, format!("`{operator}` takes a collection here; {advice}"));
            }
        }
        None
    }

    /// After a mistake, keeps the collections in `arguments` from being reported as unused.
    pub(super) fn abandon<'e>(&mut self, arguments: impl Iterator<Item = &'e Expr>) -> Meaning {
        self.gave_up = true;
        for mention in arguments.flat_map(crate::syntax::names::mentions) {
            if let Some(meaning) = self.graph.variables.names.deferred(&mention.name).cloned() {
                self.outputs.give_up(&meaning);
            }
        }
        Meaning::Mistake
    }
}
