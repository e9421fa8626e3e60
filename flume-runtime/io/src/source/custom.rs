//! `read(source)`: the user's own origin of records.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::first_position;
use flume_core::stage::{Blame, Failure, Reader, Run, Splits, Worker};
use flume_core::{BoxError, Error, ErrorKind};

/// An origin of records of your own, for `read(source)`.
///
/// The source divides its data into splits, and workers read them at the same time. Records are
/// in the order of the splits. A split may be read more than once, and must give the same records
/// each time. On a cluster the source itself must serialize too.
///
/// ```
/// use std::ops::Range;
/// use flume_runtime::{BoxError, Source};
///
/// struct Squares;
///
/// impl Source for Squares {
///     type Item = u64;
///     type Split = Range<u64>;
///
///     fn splits(&self) -> Result<Vec<Range<u64>>, BoxError> {
///         Ok(vec![0..500, 500..1000])
///     }
///     fn read(
///         &self,
///         split: &Range<u64>,
///     ) -> Result<impl Iterator<Item = Result<u64, BoxError>>, BoxError> {
///         Ok(split.clone().map(|n| Ok(n * n)))
///     }
/// }
/// ```
pub trait Source: Sync {
    /// The collection's element.
    type Item;
    /// Names a part of the data, such as a range of keys.
    type Split: Serialize + DeserializeOwned + Sync;

    /// Divides the data. Several splits for each core keep them all busy.
    fn splits(&self) -> Result<Vec<Self::Split>, BoxError>;

    /// The records of one split. Any error fails the job.
    fn read(
        &self,
        split: &Self::Split,
    ) -> Result<impl Iterator<Item = Result<Self::Item, BoxError>>, BoxError>;

    /// Text that changes whenever the records do, also through a change to the fields of the source.
    /// Without it, checkpoints of the stages that depend on this source are never reused.
    fn version(&self) -> Option<String> {
        None
    }
}

/// The builder of `read(source)`.
pub struct Custom<S>(S);

impl<S: Source> Custom<S> {
    /// Reads `source`.
    pub fn new(source: S) -> Self {
        Self(source)
    }

    /// Asks for the splits.
    pub fn open(self, _run: &Run, operator: u32) -> Result<CustomSource<S>, Failure> {
        let splits = Blame::catch(|| self.0.splits().map_err(failed)).flatten();
        let splits = splits.map_err(|error| Failure::of(error.blaming(operator)))?;
        Ok(CustomSource { source: self.0, splits, operator })
    }
}

#[cold]
fn failed(cause: BoxError) -> Error {
    Error::new(ErrorKind::User, &cause).caused_by(cause)
}

/// A user's source with its splits. It serializes if the source does.
#[derive(Serialize, Deserialize)]
pub struct CustomSource<S: Source> {
    source: S,
    splits: Vec<S::Split>,
    operator: u32,
}

impl<S: Source> Splits for CustomSource<S> {
    fn task_count(&self) -> Option<u64> {
        Some(self.splits.len() as u64)
    }

    fn bytes(&self) -> Option<u64> {
        None
    }

    fn fingerprint(&self) -> Option<Vec<u8>> {
        serde_json::to_vec(&(self.source.version()?, &self.splits)).ok()
    }
}

impl<S: Source> CustomSource<S> {
    /// One thread's reader.
    pub fn reader(&self, _worker: &Worker<'_>) -> CustomReader<'_, S> {
        CustomReader { source: self, split: None, items: Box::new(std::iter::empty()), position: 0 }
    }
}

/// Reads a user's source. Each split is a task.
pub struct CustomReader<'s, S: Source> {
    source: &'s CustomSource<S>,
    split: Option<&'s S::Split>,
    items: Box<dyn Iterator<Item = Result<S::Item, BoxError>> + 's>,
    position: u64,
}

impl<S: Source> CustomReader<'_, S> {
    /// The next record of the split.
    #[inline]
    pub fn next(&mut self, worker: &Worker<'_>) -> Option<S::Item> {
        worker.set_position(self.position);
        self.position = self.position.wrapping_add(1);
        let blame = Blame(self.source.operator);
        let item = self.items.next();
        blame.clear();
        self.or_fail(item?, worker)
    }

    fn or_fail<T>(&self, result: Result<T, BoxError>, worker: &Worker<'_>) -> Option<T> {
        result.map_err(|cause| worker.fail(failed(cause).blaming(self.source.operator))).ok()
    }
}

impl<S: Source> Reader for CustomReader<'_, S> {
    /// Moves to the next split.
    fn next_task(&mut self, worker: &Worker<'_>) -> bool {
        self.items = Box::new(std::iter::empty());
        self.split = worker.next_task().and_then(|task| self.source.splits.get(task as usize));
        self.position = first_position(worker.task());
        self.split.is_some()
    }

    /// A task is one block.
    fn fill(&mut self, worker: &Worker<'_>) -> bool {
        let Some(split) = self.split.take() else { return false };
        let blame = Blame(self.source.operator);
        let items = self.source.source.read(split);
        blame.clear();
        self.or_fail(items, worker).map(|items| self.items = Box::new(items)).is_some()
    }
}
