//! Makes each closure see its variables as they were where it was written.
//!
//! A stage seldom runs at the place of its closures among the statements. Where a statement in
//! between seems to change a captured variable, the closure gets a snapshot. That is a guess from
//! syntax, so every other captured variable stays borrowed while the statement runs, and rustc
//! refuses a change that the macro did not see.

use std::collections::{BTreeMap, BTreeSet};

use flume_plan::Step;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};

use super::Lowering;
use crate::program::{
    Code, Driver, Frozen, OpId, Origin, RegionId, Snapshot, VarId, Work, while_borrowed,
};
use crate::syntax::names::{self, Mention, Usage};

/// One place where pasted code uses a variable.
struct Use {
    /// The step that runs it, and where it was written.
    step: usize,
    at: OpId,
    mention: Mention,
    /// Whether it can be given a snapshot in place of the variable.
    is_direct: bool,
    /// Whether it is an argument, which is evaluated once and may move the variable.
    is_argument: bool,
}

impl Lowering<'_> {
    /// Each variable that `code` uses, how, and whether directly.
    fn uses_in(&self, code: &Code) -> Vec<(VarId, Mention, bool)> {
        let mut uses = Vec::new();
        for mention in names::mentions(&code.expr) {
            let capture = code.captures.iter().find(|capture| capture.name == mention.name);
            uses.extend(capture.map(|capture| (capture.variable, mention, true)));
        }
        let recomputed = self.program.captured_by(code).into_iter();
        let recomputed =
            recomputed.filter_map(|variable| self.program.variables[variable].recomputed.as_ref());
        let inputs = recomputed.flat_map(|code| &code.captures).map(|capture| (capture, true));
        for (capture, is_direct) in
            inputs.chain(code.through_macros.iter().map(|capture| (capture, false)))
        {
            let (name, fields) = (capture.name.clone(), Vec::new());
            uses.push((
                capture.variable,
                Mention { name, usage: Usage::Unknown, in_closure: true, fields },
                is_direct,
            ));
        }
        uses
    }

    /// A name from outside the function may be a generic function, which cannot simply be borrowed.
    fn can_borrow(&self, variable: VarId, mention: &Mention) -> bool {
        match self.program.variables[variable].origin {
            Origin::Local | Origin::Parameter(_) => true,
            Origin::Hidden => false,
            Origin::Outer => match mention.usage {
                Usage::Unknown => self.histories[variable].changed.is_some(),
                Usage::Borrowed if mention.in_closure => true,
                Usage::ByValue | Usage::Borrowed => {
                    !mention.fields.is_empty() || self.histories[variable].is_surely_variable
                }
                Usage::Formatted | Usage::Method(_) | Usage::Replaced | Usage::Mutated => true,
            },
        }
    }

    /// An arm's plain statements run before its operators, wherever they were written. `until` is
    /// the first operator made for `statements`.
    pub(super) fn add_to_arm(&mut self, statements: TokenStream, until: OpId) {
        let Some(arm) = self.arms.open.last() else { return };
        let code = self.program.ops[arm.since.0..until.0]
            .iter()
            .filter(|op| !matches!(op.work, Work::Driver(Driver::Infer(_))));
        let uses =
            code.flat_map(|op| self.program.code_of(&op.work)).flat_map(|code| self.uses_in(code));
        let mut places = Vec::new();
        for (variable, mention, _) in uses {
            let declared = &self.program.variables[variable];
            if (declared.mutable || declared.origin == Origin::Outer)
                && self.names.resolve(&mention.name) == Some(variable)
                && self.can_borrow(variable, &mention)
            {
                let Mention { name, fields, .. } = mention;
                places.push(Frozen { variable, name: name.clone(), fields }.borrow(&quote!(#name)));
            }
        }
        if let Some(arm) = self.arms.open.last_mut() {
            arm.statements.extend(while_borrowed(&places, statements));
        }
    }

    pub(super) fn protect_captures(&mut self, region: RegionId) {
        let steps = self.program.plan(region).steps.clone();
        let mut uses: BTreeMap<VarId, Vec<Use>> = BTreeMap::new();
        for (step, ops) in
            steps.iter().map(|step| self.program.ops_of_step(region, step)).enumerate()
        {
            let works = ops.into_iter().map(|op| &self.program.ops[op].work);
            let is_argument = matches!(steps[step], Step::Driver(_));
            let run = works.filter(|work| !matches!(work, Work::Driver(Driver::Infer(_))));
            for code in run.flat_map(|work| self.program.code_of(work)) {
                for (variable, mention, is_direct) in self.uses_in(code) {
                    uses.entry(variable).or_default().push(Use {
                        step,
                        at: code.at,
                        mention,
                        is_direct,
                        is_argument,
                    });
                }
            }
        }
        let can_change = |&variable: &VarId| {
            let declared = &self.program.variables[variable];
            declared.mutable || declared.origin == Origin::Outer
        };
        let lent = uses.keys().copied().filter(can_change);
        let lent: Vec<_> =
            lent.filter_map(|variable| Some((variable, self.histories[variable].lent?))).collect();

        let mut has_run = BTreeSet::new();
        for (index, step) in steps.iter().enumerate() {
            let &Step::Driver(op) = step else { continue };
            let Some((since, named, changed)) = self.user_code(op) else { continue };
            has_run.extend(named.iter().copied());
            let lent = lent.iter().filter(|(variable, at)| *at < op && has_run.contains(variable));
            let touched: BTreeSet<VarId> =
                lent.map(|lent| lent.0).chain(named.iter().copied()).collect();
            for variable in touched {
                let Some(uses) = uses.get_mut(&variable) else { continue };
                let is_late = |one: &Use| one.at < since && one.step > index;
                if changed.contains(&variable)
                    && uses.iter().any(|one| one.is_direct && is_late(one))
                {
                    self.add_snapshot(variable, op, since);
                    uses.retain(|one| !(one.is_direct && is_late(one)));
                }
                let is_early = |one: &Use| {
                    one.at > op
                        && one.step < index
                        && (!one.is_argument || named.contains(&variable))
                };
                let misplaced = uses.iter().filter(|one| is_late(one) || is_early(one));
                for Use { mention, .. } in misplaced {
                    if self.can_borrow(variable, mention) {
                        let frozen = self.program.frozen.entry(op).or_default();
                        if !frozen.iter().any(|other| {
                            other.variable == variable && other.fields == mention.fields
                        }) {
                            frozen.push(Frozen {
                                variable,
                                name: mention.name.clone(),
                                fields: mention.fields.clone(),
                            });
                        }
                    }
                }
            }
        }
    }

    /// If `op` runs the user's code on the driver: where that was written, the variables that it
    /// names, and those that it seems to change.
    fn user_code(&self, op: OpId) -> Option<(OpId, BTreeSet<VarId>, Vec<VarId>)> {
        match &self.program.ops[op].work {
            Work::Driver(Driver::Statement(statement))
                if statement.yields.is_none() || !statement.mutates.is_empty() =>
            {
                Some((
                    statement.since,
                    statement.mentions.iter().copied().collect(),
                    statement.mutates.clone(),
                ))
            }
            Work::Driver(Driver::Let { init, .. }) => init.code().map(|code| {
                (
                    code.at,
                    code.captures.iter().map(|capture| capture.variable).collect(),
                    Vec::new(),
                )
            }),
            _ => None,
        }
    }

    fn add_snapshot(&mut self, variable: VarId, statement: OpId, for_code_before: OpId) {
        let name = format_ident!("__before{}", self.histories.len(), span = Span::mixed_site());
        let copy = self.variable(name, Origin::Hidden, false);
        self.program.variables[copy].definition = Some(statement);
        self.program.snapshots.push(Snapshot { variable, copy, statement, for_code_before });
    }
}
