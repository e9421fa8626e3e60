//! A run's outputs, from the checks before any work to the commit after all of it.

mod destination;
mod local;
mod output;
mod publisher;
#[cfg(feature = "s3")]
mod remote;
mod stream;
mod table_lock;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use flume_core::options::RunnerKind;
use flume_core::stage::{Context, Failure, Run};
use flume_core::{Error, ErrorKind, Result, lock};

use self::destination::{Destination, resolve};
use self::output::Output;
use self::table_lock::TableLock;
use super::custom::Sinks;
use super::format::FileFormat;
use super::manifest::{Manifest, damaged};
use super::request::Request;
use super::staging::{Stagings, admit_workers};
use super::target::{Holding, Mode, Target};
use crate::store::location::Location;

#[derive(Default)]
struct State {
    context: Option<Arc<Context>>,
    patterns: Vec<PathBuf>,
    files: Vec<PathBuf>,
    outputs: Vec<Output>,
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
    /// Records that the job reads `files`, found by `patterns`, and refuses a sink on any of them.
    pub(crate) fn declare_inputs(&self, patterns: &[PathBuf], files: &[PathBuf]) -> Result<()> {
        let mut state = lock(&self.state);
        for Output { target, place, .. } in &state.outputs {
            if let (Some(place), Mode::Plain) = (place, target.mode) {
                refuse_inputs(&target.shown, place, patterns, files)?;
            }
        }
        state.patterns.extend_from_slice(patterns);
        state.files.extend_from_slice(files);
        Ok(())
    }

    pub(super) fn add(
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
            if mode == Mode::Plain {
                let shown = request.path.display().to_string();
                refuse_inputs(&shown, &place, &state.patterns, &state.files)?;
            }
            let overlaps = |other: &PathBuf| place.starts_with(other) || other.starts_with(&place);
            if let Some(other) =
                state.outputs.iter().find(|o| o.place.as_ref().is_some_and(overlaps))
            {
                return Err(request.refuse(format_args!(
                    "the job also writes {}, and two sinks cannot share a path",
                    other.target.shown
                )));
            }
        }
        state.context.get_or_insert_with(|| Arc::clone(context));
        let id = state.outputs.len();
        let output = Output::open(id, operator, request, format, destination, &mut state.stagings)?;
        if let (Holding::Folder(work), Some(place)) = (&output.target.holding, &output.place)
            && !matches!(context.options.runner, RunnerKind::Local)
        {
            admit_workers(work, place).map_err(|cause| output.target.io_error(cause))?;
        }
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
        state.prepare(has_custom_sinks)?;
        let State { outputs, receipts, .. } = &mut state;
        // Every run takes its locks in this order, so no two wait for each other.
        let paths: BTreeSet<_> = outputs.iter().filter_map(|o| o.publisher.lock_path()).collect();
        let locks: Vec<_> = paths.into_iter().map(TableLock::wait_for).collect();
        let is_locked = locks.iter().all(Option::is_some);
        outputs.sort_by_key(|output| !output.is_stream());

        let shipped = |id| {
            let mut receipts = receipts.get(&id).cloned().unwrap_or_default();
            receipts.sort_by_key(|&(rank, _)| rank);
            receipts.into_iter().map(|(_, receipt)| receipt).collect()
        };
        each(outputs, |output| output.publisher.publish(is_locked))
            .and_then(|()| borrowing.commit(&shipped))
            .and_then(|()| self.sinks.commit(&shipped))
            .and_then(|()| each(outputs, |output| output.publisher.settle()))
            .map_err(|error| roll_back(outputs, error))
    }
}

impl State {
    fn prepare(&mut self, has_custom_sinks: bool) -> Result<()> {
        let Self { context: Some(context), outputs, stagings, .. } = self else { return Ok(()) };
        let is_awaited = has_custom_sinks || outputs.iter().any(Output::is_stream);
        each(outputs, |output| output.prepare(context, stagings, is_awaited))
    }
}

fn each(
    outputs: &mut [Output],
    mut step: impl FnMut(&mut Output) -> std::io::Result<()>,
) -> Result<()> {
    outputs.iter_mut().try_for_each(|output| step(output).map_err(|c| output.target.io_error(c)))
}

fn roll_back(outputs: &mut [Output], mut error: Error) -> Error {
    for Output { target, publisher, .. } in outputs.iter_mut().rev() {
        if let Err(cause) = publisher.roll_back() {
            error = error.within(format_args!("{} was not rolled back ({cause})", target.shown));
        }
    }
    error
}

fn refuse_inputs(shown: &str, place: &Path, patterns: &[PathBuf], files: &[PathBuf]) -> Result<()> {
    // No file that has been found can be in a place that does not exist.
    let files = if Location::is_remote(place) || place.exists() { files } else { &[] };
    let is_replaced = |input: &&PathBuf| resolve(input).is_ok_and(|path| path.starts_with(place));
    match patterns.iter().chain(files).find(is_replaced) {
        None => Ok(()),
        Some(input) => Err(Error::new(
            ErrorKind::Config,
            format_args!(
                "cannot write {shown}: that would replace {}, an input of this job",
                input.display()
            ),
        )),
    }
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
