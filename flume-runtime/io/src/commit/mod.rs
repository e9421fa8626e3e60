//! A run's outputs, from the checks before any work to the commit after all of it.

mod conflict;
mod open;
mod output;
mod report;
mod stream;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use flume_core::stage::{Context, Failure, Run};
use flume_core::{Error, Result, lock};

use self::conflict::{WatchedTables, by_table, lock_tables, refuse_conflicts};
use self::output::Output;
pub use self::report::OutputReport;
use crate::sink::custom::Sinks;
use crate::sink::manifest::{Manifest, damaged};
use crate::sink::staging::Stagings;
use crate::table::reads::{Reads, SourceRead};
use crate::table::sharing::journal;
use crate::table::sharing::read_guard::exclude_readers;
use crate::table::sharing::snapshot::{ListedTables, Snapshots};

type Receipts = BTreeMap<usize, Vec<(u64, Vec<u8>)>>;

#[derive(Default)]
struct Uncommitted {
    context: Option<Arc<Context>>,
    reads: Reads,
    snapshots: Snapshots,
    outputs: Vec<Output>,
    /// The index of the output at each place.
    places: BTreeMap<PathBuf, usize>,
    /// The tables that the run writes and may also read.
    tables: BTreeSet<PathBuf>,
    watched: WatchedTables,
    /// The directories that have been searched for the journals of killed runs.
    searched: BTreeSet<PathBuf>,
    /// What worker processes staged in each custom sink, by task.
    receipts: Receipts,
    stagings: Stagings,
}

/// The files that a run reads and the outputs that it has staged. Dropping it discards them.
#[derive(Default)]
pub struct Outputs {
    state: Mutex<Uncommitted>,
    sinks: Sinks<'static>,
    /// Those of the outputs that have been published, or in a dry run checked.
    reports: Mutex<Vec<OutputReport>>,
}

impl Outputs {
    /// Records what a source reads, and refuses a sink that may not replace that.
    pub(crate) fn declare_input(&self, read: SourceRead, seen: ListedTables) -> Result<()> {
        let Uncommitted { reads, snapshots, outputs, places, tables, watched, .. } =
            &mut *lock(&self.state);
        reads.all.push(read);
        snapshots.add(&reads.all, seen)?;
        if places.is_empty() {
            return Ok(());
        }
        let read = reads.places_of(reads.all.len() - 1);
        let around: BTreeSet<_> = read.iter().flat_map(|place| place.ancestors()).collect();
        for place in around {
            if let Some(Output { target, transaction, .. }) =
                places.get(place).map(|&id| &outputs[id])
            {
                transaction.check_inputs(reads).map_err(|reason| target.refuse(reason))?;
            }
            if tables.contains(place) {
                watched.watch(place, reads);
            }
        }
        Ok(())
    }

    /// Takes what `Written::take_manifest` listed in a worker process. The caller passes one
    /// attempt at each task; what others wrote is never published.
    pub fn accept(&self, rank: u64, manifest: &[u8]) -> Result<()> {
        let (manifest, mut carried) = Manifest::decode(manifest)?;
        let Uncommitted { context, outputs, receipts, stagings, .. } = &mut *lock(&self.state);
        for (id, pieces) in manifest.files {
            let found = outputs.get_mut(id).zip(context.as_ref());
            let (output, context) = found.ok_or_else(|| damaged("no such sink"))?;
            let accepted = output.accept(rank, pieces, &mut carried, context, stagings);
            accepted.map_err(|cause| output.target.io_error(cause))?;
        }
        for (id, receipt) in manifest.receipts {
            receipts.entry(id).or_default().push((rank, receipt));
        }
        Ok(())
    }

    /// Publishes every output, or none.
    pub fn commit(&self) -> Result<()> {
        self.commit_with(&Sinks::default())
    }

    /// Commits the outputs of `run`, or only checks them if it is a dry run, and describes them.
    pub fn finish(run: &Run) -> Result<Vec<OutputReport>> {
        let outputs = run.attached::<Self>();
        outputs.finish_with(&run.context, &Sinks::default())?;
        let mut reports = take(&mut *lock(&outputs.reports));
        reports.sort_by_key(|report| report.operator);
        Ok(reports)
    }

    fn finish_with(&self, context: &Context, borrowing: &Sinks<'_>) -> Result<()> {
        let operators = [borrowing.operators(), self.sinks.operators()].concat();
        let of_sink = |operator| OutputReport { operator, ..OutputReport::default() };
        lock(&self.reports).extend(operators.into_iter().map(of_sink));
        if context.options.is_dry_run {
            self.preview(borrowing)
        } else {
            self.commit_with(borrowing)
        }
    }

    /// Makes the checks of [`Self::commit_with`], and then discards what was staged.
    fn preview(&self, borrowing: &Sinks<'_>) -> Result<()> {
        let mut state = take(&mut *lock(&self.state));
        let shipped = |id| in_order(&state.receipts, id);
        borrowing.abort(&shipped);
        self.sinks.abort(&shipped);
        state.prepare(false)?;
        let Uncommitted { outputs, reads, .. } = &mut state;
        refuse_conflicts(outputs, reads, &WatchedTables::default())?;
        outputs.iter_mut().try_for_each(|output| output.preview(reads))?;
        self.keep_reports(outputs);
        Ok(())
    }

    fn keep_reports(&self, outputs: &mut [Output]) {
        lock(&self.reports).extend(outputs.iter_mut().map(Output::take_report));
    }

    /// What can be rolled back goes first. Custom sinks and streams cannot, so they follow.
    fn commit_with(&self, borrowing: &Sinks<'_>) -> Result<()> {
        let mut state = take(&mut *lock(&self.state));
        let has_custom_sinks = !(borrowing.is_empty() && self.sinks.is_empty());
        let is_awaited = has_custom_sinks || state.outputs.iter().any(Output::is_stream);
        state.prepare(is_awaited)?;
        let locks = lock_tables(&state.outputs)?;
        let published = state.publish(is_awaited, |shipped| {
            borrowing.commit(shipped).and_then(|()| self.sinks.commit(shipped))
        });
        self.keep_reports(&mut state.outputs);
        // Their journals go while no other run can make one.
        state.outputs.clear();
        drop(locks);
        published
    }
}

/// Gives the receipts that worker processes sent for a custom sink.
type Shipped<'a> = &'a dyn Fn(usize) -> Vec<Vec<u8>>;

fn in_order(receipts: &Receipts, sink: usize) -> Vec<Vec<u8>> {
    let mut receipts = receipts.get(&sink).cloned().unwrap_or_default();
    receipts.sort_by_key(|&(rank, _)| rank);
    receipts.into_iter().map(|(_, receipt)| receipt).collect()
}

impl Uncommitted {
    fn note_tables(&mut self, output: &Output) {
        self.places.extend(output.place.clone().map(|place| (place, output.target.id)));
        // Watching a table makes files beside it.
        if self.context.as_ref().is_some_and(|context| context.options.is_dry_run) {
            return;
        }
        for table in output.transaction.locks() {
            if let Some(parent) = table.parent().filter(|&at| self.searched.insert(at.to_owned())) {
                journal::finish_all_in(parent);
            }
            // Any change to what is replaced whole is a conflict, whoever made it.
            if !output.target.mode.replaces_all() || output.place.as_ref() != Some(table) {
                self.tables.insert(table.clone());
                self.watched.watch(table, &mut self.reads);
            }
        }
    }

    fn prepare(&mut self, is_awaited: bool) -> Result<()> {
        let Self { context: Some(context), outputs, stagings, reads, .. } = self else {
            return Ok(());
        };
        each(outputs, |output| output.prepare(context, stagings, reads, is_awaited))
    }

    /// The caller holds the locks of all tables.
    fn publish(
        &mut self,
        is_awaited: bool,
        commit_custom_sinks: impl FnOnce(Shipped<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { outputs, receipts, reads, watched, .. } = self;
        let mut exclusions = exclude_readers(by_table(outputs).into_keys());
        refuse_conflicts(outputs, reads, watched)?;
        outputs.iter_mut().try_for_each(|it| it.transaction.check(&it.target, reads))?;
        watched.announce(outputs, reads)?;
        outputs.sort_by_key(|output| (!output.is_stream(), output.transaction.publishes_last()));

        let shipped = |id| in_order(receipts, id);
        each(outputs, Output::publish)
            .and_then(|()| {
                // A custom sink, or whoever is at the other end of a stream, may read the outputs.
                exclusions.retain(|_| !is_awaited);
                commit_custom_sinks(&shipped)
            })
            .and_then(|()| each(outputs, |output| output.transaction.settle()))
            .map_err(|error| roll_back(outputs, error))
    }
}

fn each(
    outputs: &mut [Output],
    mut step: impl FnMut(&mut Output) -> std::io::Result<()>,
) -> Result<()> {
    outputs.iter_mut().try_for_each(|output| {
        step(output).map_err(|cause| match cause.downcast::<Error>() {
            Ok(error) => output.target.blame(error),
            Err(cause) => output.target.io_error(cause),
        })
    })
}

fn roll_back(outputs: &mut [Output], mut error: Error) -> Error {
    for Output { target, transaction, .. } in outputs.iter_mut().rev().filter(|it| it.may_show) {
        if let Err(cause) = transaction.roll_back() {
            error = error.within(format_args!("{} was not rolled back ({cause})", target.shown));
        }
    }
    error
}

/// Gives generated code a run's custom sinks.
pub trait RunSinks {
    /// The set for custom sinks that borrow nothing.
    fn sinks(&self) -> &Sinks<'static>;
}

impl RunSinks for Run {
    fn sinks(&self) -> &Sinks<'static> {
        &self.attached::<Outputs>().sinks
    }
}

/// Runs the rest of a job, then commits all its outputs while its sinks' borrows still hold.
pub fn with_sinks<'s, T>(
    run: &Run,
    job: impl FnOnce(&Sinks<'s>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let sinks = run.sinks().sibling();
    let value = job(&sinks)?;
    if !sinks.is_empty() && !flume_core::stage::is_err(&value) {
        run.context.conclude().map_err(Failure::of)?;
        run.attached::<Outputs>().finish_with(&run.context, &sinks).map_err(Failure::of)?;
    }
    Ok(value)
}
