//! Follows a chain of calls, and hands each operator to its family.

use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, Ident};

use super::{Collection, Lowering, Meaning};
use crate::syntax::expression;
use crate::syntax::names::Scope;
use crate::syntax::operators::{self, Family, Operator};
use crate::syntax::{bare, callee, generated, imports, name_of, path_text};

/// The start of a chain of method calls, and the calls in order.
pub(super) fn chain(expr: &Expr) -> (&Expr, Vec<&ExprMethodCall>) {
    let (mut start, mut calls) = (bare(expr), Vec::new());
    while let Expr::MethodCall(call) = start {
        calls.push(call);
        start = bare(&call.receiver);
    }
    calls.reverse();
    (start, calls)
}

/// The calls of a chain that are still to be lowered.
pub(super) type Calls<'a, 'b> = &'b mut std::iter::Peekable<std::vec::IntoIter<&'a ExprMethodCall>>;

impl Lowering<'_> {
    pub(super) fn meaning(&mut self, expr: &Expr) -> Meaning {
        let (start, calls) = chain(expr);
        let is_pipeline = self.is_pipeline(start, &Scope::default());
        let mut calls = calls.into_iter().peekable();
        let mut meaning = match start {
            Expr::Tuple(tuple) if calls.len() == 0 && self.touches(start) => {
                Meaning::Tuple(tuple.elems.iter().map(|element| self.meaning(element)).collect())
            }
            Expr::Reference(reference) if self.is_pipeline(&reference.expr, &Scope::default()) => {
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
            Expr::Call(call) if !is_pipeline && self.passes_collection(call) => {
                return self.unknown_function(call, expr);
            }
            Expr::Assign(assign)
                if matches!(bare(&assign.left), Expr::Tuple(_)) && self.touches(&assign.left) =>
            {
                self.assignment(assign)
            }
            _ if !is_pipeline => return Meaning::Plain(self.plain(expr)),
            Expr::Path(_) => name_of(start)
                .and_then(|name| self.deferred(name))
                .cloned()
                .unwrap_or(Meaning::Mistake),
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
        match operators::source(&name) {
            Some(source) if self.check_arguments(source, &path.segments[0].ident, &arguments) => {
                self.source(source, &path.segments[0], arguments[0], calls)
            }
            _ => self.abandon(call.args.iter()),
        }
    }

    fn passes_collection(&self, call: &syn::ExprCall) -> bool {
        let is_function =
            callee(call).is_some_and(|path| !path_text(path).contains(char::is_uppercase));
        is_function && call.args.iter().any(|argument| {
            let (start, calls) = chain(argument);
            let ends = |call: &&ExprMethodCall| operators::method(&call.method.to_string()).is_some_and(|o| o.family == Family::Value);
            let is_transform = matches!(start, Expr::Call(c) if callee(c).is_some_and(|p| self.transforms.contains_key(&path_text(p))));
            self.is_pipeline(start, &Scope::default()) && !is_transform && !self.is_control(start) && !calls.iter().any(ends)
        })
    }

    pub(super) fn may_be_unknown_transform(&self, path: &syn::Path) -> bool {
        let name = path_text(path);
        let is_known = self.transforms.contains_key(&name) || operators::source(&name).is_some();
        !is_known && !name.contains(char::is_uppercase)
    }

    fn unknown_function(&mut self, call: &syn::ExprCall, whole: &Expr) -> Meaning {
        let name = callee(call).map(path_text).unwrap_or_default();
        self.errors.wanted.extend(callee(call).cloned());
        let mistakes = call.args.iter().filter_map(name_of).filter_map(|name| self.deferred(name));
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
                parts.iter().for_each(|part| _ = self.give_up(part));
                parts.swap_remove(index.index as usize)
            }
            (Meaning::Collection(collection), syn::Member::Named(name)) => {
                self.mark_used(&collection);
                let usage = operators::method(&name.to_string())
                    .map(|operator| format!("write {}", operator.usage()));
                let advice = usage.or_else(|| operators::suggest_method(&name.to_string()));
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
        self.mark_used(input);
        let arguments: Vec<&Expr> = call.args.iter().collect();
        let Some(operator) = operators::method(&name) else {
            let message = match () {
                _ if operators::is_option(&name) => format!(
                    "`{name}` is an option; write it straight after a source or sink that takes it"
                ),
                _ if self.transforms.contains_key(&name) => format!(
                    "`{name}` is a transform; call it as a function: `{name}(collection, ..)`"
                ),
                () => operators::unknown_method(&name),
            };
            self.errors.on(&call.method, message);
            return self.abandon(call.args.iter());
        };
        if !self.check_arguments(operator, &call.method, &arguments) {
            return self.abandon(call.args.iter());
        }
        if let Some(turbofish) =
            call.turbofish.as_ref().filter(|_| operator.family != Family::Value)
        {
            self.errors.on(
                turbofish,
                format!("`{name}` takes no type arguments; annotate its closure instead"),
            );
        }
        let only_reads = matches!(
            operator.name,
            "len" | "combine_values" | "aggregate_values" | "sort_values" | "sort_values_by_key"
        );
        if input.holds_groups && operator.family != Family::Element && !only_reads {
            let message = format!(
                "a group's `Values` cannot go through `{name}`; fold or collect them first, as in \
                 `map_values(|values| values.collect::<Vec<_>>())`"
            );
            self.errors.on(&call.method, message);
            return self.abandon(call.args.iter());
        }
        let span = call.method.span();
        match operator.family {
            Family::Element => self.element(operator, span, input, &arguments),
            Family::Keyed => self.keyed(operator, span, input, &arguments),
            Family::Value => self.value(operator, call, input, &arguments),
            Family::Sink | Family::Source => self.sink(operator, span, input, arguments[0], calls),
        }
    }

    pub(super) fn check_arguments(
        &mut self,
        operator: &Operator,
        name: &Ident,
        arguments: &[&Expr],
    ) -> bool {
        let fits = operator.takes(arguments.len());
        if !fits {
            let hint = match operator.name {
                "group_by_key" => "; to choose the key, put `key_by(|x| ..)` before it",
                _ => "",
            };
            self.errors.on(
                name,
                format!("wrong arguments for `{name}`; write {}{hint}", operator.usage()),
            );
        }
        fits
    }

    /// Takes an argument that has to be a collection.
    pub(super) fn collection(&mut self, argument: &Expr, operator: &str) -> Option<Collection> {
        match self.meaning(argument) {
            Meaning::Collection(collection) => {
                self.mark_used(&collection);
                return Some(collection);
            }
            Meaning::Mistake => {}
            other => {
                self.give_up(&other);
                let mut advice = "`from_iter(..)` makes one of plain data".to_owned();
                if let Expr::Call(call) = chain(argument).0
                    && let Some(path) = callee(call)
                    && self.may_be_unknown_transform(path)
                {
                    self.errors
                        .wanted
                        .extend(matches!(bare(argument), Expr::Call(_)).then(|| path.clone()));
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
            if let Some(meaning) = self.deferred(&mention.name).cloned() {
                self.give_up(&meaning);
            }
        }
        Meaning::Mistake
    }

    /// Marks what `meaning` holds as used, and says whether that is free of mistakes.
    pub(super) fn give_up(&mut self, meaning: &Meaning) -> bool {
        match meaning {
            Meaning::Collection(collection) => self.mark_used(collection),
            Meaning::Tuple(parts) => {
                return parts.iter().filter(|part| !self.give_up(part)).count() == 0;
            }
            _ => {}
        }
        !matches!(meaning, Meaning::Mistake)
    }
}
