//! The arms of fused branches that are being lowered.

use std::collections::BTreeMap;

use flume_plan::graph::Port;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Ident;

use super::{GraphBuilder, Site};
use crate::lower::meaning::Collection;
use crate::lower::variables::{Binding, can_borrow, uses_in};
use crate::program::{Driver, Element, Frozen, OpId, Origin, VarId, Work, while_borrowed};
use crate::syntax::generated;
use crate::syntax::names::Mention;

/// An arm whose operators stay in the enclosing graph, behind a flag.
pub struct Arm {
    pub flag: VarId,
    /// The flags of all the arms of its branch.
    pub flags: Vec<VarId>,
    /// The first operator made in it.
    pub since: OpId,
    pub statements: TokenStream,
    pub locals: Vec<(Ident, VarId)>,
}

#[derive(Default)]
pub struct Arms {
    /// The innermost last.
    pub open: Vec<Arm>,
    /// For a branch's first flag and a collection, that collection in each arm.
    pub gates: BTreeMap<(VarId, Port), Vec<Collection>>,
    /// The statement that holds the open arms, and the variables that it declares for them.
    pub statement: Option<(OpId, Vec<VarId>)>,
}

impl Arms {
    /// The flag of the innermost arm.
    pub fn guard(&self) -> Option<VarId> {
        self.open.last().map(|arm| arm.flag)
    }
}

impl GraphBuilder {
    /// A variable that the branch's statement declares and an arm sets.
    pub fn arm_variable(&mut self, role: &str, optional: bool, span: Span) -> VarId {
        let variable = self.variables.hidden(role, span);
        self.variables.declared[variable].optional = optional;
        if let Some((statement, _)) = self.arms.statement {
            self.variables.define(variable, statement);
        }
        if let Some((_, exported)) = self.arms.statement.as_mut().filter(|_| !optional) {
            exported.push(variable);
        }
        variable
    }

    pub fn bind_in_arm(&mut self, declared: Vec<(Ident, bool)>) {
        for (name, _) in declared {
            let variable = self.arm_variable("local", true, name.span());
            self.arms
                .open
                .last_mut()
                .into_iter()
                .for_each(|arm| arm.locals.push((name.clone(), variable)));
            self.variables.names.bind(name, Binding::Variable(variable));
        }
    }

    /// An arm's plain statements run before its operators, wherever they were written. `until` is
    /// the first operator made for `statements`.
    pub fn add_to_arm(&mut self, statements: TokenStream, until: OpId) {
        let Some(arm) = self.arms.open.last() else { return };
        let code = self.program.ops[arm.since.0..until.0]
            .iter()
            .filter(|op| !matches!(op.work, Work::Driver(Driver::Infer(_))));
        let uses = code
            .flat_map(|op| self.program.code_of(&op.work))
            .flat_map(|code| uses_in(&self.variables.declared, code));
        let mut places = Vec::new();
        for (variable, mention, _) in uses {
            let declared = &self.variables.declared[variable];
            if (declared.mutable || declared.origin == Origin::Outer)
                && self.variables.names.resolve(&mention.name) == Some(variable)
                && can_borrow(declared, &self.variables.histories[variable], &mention)
            {
                let Mention { name, fields, .. } = mention;
                places.push(Frozen { variable, name: name.clone(), fields }.borrow(&quote!(#name)));
            }
        }
        if let Some(arm) = self.arms.open.last_mut() {
            arm.statements.extend(while_borrowed(&places, statements));
        }
    }

    pub fn close_arm(&mut self, arm: Arm, span: Span) -> TokenStream {
        let mut block = arm.statements;
        for (name, variable) in arm.locals {
            let ops = self.program.ops.iter();
            let mut code = ops.flat_map(|op| self.program.code_of(&op.work));
            if code.any(|code| code.captures.iter().any(|capture| capture.variable == variable)) {
                let holder = &self.variables.declared[variable].ident;
                block.extend(quote_spanned!(generated(span)=> #holder = __flume::Some(#name);));
                self.arms.statement.iter_mut().for_each(|(_, exported)| exported.push(variable));
            }
        }
        let flag = &self.variables.declared[arm.flag].ident;
        // The flag comes first, since the arm may end in a panic.
        quote_spanned!(generated(span)=> #flag = true; #block)
    }

    pub fn close_branch(&mut self, branch: TokenStream, since: OpId, span: Span) {
        if !self.arms.open.is_empty() {
            self.add_to_arm(branch, since);
        } else if let Some((op, exported)) = self.arms.statement.take() {
            let declarations = exported.iter().map(|&variable| {
                let variable = &self.variables.declared[variable];
                let (ident, unset) = (
                    &variable.ident,
                    if variable.optional { quote!(__flume::None) } else { quote!(false) },
                );
                quote_spanned!(generated(span)=> let mut #ident = #unset;)
            });
            let tokens = quote!(#(#declarations)* #branch);
            let statement = self.statement_mut(op);
            (statement.tokens, statement.declares) = (tokens, exported);
        }
    }

    /// Takes a collection from outside the current arm into it.
    pub fn through_gates(&mut self, mut collection: Collection, span: Span) -> Collection {
        let inside = self
            .arms
            .open
            .iter()
            .position(|arm| Some(arm.flag) == collection.guard)
            .map_or(0, |depth| depth + 1);
        for depth in inside..self.arms.open.len() {
            let (flag, flags) = (self.arms.open[depth].flag, self.arms.open[depth].flags.clone());
            let key = (flags[0], collection.port);
            if !self.arms.gates.contains_key(&key) {
                // One gate serves all the arms, so that an element moves into its arm uncloned.
                let inner = self.arms.open.split_off(depth);
                let gate =
                    Element::Gate(flags.iter().map(|&flag| self.reference_to(flag)).collect());
                let outputs = self.apply(gate, Site::hidden(span), &collection, flags.len());
                self.arms.open.extend(inner);
                self.arms.gates.insert(key, outputs);
            }
            let arm = flags.iter().position(|&other| other == flag).unwrap_or_default();
            collection = Collection { guard: Some(flag), ..self.arms.gates[&key][arm].clone() };
        }
        collection
    }
}
