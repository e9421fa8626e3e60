//! A run's outputs, from the checks before any work to the commit after all of it.

mod admission;
mod conflict;
mod destination;
mod local;
mod output;
mod publisher;
mod reads;
#[cfg(feature = "s3")]
mod remote;
mod sharing;
mod snapshot;
mod stream;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use flume_core::options::RunnerKind;
use flume_core::stage::{Context, Failure, Run};
use flume_core::{Error, Result, lock};

use self::admission::refuse_replacing_input;
use self::conflict::{Watched, by_table, refuse_conflicts};
use self::destination::{Destination, resolve};
use self::output::Output;
pub(crate) use self::reads::Input;
use self::reads::{Read, Reads, under};
use self::sharing::journal;
use self::sharing::read_guard::exclude_readers;
use self::sharing::table_lock::{TableLocks, is_forbidden};
pub(crate) use self::snapshot::list_between_commits;
pub(super) use self::snapshot::look_between_commits;
use self::snapshot::{Seen, Snapshots};
use super::custom::Sinks;
use super::extent::{Extent, Footprint};
use super::format::FileFormat;
use super::manifest::{Manifest, damaged};
use super::names::folder_in;
use super::request::Request;
use super::staging::{Stagings, admit_workers};
use super::target::{Holding, Mode, Target};
use crate::store::access::InputFile;

#[derive(Default)]
struct State {
    context: Option<Arc<Context>>,
    reads: Reads,
    snapshots: Snapshots,
    outputs: Vec<Output>,
    /// The index of the output at each place.
    places: BTreeMap<PathBuf, usize>,
    /// The tables that the run writes and may also read.
    tables: BTreeSet<PathBuf>,
    watched: Watched,
    /// The directories that have been searched for the journals of killed runs.
    searched: BTreeSet<PathBuf>,
    /// What worker processes staged in each custom sink, by task.
    receipts: BTreeMap<usize, Vec<(u64, Vec<u8>)>>,
    stagings: Stagings,
}

/// The files that a run reads and the outputs that it has staged. Dropping it discards them.
#[derive(Default)]
pub struct Outputs {
    state: Mutex<State>,
    sinks: Sinks<'static>,
}

impl Outputs {
    /// Records that the job reads `files`, and refuses a sink that may not replace them.
    pub(crate) fn declare_input(
        &self,
        input: Box<dyn Input>,
        files: Vec<InputFile>,
        seen: Seen,
    ) -> Result<()> {
        let State { reads, snapshots, outputs, places, tables, watched, .. } =
            &mut *lock(&self.state);
        reads.all.push(Read { input, files });
        snapshots.add(&reads.all, seen)?;
        if places.is_empty() {
            return Ok(());
        }
        let read = reads.places_of(reads.all.len() - 1);
        let around: BTreeSet<_> = read.iter().flat_map(|place| place.ancestors()).collect();
        for place in around {
            if let Some(Output { target, .. }) = places.get(place).map(|&id| &outputs[id]) {
                let refusal = refuse_replacing_input(place, target.mode, &target.named, reads);
                refusal.map_err(|reason| target.refuse(reason))?;
            }
            if tables.contains(place) {
                watched.watch(place, reads);
            }
        }
        Ok(())
    }

    /// The files that the job has read and that a sink would replace, each with its folder there.
    pub(super) fn rewritten_by(&self, request: &Request) -> Result<Vec<(InputFile, String)>> {
        let extent = match request.mode()? {
            Mode::Plain | Mode::Append => return Ok(Vec::new()),
            // Each partition that `.replace_partitions()` has read must get rows.
            Mode::Overwrite | Mode::ReplacePartitions => Extent::All,
            Mode::ReplaceWhere => Extent::Named(request.named.clone()),
        };
        let place = resolve(&request.path).map_err(|cause| request.refuse(cause))?;
        let own = Footprint { place, extent, is_append: false };
        let reads = &mut lock(&self.state).reads;
        let replaced = reads.files_in(&own.place).filter(|(path, _)| own.replaces(path));
        Ok(replaced
            .map(|(path, file)| (file.clone(), folder_in(path, &own.place).unwrap_or_default()))
            .collect())
    }

    pub fn add(
        &self,
        context: &Arc<Context>,
        operator: u32,
        request: &Request,
        format: Box<dyn FileFormat>,
    ) -> Result<Target> {
        let state = &mut *lock(&self.state);
        let (kind, mode) = (request.kind()?, request.mode()?);
        let destination = Destination::of(&request.path, kind).map_err(|c| request.refuse(c))?;
        if let Some(place) = destination.place() {
            refuse_replacing_input(&place, mode, &request.named, &mut state.reads)
                .map_err(|reason| request.refuse(reason))?;
            let above = place.ancestors().find_map(|path| state.places.get(path));
            if let Some(&id) = above.or_else(|| Some(under(&state.places, &place).next()?.1)) {
                let other = &state.outputs[id];
                return Err(request.refuse(format_args!(
                    "the job also writes {}, and two sinks cannot share a path",
                    other.target.shown
                )));
            }
        }
        state.context.get_or_insert_with(|| Arc::clone(context));
        let id = state.outputs.len();
        let State { stagings, reads, .. } = state;
        let output = Output::open(id, operator, request, format, destination, stagings, reads)?;
        if let (Holding::Folder(work), Some(place)) = (&output.target.holding, &output.place)
            && !matches!(context.options.runner, RunnerKind::Local)
        {
            admit_workers(work, place).map_err(|cause| output.target.io_error(cause))?;
        }
        state.note_tables(&output);
        state.outputs.push(output);
        Ok(state.outputs[id].target.clone())
    }

    /// Takes what `Written::take_manifest` listed in a worker process. The caller passes one
    /// attempt at each task; what others wrote is never published.
    pub fn accept(&self, rank: u64, manifest: &[u8]) -> Result<()> {
        let (manifest, mut carried) = Manifest::decode(manifest)?;
        let State { context, outputs, receipts, stagings, .. } = &mut *lock(&self.state);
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
        // Their journals go while no other run can make one.
        state.outputs.clear();
        drop(locks);
        published
    }
}

/// Gives the receipts that worker processes sent for a custom sink.
type Shipped<'a> = &'a dyn Fn(usize) -> Vec<Vec<u8>>;

impl State {
    fn note_tables(&mut self, output: &Output) {
        self.places.extend(output.place.clone().map(|place| (place, output.target.id)));
        for table in &output.tables {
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
        outputs.iter_mut().try_for_each(|output| output.check(reads))?;
        watched.announce(outputs, reads)?;
        outputs.sort_by_key(|output| !output.is_stream());

        let shipped = |id| {
            let mut receipts = receipts.get(&id).cloned().unwrap_or_default();
            receipts.sort_by_key(|&(rank, _)| rank);
            receipts.into_iter().map(|(_, receipt)| receipt).collect()
        };
        each(outputs, Output::publish)
            .and_then(|()| {
                // A custom sink, or whoever is at the other end of a stream, may read the outputs.
                exclusions.retain(|_| !is_awaited);
                commit_custom_sinks(&shipped)
            })
            .and_then(|()| each(outputs, |output| output.publisher.settle()))
            .map_err(|error| roll_back(outputs, error))
    }
}

/// Also undoes what killed runs left half done in those tables.
fn lock_tables(outputs: &[Output]) -> Result<TableLocks> {
    let mut locks = TableLocks::default();
    for (table, outputs) in by_table(outputs) {
        let places: BTreeSet<_> = outputs.iter().filter_map(|it| it.place.as_deref()).collect();
        let clean =
            |table: &Path| journal::recover(table).map(|()| journal::remove_finished(table));
        let locked = match locks.wait_for(table) {
            Ok(()) => clean(table),
            // A run that may write only to some partitions locks those.
            Err(cause) if is_forbidden(&cause) && !places.contains(table) => {
                places.iter().try_for_each(|place| locks.wait_for(place))
            }
            Err(cause) => Err(cause),
        };
        let mut inner = places.iter().filter(|place| **place != table && place.starts_with(table));
        let locked = locked.and_then(|()| inner.try_for_each(|place| clean(place)));
        locked.map_err(|cause| outputs[0].target.io_error(cause))?;
    }
    Ok(locks)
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
    for Output { target, publisher, .. } in outputs.iter_mut().rev() {
        if let Err(cause) = publisher.roll_back() {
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
        run.attached::<Outputs>().commit_with(&sinks).map_err(Failure::of)?;
    }
    Ok(value)
}
