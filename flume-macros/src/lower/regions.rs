//! Loops, and branches whose arms are planned as graphs of their own.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Stmt};

use super::graph::Site;
use super::meaning::holds_collection;
use super::state::{Binding, Carried, OpenRegion};
use super::{Collection, Lowering, Meaning};
use crate::program::{Origin, Region, RegionId, Root, Statement, VarId, Work, Yield};
use crate::syntax::control::{self, Body, diverges};
use crate::syntax::expression;
use crate::syntax::jumps::{Jumps, Returns};
use crate::syntax::{bare, generated, names};

/// What the arms of a branch give: for each part of a tuple, a collection or else plain Rust.
struct Given {
    parts: Vec<Option<Carried>>,
    is_tuple: bool,
}

impl Lowering<'_> {
    /// Whether `expr` is control flow around collections.
    pub(super) fn is_control(&self, expr: &Expr) -> bool {
        let touches = |body: &Body| {
            self.block_touches(&body.statements, &body.patterns.iter().collect::<Vec<_>>())
        };
        control::bodies(expr).iter().any(touches)
            || matches!(bare(expr), Expr::While(each) if self.touches(&each.cond))
            || matches!(bare(expr), Expr::If(branch) if self.nested_tests(branch).is_some())
    }

    pub(super) fn control(&mut self, expr: &Expr, wants_value: bool) -> Meaning {
        let mut shell = match bare(expr) {
            Expr::While(each) if self.touches(&each.cond) => match control::test_inside(each) {
                Ok(shell) => shell,
                Err(_) => {
                    self.errors.on(
                        &each.cond,
                        "write this as `loop`, with the test in an `if` that breaks",
                    );
                    return self.abandon([expr].into_iter());
                }
            },
            Expr::If(branch) => {
                self.nested_tests(branch).unwrap_or_else(|| Expr::If(branch.clone()))
            }
            other => other.clone(),
        };
        if let Some(header) = control::header(&mut shell) {
            *header = self.plain(header);
        }
        if let Expr::Match(branch) = &mut shell {
            self.lift_guards(branch);
        }
        if !self.arms.open.is_empty() || self.can_gate(&shell, wants_value, &mut Vec::new()) {
            return self.gated(&shell, wants_value);
        }

        let (keyword, span) = control::keyword(&shell);
        let is_loop = control::is_loop(&shell);
        let mentions = names::mentions(&shell);
        let jumps = Jumps::leave(&[Stmt::Expr(shell.clone(), None)]);
        let since = self.program.next_op();
        let carried = self.carry(&mentions, is_loop, span);
        if jumps {
            self.write_back_all(span);
        }
        let context = format!("{keyword}, line {}", span.start().line);
        let (mut given, mut regions, mut plain_arms) = (None, Vec::new(), Vec::new());
        for body in control::bodies(&shell) {
            let scope = self.names.depth();
            let region = self.open_region(Some(context.clone()));
            self.enter_carried(&carried, span);
            for pattern in body.patterns.iter().filter(|_| !body.is_irrefutable) {
                self.names.note_refutable(pattern);
            }
            for (name, mutable) in body.bindings() {
                self.bind_in_region(name, Origin::Local, mutable);
            }
            let meaning = self.statements(&body.statements, wants_value && !is_loop);
            let tail = if holds_collection(std::slice::from_ref(&meaning)) {
                self.give(meaning, &mut given, span)
            } else {
                plain_arms.extend((!diverges(&body.statements)).then_some(region));
                self.tail(meaning, &shell)
            };
            self.close_region(tail, span);
            self.names.leave(scope);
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
        let (op, _) = self.add_statement(statement, &mentions, jumps, span);
        for (_, region) in regions {
            self.regions.closed.entry(region).and_modify(|(_, holder)| *holder = Some(op));
        }
        self.leave_carried(&carried, op, span);
        if !wants_value {
            return Meaning::Nothing;
        }
        let variable = self.variable(name.clone(), Origin::Hidden, false);
        self.names.add_unscoped(name.clone(), variable);
        self.declared_by(op, variable);
        let Some(Given { parts, is_tuple }) = given else {
            return Meaning::Plain(expression(quote!(#name)));
        };
        if !plain_arms.is_empty() || parts.is_empty() {
            return self.mismatched_arms(span, !parts.is_empty());
        }
        let part = |(index, part): (usize, Option<Carried>)| match part {
            Some(carried) => {
                let collection = self.load_carried(&carried, carried.dataset, vec![op], span);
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
    fn give(&mut self, meaning: Meaning, given: &mut Option<Given>, span: Span) -> Option<Expr> {
        let is_sound = self.outputs.give_up(&meaning);
        let is_tuple = matches!(meaning, Meaning::Tuple(_));
        let parts = match meaning {
            Meaning::Tuple(parts) => parts,
            one => vec![one],
        };
        let outer = self.regions.open[self.regions.open.len() - 2].region;
        let given = given.get_or_insert_with(|| {
            let result = |part: &Meaning| match part {
                Meaning::Collection(first) => {
                    Some(self.within(outer, |this| this.carrier(usize::MAX, first, false)))
                }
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
                    self.put(carried, &collection, "same_in_arms", span);
                    unit.clone()
                }
                (other, _) => self.plain_meaning(other, &unit),
            });
        }
        Some(expression(quote_spanned!(generated(span)=> (#(#plain,)*))))
    }

    pub(super) fn tail(&mut self, meaning: Meaning, written: &Expr) -> Option<Expr> {
        (!matches!(meaning, Meaning::Nothing)).then(|| self.plain_meaning(meaning, written))
    }

    pub(super) fn open_region(&mut self, context: Option<String>) -> RegionId {
        let region = RegionId(self.program.regions.len());
        let key = self.program.outline.region_count;
        self.program.outline.region_count += 1;
        self.program.regions.push(Region { key, ..Region::default() });
        self.regions.open.push(OpenRegion { region, context, ..OpenRegion::default() });
        region
    }

    pub(super) fn bind_in_region(
        &mut self,
        name: syn::Ident,
        origin: Origin,
        mutable: bool,
    ) -> VarId {
        let (variable, region) =
            (self.variable(name.clone(), origin, mutable), self.regions.current().region);
        self.program.regions[region].bound.push(variable);
        self.names.bind(name, Binding::Variable(variable));
        variable
    }

    /// Ends the region with a statement that everything in it comes before.
    pub(super) fn close_region(&mut self, mut tail: Option<Expr>, span: Span) {
        tail.iter_mut().for_each(|tail| Returns::default().visit_expr_mut(tail));
        if tail.as_ref().is_some_and(|tail| Jumps::leave(&[Stmt::Expr(tail.clone(), None)])) {
            self.write_back_all(span);
        } else {
            self.write_back(self.regions.open.len() - 1, span);
        }
        let mentions = tail.as_ref().map(names::mentions).unwrap_or_default();
        let since = self.program.next_op();
        let statement = Statement {
            tokens: quote!(#tail),
            yields: Some(Yield::Tail),
            since,
            ..Statement::default()
        };
        self.add_statement(statement, &mentions, true, tail.as_ref().map_or(span, Spanned::span));
        if let Some(frame) = self.regions.open.pop() {
            self.regions.closed.insert(frame.region, (frame.graph, None));
        }
    }

    /// Runs `lower` as if the regions inside `region` had not begun.
    pub(super) fn within<T>(&mut self, region: RegionId, lower: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self
            .regions
            .open
            .iter()
            .position(|frame| frame.region == region)
            .map_or(self.regions.open.len(), |depth| depth + 1);
        let inner = self.regions.open.split_off(depth);
        let arms = if inner.is_empty() { Vec::new() } else { std::mem::take(&mut self.arms.open) };
        let result = lower(self);
        self.arms.open.extend(arms);
        self.regions.open.extend(inner);
        result
    }

    /// The same records, in the region and arm being lowered.
    pub(super) fn bring_here(&mut self, collection: &Collection, span: Span) -> Collection {
        let mut collection = collection.clone();
        let key = (collection.region, collection.port);
        if collection.region != self.regions.current().region {
            collection = match self.regions.current().imports.get(&key) {
                Some(imported) => imported.clone(),
                None => {
                    let arms = std::mem::take(&mut self.arms.open);
                    let imported = self.import(&collection);
                    self.arms.open = arms;
                    self.regions.current().imports.insert(key, imported.clone());
                    imported
                }
            };
        }
        self.through_gates(collection, span)
    }

    /// Reads a repeatable root again, and has anything else stored.
    fn import(&mut self, outer: &Collection) -> Collection {
        let op = self.regions.op_of(outer);
        let node = self.regions.node_of(op).clone();
        let (root, site, needs) = match &self.program.ops[op].work {
            Work::Root(root) if node.repeatable && !matches!(root, Root::Input(_)) => {
                let original = &self.program.ops[op];
                (
                    root.clone(),
                    Site { span: original.span, label: original.label, counts: original.counts },
                    node.needs,
                )
            }
            _ => {
                let (dataset, needs) = self.within(outer.region, |this| this.stored(outer));
                (
                    Root::Load(dataset),
                    Site {
                        label: outer.labels.first().copied(),
                        ..Site::hidden(self.program.ops[op].span)
                    },
                    needs,
                )
            }
        };
        self.regions.node_of(op).escapes = true;
        let inner = self.read_again(root, site, outer.ty, needs);
        self.regions.node(inner.port.node).escapes = true;
        let inner = Collection { region: inner.region, port: inner.port, ..outer.clone() };
        self.aligned(inner, outer.aligned.clone())
    }
}
