//! Loops, and branches whose arms are planned as graphs of their own.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Stmt};

use super::Lowering;
use super::carried::{Carried, CarriedCollections};
use super::meaning::{Meaning, holds_collection};
use crate::program::{Origin, Statement, Yield};
use crate::syntax::control::diverges;
use crate::syntax::jumps::{Jumps, Returns};
use crate::syntax::{bare, control, expression, generated, names, result};

/// What the arms of a branch give: for each part of a tuple, a collection or else plain Rust.
struct Given {
    parts: Vec<Option<Carried>>,
    is_tuple: bool,
}

impl Lowering<'_> {
    pub(super) fn control(&mut self, expr: &Expr, wants_value: bool) -> Meaning {
        let mut shell = match bare(expr) {
            Expr::While(each) if self.recognizer().touches(&each.cond) => {
                match control::test_inside(each) {
                    Ok(shell) => shell,
                    Err(_) => {
                        self.errors.on(
                            &each.cond,
                            "write this as `loop`, with the test in an `if` that breaks",
                        );
                        return self.abandon([expr].into_iter());
                    }
                }
            }
            Expr::If(branch) => {
                self.recognizer().nested_tests(branch).unwrap_or_else(|| Expr::If(branch.clone()))
            }
            other => other.clone(),
        };
        if let Some(header) = control::header(&mut shell) {
            *header = self.plain(header);
        }
        if let Expr::Match(branch) = &mut shell {
            self.lift_guards(branch);
        }
        if !self.graph.arms.open.is_empty()
            || self.recognizer().can_fuse(&shell, wants_value, &mut Vec::new())
        {
            return self.fused_branch(&shell, wants_value);
        }

        let (keyword, span) = control::keyword(&shell);
        let is_loop = control::is_loop(&shell);
        let mentions = names::mentions(&shell);
        let jumps = Jumps::leave(&[Stmt::Expr(shell.clone(), None)]);
        let since = self.graph.program.next_op();
        let mut carried =
            self.carried.carry(&mut self.graph, &mut self.outputs, &mentions, is_loop, span);
        let late = self.graph.variables.names.first_assigned(&shell, &mentions);
        for variable in late.iter().filter(|variable| variable.is_certain) {
            carried.push(CarriedCollections::add(&mut self.graph, variable.binding, is_loop));
        }
        if jumps {
            self.carried.write_back_all(&mut self.graph, &mut self.outputs, span);
        }
        let context = format!("{keyword}, line {}", span.start().line);
        let (mut given, mut regions, mut plain_arms) = (None, Vec::new(), Vec::new());
        for body in control::bodies(&shell) {
            let scope = self.graph.variables.names.depth();
            let region = self.graph.open_region(Some(context.clone()));
            self.carried.enter(&mut self.graph, &carried, span);
            for pattern in body.patterns.iter().filter(|_| !body.is_irrefutable) {
                self.graph.variables.names.note_refutable(pattern);
            }
            for (name, mutable) in body.bindings() {
                self.graph.bind_in_region(name, Origin::Local, mutable);
            }
            let meaning = self.statements(&body.statements, wants_value && !is_loop);
            let tail = if holds_collection(std::slice::from_ref(&meaning)) {
                self.store_arm_result(meaning, &mut given, span)
            } else {
                plain_arms.extend((!diverges(&body.statements)).then_some(region));
                self.tail(meaning, &shell)
            };
            self.close_region(tail, span);
            self.graph.variables.names.leave(scope);
            self.graph.variables.names.unassign(&late);
            regions.push((format!("__region{}", region.0), region));
        }

        let bodies: Vec<TokenStream> = regions
            .iter()
            .map(|(placeholder, _)| format_ident!("{placeholder}").into_token_stream())
            .collect();
        let name = format_ident!("__control{}", since.0, span = generated(span));
        let rebuilt = control::rebuild(&shell, &bodies);
        let tokens = if wants_value {
            quote_spanned!(generated(span)=> let #name = #rebuilt;)
        } else {
            rebuilt
        };
        let statement =
            Statement { tokens, regions: regions.clone(), since, ..Statement::default() };
        let (op, _) = self.graph.add_statement(statement, &mentions, jumps, span);
        for (_, region) in regions {
            self.graph.regions.closed.entry(region).and_modify(|(_, holder)| *holder = Some(op));
        }
        self.carried.leave(&mut self.graph, &carried, op, span);
        if !wants_value {
            return Meaning::Nothing;
        }
        let variable = self.graph.variables.declare(name.clone(), Origin::Hidden, false);
        self.graph.variables.names.add_unscoped(name.clone(), variable);
        self.graph.declared_by(op, variable);
        let Some(Given { parts, is_tuple }) = given else {
            return Meaning::Plain(expression(quote!(#name)));
        };
        if !plain_arms.is_empty() || parts.is_empty() {
            return self.mismatched_arms(span, !parts.is_empty());
        }
        let part = |(index, part): (usize, Option<Carried>)| match part {
            Some(carried) => {
                let collection =
                    self.carried.load(&mut self.graph, &carried, carried.dataset, vec![op], span);
                Meaning::Collection(self.outputs.watch(collection, span))
            }
            None => {
                let index = syn::Index {
                    index: index.try_into().unwrap_or_default(),
                    span: generated(span),
                };
                Meaning::Plain(expression(quote_spanned!(generated(span)=> #name.#index)))
            }
        };
        let mut parts: Vec<Meaning> = parts.into_iter().enumerate().map(part).collect();
        if is_tuple { Meaning::Tuple(parts) } else { parts.remove(0) }
    }

    pub(super) fn mismatched_arms(&mut self, span: Span, reports: bool) -> Meaning {
        if reports {
            self.errors.at(span, "one arm gives a collection, so every arm has to give the same; `from_iter([])` is an empty one");
        }
        Meaning::Mistake
    }

    /// Stores the collections that an arm gives, and returns the plain parts as a tuple. After a
    /// mistake, `given` has no parts.
    fn store_arm_result(
        &mut self,
        meaning: Meaning,
        given: &mut Option<Given>,
        span: Span,
    ) -> Option<Expr> {
        let is_sound = self.outputs.give_up(&meaning);
        let is_tuple = matches!(meaning, Meaning::Tuple(_));
        let parts = match meaning {
            Meaning::Tuple(parts) => parts,
            one => vec![one],
        };
        let outer = self.graph.regions.open[self.graph.regions.open.len() - 2].region;
        let given = given.get_or_insert_with(|| {
            let result = |part: &Meaning| match part {
                Meaning::Collection(_) => Some(
                    self.graph
                        .within(outer, |graph| CarriedCollections::add(graph, usize::MAX, false)),
                ),
                _ => None,
            };
            Given { parts: parts.iter().map(result).collect(), is_tuple }
        });
        let is_collection = |part: &Meaning| matches!(part, Meaning::Collection(_));
        if !is_sound || !given.parts.iter().map(Option::is_some).eq(parts.iter().map(is_collection))
        {
            self.mismatched_arms(span, is_sound && !given.parts.is_empty());
            given.parts.clear();
            return None;
        }
        let unit = expression(quote_spanned!(generated(span)=> ()));
        let mut plain = Vec::new();
        for (part, carried) in parts.into_iter().zip(&given.parts) {
            plain.push(match (part, carried) {
                (Meaning::Collection(collection), Some(carried)) => {
                    self.carried.put(
                        &mut self.graph,
                        &mut self.outputs,
                        carried,
                        &collection,
                        "same_in_arms",
                        span,
                    );
                    unit.clone()
                }
                (other, _) => self.plain_meaning(other, &unit),
            });
        }
        Some(expression(quote_spanned!(generated(span)=> (#(#plain,)*))))
    }

    pub(super) fn tail(&mut self, meaning: Meaning, written: &Expr) -> Option<Expr> {
        (!matches!(meaning, Meaning::Nothing)).then(|| self.located(meaning, written))
    }

    /// Plain Rust whose values rustc reports where they were written.
    fn located(&mut self, meaning: Meaning, written: &Expr) -> Expr {
        match (meaning, bare(written)) {
            (value @ Meaning::Value(..), Expr::MethodCall(call)) => {
                result::located_at(&self.plain_meaning(value, written), call)
            }
            (Meaning::Tuple(parts), Expr::Tuple(tuple)) => {
                let parts = parts.into_iter().zip(&tuple.elems);
                let elems = parts.map(|(part, written)| self.located(part, written)).collect();
                Expr::Tuple(syn::ExprTuple { elems, ..tuple.clone() })
            }
            (other, _) => self.plain_meaning(other, written),
        }
    }

    /// Ends the region with a statement that everything in it comes before.
    pub(super) fn close_region(&mut self, mut tail: Option<Expr>, span: Span) {
        tail.iter_mut().for_each(|tail| Returns::default().visit_expr_mut(tail));
        if tail.as_ref().is_some_and(|tail| Jumps::leave(&[Stmt::Expr(tail.clone(), None)])) {
            self.carried.write_back_all(&mut self.graph, &mut self.outputs, span);
        } else {
            let innermost = self.graph.regions.open.len() - 1;
            self.carried.write_back(&mut self.graph, &mut self.outputs, innermost, span);
        }
        let mentions = tail.as_ref().map(names::mentions).unwrap_or_default();
        let since = self.graph.program.next_op();
        let statement = Statement {
            tokens: quote!(#tail),
            yields: Some(Yield::Tail),
            since,
            ..Statement::default()
        };
        self.graph.add_statement(
            statement,
            &mentions,
            true,
            tail.as_ref().map_or(span, Spanned::span),
        );
        if let Some(frame) = self.graph.regions.open.pop() {
            self.graph.regions.closed.insert(frame.region, (frame.graph, None));
        }
    }
}
