//! What passes between a job and the parts of a transform, which was compiled elsewhere.

mod datasets;
mod erased;
mod provenance;
mod views;

use std::any::Any;

use crate::attachments::Attachments;
use crate::stage::{Captures, Run, Splits, Worker};
use crate::types::Witness;
use erased::Shared;

pub use datasets::Datasets;
pub use erased::Erased;
pub use provenance::{Identity, InChunk, Provenance, Results};
pub use views::{KeptView, Made, Viewed};

/// Where a transform's own numbers start within the job.
#[derive(Clone, Copy)]
pub struct Offsets<'a> {
    /// Its first operator in the plan.
    pub operators: u32,
    /// Its first stage in the plan.
    pub stages: u32,
    /// Its first dataset.
    pub datasets: usize,
    /// The stage's number for each dataset that the part writes.
    pub outputs: &'a [usize],
}

/// Where a part runs.
pub enum Site<'a, 'w> {
    /// Between stages.
    Driver(&'a Run, &'a mut Datasets, &'a mut Frame),
    /// In one of the caller's stages, with this thread's state for the part.
    Stage(&'a Worker<'w>, &'a Frame, &'a mut Erased, Caller<'a>),
}

/// What a part can ask of the stage that it runs in.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    /// Where the stage's current record came from.
    pub provenance: &'a Provenance,
    /// Whether the stage needs no more of the result at a position, if that can ever be so.
    pub has_enough: Option<&'a dyn Fn(usize) -> bool>,
}

impl Caller<'_> {
    /// Whether the stage needs no more of the result at `position`.
    #[inline(always)]
    #[must_use]
    pub fn has_enough(self, position: usize) -> bool {
        self.has_enough.is_some_and(|has_enough| has_enough(position))
    }
}

const AGREED: &str = "a transform and its caller agree on its parts";

impl<'a, 'w> Site<'a, 'w> {
    /// The contents of [`Site::Driver`].
    #[inline(always)]
    #[must_use]
    pub fn driver(self) -> (&'a Run, &'a mut Datasets, &'a mut Frame) {
        let Self::Driver(run, datasets, frame) = self else { unreachable!("{AGREED}") };
        (run, datasets, frame)
    }

    /// The contents of [`Site::Stage`].
    #[inline(always)]
    #[must_use]
    pub fn stage(self) -> (&'a Worker<'w>, &'a Frame, &'a mut Erased, Caller<'a>) {
        let Self::Stage(w, frame, state, caller) = self else { unreachable!("{AGREED}") };
        (w, frame, state, caller)
    }
}

/// One of a transform's results. The innermost `Later(())` is the end of a task.
pub enum Event<This, Later> {
    /// A record or the value of the first result.
    This(This),
    /// Something of a later one.
    Later(Later),
}

/// An argument that the transform's statements may move.
pub enum Argument<'a, T> {
    /// To a part that runs between stages.
    Given(&'a mut Option<T>),
    /// To a part that runs in a stage.
    Lent(&'a Option<T>),
}

impl<T> Argument<'_, T> {
    /// Borrows the argument.
    #[inline(always)]
    pub fn get(&self) -> &T {
        match self {
            Self::Given(argument) => argument.as_ref().expect(AGREED),
            Self::Lent(argument) => argument.as_ref().expect(AGREED),
        }
    }

    fn slot(&mut self) -> &mut Option<T> {
        let Self::Given(argument) = self else { unreachable!("{AGREED}") };
        argument
    }

    /// Moves the argument out.
    pub fn take(&mut self) -> T {
        self.slot().take().expect(AGREED)
    }

    /// Gives it back, for later parts.
    pub fn put(&mut self, argument: T) {
        *self.slot() = Some(argument);
    }
}

/// The variables that one call of a transform keeps between its parts.
#[derive(Default)]
pub struct Frame(Vec<Option<Held>>, pub Attachments);

type Capture = dyn Fn(&Shared, &mut Captures) + Send + Sync;

struct Held {
    value: Shared,
    capture: Box<Capture>,
    as_source: Option<fn(&Shared) -> &dyn Splits>,
}

impl Frame {
    fn hold(&mut self, index: usize, held: Held) {
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index] = Some(held);
    }

    /// Keeps a variable. `capture` reports it to a checkpoint.
    pub fn put<T: Any + Send + Sync>(
        &mut self,
        index: usize,
        _: Witness<T>,
        value: T,
        capture: fn(&T, &mut Captures),
    ) {
        let capture =
            Box::new(move |value: &Shared, captures: &mut Captures| capture(value.get(), captures));
        self.hold(index, Held { value: Shared::new(value), capture, as_source: None });
    }

    /// Keeps a source that a stage of the caller's reads.
    pub fn put_source<T: Splits + Any + Send>(
        &mut self,
        index: usize,
        _: Witness<T>,
        source: T,
        capture: fn(&T, &mut Captures),
    ) {
        self.put(index, Witness::NEW, source, capture);
        if let Some(held) = &mut self.0[index] {
            held.as_source = Some(|source| source.get::<T>());
        }
    }

    /// Borrows a variable.
    #[inline(always)]
    #[must_use]
    pub fn get<T: Any>(&self, index: usize, _: Witness<T>) -> &T {
        self.0[index].as_ref().expect(AGREED).value.get()
    }

    /// Moves a variable out.
    pub fn take<T: Any>(&mut self, index: usize, _: Witness<T>) -> T {
        self.0[index].take().expect(AGREED).value.into_inner()
    }

    /// The source at the end of `path`, which leads through the frames of nested transforms.
    #[must_use]
    pub fn source(&self, path: &[usize]) -> &dyn Splits {
        match (path.first().and_then(|&index| self.0.get(index)?.as_ref()), path.get(1..)) {
            (Some(Held { value, as_source: Some(as_source), .. }), _) => as_source(value),
            (Some(inner), Some(rest)) => inner.value.get::<Self>().source(rest),
            _ => &NOT_TAKEN,
        }
    }

    /// Reports every variable to a checkpoint.
    pub fn capture(&self, captures: &mut Captures) {
        self.0.iter().flatten().for_each(|held| (held.capture)(&held.value, captures));
    }
}

static NOT_TAKEN: Option<std::convert::Infallible> = None;

impl Splits for std::convert::Infallible {
    fn task_count(&self) -> Option<u64> {
        match *self {}
    }

    fn bytes(&self) -> Option<u64> {
        match *self {}
    }
}

/// A source in an arm, which is empty if the arm was not taken.
impl<S: Splits> Splits for Option<S> {
    fn task_count(&self) -> Option<u64> {
        self.as_ref().map_or(Some(0), S::task_count)
    }

    fn bytes(&self) -> Option<u64> {
        self.as_ref().map_or(Some(0), S::bytes)
    }

    fn size_hint(&self) -> Option<u64> {
        self.as_ref().map_or(Some(0), S::size_hint)
    }

    fn why_unsplit(&self) -> Option<String> {
        self.as_ref()?.why_unsplit()
    }

    fn fingerprint(&self) -> Option<Vec<u8>> {
        self.as_ref().map_or(Some(Vec::new()), S::fingerprint)
    }

    fn files(&self) -> Option<crate::stage::SourceFiles<'_>> {
        self.as_ref()?.files()
    }

    fn export(&self, keep: &mut dyn FnMut(Vec<u8>) -> crate::Result<()>) -> crate::Result<()> {
        self.as_ref().map_or(Ok(()), |source| source.export(keep))
    }
}
