//! A run's outputs, from the checks before any work to the commit after all of it.

mod assemble;
mod destination;
mod local;
#[cfg(feature = "s3")]
mod remote;
mod staging;
mod system;

use std::collections::BTreeMap;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

#[cfg(feature = "s3")]
pub(crate) use remote::send_pieces;
pub(crate) use staging::Stagings;
pub(crate) use system::{start_writeback, sync_all};

use self::destination::resolve;
use self::local::LocalOutput;
use super::custom::Sinks;
use super::manifest::Manifest;
use super::pieces::Piece;
use super::target::{Format, Layout, Request, Target};
use crate::sink::Written;
use crate::store::s3;
use flume_core::lock;
use flume_core::stage::Context;
use flume_core::{Error, ErrorKind, Result};

/// The steps by which an output takes the place of an older one.
trait Publish: Send {
    /// Does all that can be done without showing anything.
    fn prepare(&mut self, target: &Target, pieces: Vec<Piece>) -> std::io::Result<()>;
    fn publish(&mut self) -> std::io::Result<()>;
    /// Undoes `publish`, however far it got.
    fn roll_back(&mut self) -> std::io::Result<()>;
}

struct Output {
    target: Target,
    /// The one spelling of its path.
    place: PathBuf,
    publisher: Box<dyn Publish>,
    /// What worker processes wrote, by task.
    accepted: Vec<(u64, Vec<Piece>)>,
}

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
    pub(crate) sinks: Sinks<'static>,
}

impl Outputs {
    /// Records that the job reads `files`, found by `patterns`, and refuses a sink on any of them.
    pub(crate) fn declare_inputs(&self, patterns: &[PathBuf], files: &[PathBuf]) -> Result<()> {
        let mut state = lock(&self.state);
        for Output { target, place, .. } in &state.outputs {
            refuse_inputs(&target.shown, place, patterns, files)?;
        }
        state.patterns.extend_from_slice(patterns);
        state.files.extend_from_slice(files);
        Ok(())
    }

    pub(crate) fn open(
        &self,
        context: &Arc<Context>,
        operator: u32,
        request: &Request,
        format: Format,
        extension: String,
    ) -> Result<Target> {
        let state = &mut *lock(&self.state);
        let (layout, shown) = (request.layout()?, request.path.display().to_string());
        let place = resolve(&request.path).map_err(|cause| request.refuse(cause))?;
        refuse_inputs(&shown, &place, &state.patterns, &state.files)?;
        for other in &state.outputs {
            if place.starts_with(&other.place) || other.place.starts_with(&place) {
                return Err(request.refuse(format_args!(
                    "the job also writes {}, and two sinks cannot share a path",
                    other.target.shown
                )));
            }
        }
        let id = state.outputs.len();
        state.context.get_or_insert_with(|| Arc::clone(context));
        let (publisher, staging) =
            state.stage(request, &place, layout, &context.options.temp_dir)?;
        let target = Target { id, operator, shown, layout, format, extension, staging };
        state.outputs.push(Output { target: target.clone(), place, publisher, accepted: vec![] });
        Ok(target)
    }

    /// Takes what [`Written::take_manifest`](super::Written::take_manifest) listed in a worker
    /// process. The caller passes one attempt at each task; what others wrote is never published.
    pub fn accept(&self, task: u64, manifest: &[u8]) -> Result<()> {
        let manifest = Manifest::decode(manifest)?;
        let mut state = lock(&self.state);
        for (id, pieces) in manifest.files {
            let output = state.outputs.get_mut(id);
            output
                .ok_or_else(|| super::manifest::damaged("no such sink"))?
                .accepted
                .push((task, pieces));
        }
        for (id, receipt) in manifest.receipts {
            state.receipts.entry(id).or_default().push((task, receipt));
        }
        Ok(())
    }

    /// Publishes every output, or none.
    pub fn commit(&self) -> Result<()> {
        self.commit_with(&Sinks::default())
    }

    /// Custom sinks go last, since nothing can roll them back.
    pub(crate) fn commit_with(&self, borrowing: &Sinks<'_>) -> Result<()> {
        let mut state = take(&mut *lock(&self.state));
        state.prepare()?;
        let shipped = |id| in_task_order(state.receipts.get(&id).cloned().unwrap_or_default());
        let published =
            state.outputs.iter_mut().try_for_each(|Output { target, publisher, .. }| {
                publisher.publish().map_err(|cause| target.io_error(cause))
            });
        published
            .and_then(|()| borrowing.commit(&shipped))
            .and_then(|()| self.sinks.commit(&shipped))
            .map_err(|error| state.roll_back(error))
    }
}

impl State {
    /// Gives the output's publisher, and the folder for its pieces.
    #[cfg_attr(not(feature = "s3"), allow(unused_variables))]
    fn stage(
        &mut self,
        request: &Request,
        place: &Path,
        layout: Layout,
        temp_dir: &Path,
    ) -> Result<(Box<dyn Publish>, PathBuf)> {
        let failed = |cause| Error::io(format_args!("write {}", request.path.display()), cause);
        match s3::split(place) {
            #[cfg(feature = "s3")]
            Some((bucket, key)) => {
                let (output, folder) =
                    remote::RemoteOutput::new(bucket, key, layout, temp_dir).map_err(failed)?;
                Ok((Box::new(output), folder))
            }
            #[cfg(not(feature = "s3"))]
            Some(_) => Err(request.refuse(s3::NEEDS_FEATURE)),
            None => {
                destination::check(place, layout).map_err(|cause| request.refuse(cause))?;
                let output =
                    LocalOutput::new(&mut self.stagings, place, layout, self.outputs.len())
                        .map_err(failed)?;
                let folder = output.work().to_owned();
                Ok((Box::new(output), folder))
            }
        }
    }

    fn prepare(&mut self) -> Result<()> {
        let Some(context) = &self.context else { return Ok(()) };
        for Output { target, publisher, accepted, .. } in &mut self.outputs {
            let mut pieces = context.attached::<Written>().close(target)?;
            pieces.extend(in_task_order(take(accepted)).into_iter().flatten());
            publisher.prepare(target, pieces).map_err(|cause| target.io_error(cause))?;
        }
        Ok(())
    }

    fn roll_back(&mut self, mut error: Error) -> Error {
        for Output { target, publisher, .. } in self.outputs.iter_mut().rev() {
            if let Err(cause) = publisher.roll_back() {
                error =
                    error.within(format_args!("{} was not rolled back ({cause})", target.shown));
            }
        }
        error
    }
}

fn in_task_order<T>(mut items: Vec<(u64, T)>) -> Vec<T> {
    items.sort_by_key(|&(task, _)| task);
    items.into_iter().map(|(_, item)| item).collect()
}

fn refuse_inputs(shown: &str, place: &Path, patterns: &[PathBuf], files: &[PathBuf]) -> Result<()> {
    // No file that has been found can be in a place that does not exist.
    let files = if s3::split(place).is_some() || place.exists() { files } else { &[] };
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
