//! What a source can be told as early as when it lists its files.

use super::scan::Scan;
use super::wanted::Search;
use crate::program::{Driver, Fact, Init, OpId, Origin, Program, VarId, Wanted, Work, Write};

/// What any of a source's `scans` wants, by constants that exist when the source is opened.
pub(super) fn wanted(program: &Program, scans: &[Scan]) -> Option<Wanted> {
    let open = program.variables[scans[0].source].definition?;
    let is_available = |filter, variable| is_settled(program, variable, open, filter);
    let wanted = |scan: &Scan| {
        let is_sure = scan.region == program.ops[open].region
            && names_its_type(program, scan)
            && !may_be_sampled(program);
        is_sure.then(|| Search::new(program, scan, &is_available).wanted())?
    };
    Wanted::joined(false, scans.iter().map(wanted).collect::<Option<_>>()?)
}

/// Notes that opening `source` now uses the variables of `wanted`.
pub(super) fn keep_variables(program: &mut Program, source: VarId, wanted: &Wanted) {
    if let Some(open) = program.variables[source].definition
        && let Work::Driver(Driver::Let { init: Init::Source(builder, _), .. }) =
            &mut program.ops[open].work
    {
        for capture in wanted.code().into_iter().flat_map(|code| &code.captures) {
            if builder.captures.iter().all(|other| other.name != capture.name) {
                builder.captures.push(capture.clone());
            }
        }
    }
}

/// Whether `variable` already has, at `open`, the value that it has at `filter`.
fn is_settled(program: &Program, variable: VarId, open: OpId, filter: OpId) -> bool {
    let statement = |op: OpId| match &program.ops[op].work {
        Work::Driver(Driver::Statement(statement)) => Some(statement),
        _ => None,
    };
    let declared = &program.variables[variable];
    let is_declared = declared.definition.is_none_or(|op| op < open && statement(op).is_some());
    let may_change = declared.mutable || declared.origin == Origin::Outer;
    let is_touched = (open.0..filter.0)
        .map(OpId)
        .filter_map(statement)
        .any(|it| if may_change { &it.mentions } else { &it.mutates }.contains(&variable));
    is_declared && !is_touched && !declared.deferred && declared.recomputed.is_none()
}

/// Otherwise rustc may not know the record's fields until later.
fn names_its_type(program: &Program, scan: &Scan) -> bool {
    program.ops.iter().any(|op| {
        matches!(&op.work, Work::Driver(Driver::Infer(Fact::Annotated(ty, written)))
            if *ty == scan.record && quote::quote!(#written).to_string() != "_")
    })
}

/// `sample` chooses by a file's place in the list, and a transform's caller may have one.
fn may_be_sampled(program: &Program) -> bool {
    program.samples_anywhere()
        || program.ops.iter().any(|op| matches!(op.work, Work::Write(Write::Output { .. })))
}
