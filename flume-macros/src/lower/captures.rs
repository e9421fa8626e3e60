//! Makes each closure see its variables as they were where it was written.
//!
//! A stage seldom runs at the place of its closures among the statements. Where a statement in
//! between seems to change a captured variable, the closure gets a snapshot. That is a guess from
//! syntax, so every other captured variable stays borrowed while the statement runs, and rustc
//! refuses a change that the macro did not see.

use std::collections::{BTreeMap, BTreeSet};

use flume_plan::Step;
use proc_macro2::Span;
use quote::format_ident;

use super::variables::{History, can_borrow, uses_in};
use crate::program::{
    Driver, Frozen, OpId, Origin, Program, RegionId, Snapshot, VarId, Variable, Work,
};
use crate::syntax::names::Mention;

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

pub fn protect_captures(program: &mut Program, histories: &[History], region: RegionId) {
    let steps = program.plan(region).steps.clone();
    let mut uses: BTreeMap<VarId, Vec<Use>> = BTreeMap::new();
    for (step, ops) in steps.iter().map(|step| program.ops_of_step(region, step)).enumerate() {
        let works = ops.into_iter().map(|op| &program.ops[op].work);
        let is_argument = matches!(steps[step], Step::Driver(_));
        let run = works.filter(|work| !matches!(work, Work::Driver(Driver::Infer(_))));
        for code in run.flat_map(|work| program.code_of(work)) {
            for (variable, mention, is_direct) in uses_in(&program.variables, code) {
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
        let declared = &program.variables[variable];
        declared.mutable || declared.origin == Origin::Outer
    };
    let lent = uses.keys().copied().filter(can_change);
    let lent: Vec<_> =
        lent.filter_map(|variable| Some((variable, histories[variable.0].lent?))).collect();

    let mut has_run = BTreeSet::new();
    for (index, step) in steps.iter().enumerate() {
        let &Step::Driver(op) = step else { continue };
        let Some((since, named, changed)) = user_code(program, op) else { continue };
        has_run.extend(named.iter().copied());
        let lent = lent.iter().filter(|(variable, at)| *at < op && has_run.contains(variable));
        let touched: BTreeSet<VarId> =
            lent.map(|lent| lent.0).chain(named.iter().copied()).collect();
        for variable in touched {
            let Some(uses) = uses.get_mut(&variable) else { continue };
            let is_late = |one: &Use| one.at < since && one.step > index;
            if changed.contains(&variable) && uses.iter().any(|one| one.is_direct && is_late(one)) {
                add_snapshot(program, variable, op, since);
                uses.retain(|one| !(one.is_direct && is_late(one)));
            }
            let is_early = |one: &Use| {
                one.at > op && one.step < index && (!one.is_argument || named.contains(&variable))
            };
            let misplaced = uses.iter().filter(|one| is_late(one) || is_early(one));
            for Use { mention, .. } in misplaced {
                if can_borrow(&program.variables[variable], &histories[variable.0], mention) {
                    let frozen = program.frozen.entry(op).or_default();
                    if !frozen
                        .iter()
                        .any(|other| other.variable == variable && other.fields == mention.fields)
                    {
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
fn user_code(program: &Program, op: OpId) -> Option<(OpId, BTreeSet<VarId>, Vec<VarId>)> {
    match &program.ops[op].work {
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
            (code.at, code.captures.iter().map(|capture| capture.variable).collect(), Vec::new())
        }),
        _ => None,
    }
}

fn add_snapshot(program: &mut Program, variable: VarId, statement: OpId, for_code_before: OpId) {
    let name = format_ident!("__before{}", program.variables.len(), span = Span::mixed_site());
    let copy = VarId(program.variables.len());
    program.variables.push(Variable {
        definition: Some(statement),
        ..Variable::new(name, Origin::Hidden, false)
    });
    program.snapshots.push(Snapshot { variable, copy, statement, for_code_before });
}
