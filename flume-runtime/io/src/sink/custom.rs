//! `write(sink)`: the user's own destination.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, OnceLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::manifest::{Written, damaged};
use flume_core::lock;
use flume_core::stage::{Blame, Collector, Failure, Worker};
use flume_core::{BoxError, Error, ErrorKind, Result};

/// A destination of your own, for `collection.write(sink)`.
///
/// Workers write batches that nobody can see yet. [`commit`](Sink::commit) publishes them once
/// the whole job has succeeded; otherwise [`abort`](Sink::abort) discards them. On a cluster a
/// task may be run twice, and only one attempt's receipts are committed. There the sink and its
/// receipts must serialize.
///
/// ```
/// use std::sync::Mutex;
/// use flume_runtime::{BoxError, Sink};
///
/// struct Longest<'a>(&'a Mutex<usize>);
///
/// impl Sink for Longest<'_> {
///     type Record<'r> = &'r str;
///     type Batch = usize;
///     type Receipt = usize;
///
///     fn begin(&self) -> Result<usize, BoxError> {
///         Ok(0)
///     }
///     fn write(&self, longest: &mut usize, line: &&str) -> Result<(), BoxError> {
///         *longest = line.len().max(*longest);
///         Ok(())
///     }
///     fn stage(&self, longest: usize) -> Result<usize, BoxError> {
///         Ok(longest)
///     }
///     fn commit(&self, receipts: Vec<usize>) -> Result<(), BoxError> {
///         *self.0.lock().unwrap() = receipts.into_iter().max().unwrap_or(0);
///         Ok(())
///     }
/// }
/// ```
pub trait Sink: Send + Sync {
    /// The collection's element, which may borrow.
    type Record<'r>;
    /// A batch that one worker is writing, such as an open file.
    type Batch: 'static;
    /// What is left of a finished batch, such as the file's name.
    type Receipt: Send + 'static;

    /// Starts a batch, which will get at least one record.
    fn begin(&self) -> Result<Self::Batch, BoxError>;

    /// Adds a record to a batch.
    fn write(&self, batch: &mut Self::Batch, record: &Self::Record<'_>) -> Result<(), BoxError>;

    /// Finishes a batch without publishing it.
    fn stage(&self, batch: Self::Batch) -> Result<Self::Receipt, BoxError>;

    /// Publishes the batches, which are in order if the collection has one. It is called once,
    /// even with no batches, after the job's files are in place. An error rolls those back.
    fn commit(&self, receipts: Vec<Self::Receipt>) -> Result<(), BoxError>;

    /// Cleans up after a dry run, or a job that failed before `commit` was called. Unfinished
    /// batches have been dropped.
    fn abort(&self, receipts: Vec<Self::Receipt>) {
        drop(receipts);
    }
}

type Encoder<R> = fn(&R) -> Result<Vec<u8>>;
type Decoder<R> = fn(&[u8]) -> Result<R>;

struct Shared<S: Sink> {
    sink: S,
    id: usize,
    operator: u32,
    receipts: Mutex<Vec<(u64, S::Receipt)>>,
    /// Set in a worker process, whose receipts travel to the driver.
    encode: Option<Encoder<S::Receipt>>,
    /// Set on the driver when it ships the sink, which is where the bound is known to hold.
    decode: OnceLock<Decoder<S::Receipt>>,
}

impl<S: Sink> Shared<S> {
    fn error(&self, cause: BoxError) -> Error {
        Error::new(ErrorKind::User, cause).blaming(self.operator)
    }

    fn take_receipts(&self) -> Vec<S::Receipt> {
        let mut receipts = std::mem::take(&mut *lock(&self.receipts));
        receipts.sort_by_key(|&(task, _)| task);
        receipts.into_iter().map(|(_, receipt)| receipt).collect()
    }
}

/// A custom sink that awaits the end of the job.
pub(crate) trait Pending {
    fn id(&self) -> usize;
    fn operator(&self) -> u32;
    /// `shipped` are the receipts that came from worker processes.
    fn commit(&self, shipped: &[Vec<u8>]) -> Result<()>;
    fn abort(&self, shipped: &[Vec<u8>]);
}

impl<S: Sink> Pending for Shared<S> {
    fn id(&self) -> usize {
        self.id
    }

    fn operator(&self) -> u32 {
        self.operator
    }

    fn commit(&self, shipped: &[Vec<u8>]) -> Result<()> {
        let mut receipts = self.take_receipts();
        if let Some(decode) = self.decode.get() {
            receipts.extend(shipped.iter().map(|bytes| decode(bytes)).collect::<Result<Vec<_>>>()?);
        }
        let outcome = Blame::catch(|| self.sink.commit(receipts));
        outcome.map_err(|panic| panic.blaming(self.operator))?.map_err(|cause| self.error(cause))
    }

    fn abort(&self, shipped: &[Vec<u8>]) {
        let mut receipts = self.take_receipts();
        receipts.extend(shipped.iter().filter_map(|bytes| self.decode.get()?(bytes).ok()));
        // The job's own error is the one to report.
        let _ = Blame::catch(|| self.sink.abort(receipts));
    }
}

/// Custom sinks that may borrow for `'s`. Those left when it is dropped are aborted.
#[derive(Default)]
pub struct Sinks<'s> {
    pending: RefCell<Vec<Arc<dyn Pending + Send + Sync + 's>>>,
    ids: Arc<std::sync::atomic::AtomicUsize>,
}

impl<'s> Sinks<'s> {
    /// A set whose sinks are numbered along with this one's.
    pub(crate) fn sibling<'t>(&self) -> Sinks<'t> {
        Sinks { pending: RefCell::default(), ids: Arc::clone(&self.ids) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.pending.borrow().is_empty()
    }

    pub(crate) fn operators(&self) -> Vec<usize> {
        self.pending.borrow().iter().map(|sink| sink.operator() as usize).collect()
    }

    pub(crate) fn abort(&self, shipped: &dyn Fn(usize) -> Vec<Vec<u8>>) {
        self.pending.take().iter().for_each(|sink| sink.abort(&shipped(sink.id())));
    }

    pub(crate) fn commit(&self, shipped: &dyn Fn(usize) -> Vec<Vec<u8>>) -> Result<()> {
        while !self.is_empty() {
            let sink = self.pending.borrow_mut().remove(0);
            sink.commit(&shipped(sink.id()))?;
        }
        Ok(())
    }
}

impl Drop for Sinks<'_> {
    fn drop(&mut self) {
        self.abort(&|_| Vec::new());
    }
}

/// `write(sink)`, before it is opened.
pub struct CustomSink<S>(S);

impl<S: Sink> CustomSink<S> {
    /// Wraps the user's sink.
    pub fn new(sink: S) -> Self {
        Self(sink)
    }

    /// Enrols the sink in the job's commit.
    pub fn open<'s>(self, sinks: &Sinks<'s>, operator: u32) -> Result<OpenSink<S>, Failure>
    where
        S: 's,
    {
        let id = sinks.ids.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let opened = OpenSink::new(self.0, id, operator, None);
        sinks.pending.borrow_mut().push(Arc::clone(&opened.0) as _);
        Ok(opened)
    }
}

/// An opened `write(sink)`.
pub struct OpenSink<S: Sink>(Arc<Shared<S>>);

impl<S: Sink> OpenSink<S> {
    fn new(sink: S, id: usize, operator: u32, encode: Option<Encoder<S::Receipt>>) -> Self {
        let (receipts, decode) = Default::default();
        Self(Arc::new(Shared { sink, id, operator, receipts, encode, decode }))
    }

    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, _w: &Worker<'_>, ordered: bool) -> CustomWriter<S> {
        CustomWriter { shared: Arc::clone(&self.0), batch: None, ordered }
    }
}

impl<S: Sink<Receipt: DeserializeOwned> + Serialize> Serialize for OpenSink<S> {
    fn serialize<Z: Serializer>(&self, serializer: Z) -> Result<Z::Ok, Z::Error> {
        self.0.decode.get_or_init(|| |bytes| serde_json::from_slice(bytes).map_err(damaged));
        (&self.0.sink, self.0.id, self.0.operator).serialize(serializer)
    }
}

impl<'de, S: Sink<Receipt: Serialize> + Deserialize<'de>> Deserialize<'de> for OpenSink<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (sink, id, operator) = Deserialize::deserialize(deserializer)?;
        let encode: Encoder<S::Receipt> = |receipt| serde_json::to_vec(receipt).map_err(damaged);
        Ok(Self::new(sink, id, operator, Some(encode)))
    }
}

/// What it has staged is known only to the user's code.
impl<S: Sink> flume_core::stage::SinkSettings for OpenSink<S> {
    fn digest(&self) -> Option<u128> {
        None
    }
}

/// One worker's end of `write(sink)`.
pub struct CustomWriter<S: Sink> {
    shared: Arc<Shared<S>>,
    batch: Option<S::Batch>,
    ordered: bool,
}

impl<S: Sink> CustomWriter<S> {
    /// Writes one record.
    #[inline]
    pub fn write(&mut self, w: &Worker<'_>, record: &S::Record<'_>) {
        let Shared { sink, operator, .. } = &*self.shared;
        let blame = Blame(*operator);
        let written = match &mut self.batch {
            Some(batch) => sink.write(batch, record),
            None => sink.begin().and_then(|batch| sink.write(self.batch.insert(batch), record)),
        };
        blame.clear();
        if let Err(cause) = written {
            w.fail_record(*operator, Failure::of(self.shared.error(cause)));
        }
    }

    fn stage(&mut self, w: &Worker<'_>) {
        let Some(batch) = self.batch.take().filter(|_| !w.stopped()) else { return };
        let shared = &*self.shared;
        let blame = Blame(shared.operator);
        let staged = shared.sink.stage(batch);
        blame.clear();
        match (staged, shared.encode) {
            (Err(cause), _) => w.fail(shared.error(cause)),
            (Ok(receipt), None) => lock(&shared.receipts).push((w.task(), receipt)),
            (Ok(receipt), Some(encode)) => match encode(&receipt) {
                Ok(bytes) => {
                    w.context().attached::<Written>().add_receipt(shared.id, w.task(), bytes)
                }
                Err(error) => w.fail(error.blaming(shared.operator)),
            },
        }
    }
}

impl<S: Sink> Collector for CustomWriter<S> {
    fn end_task(&mut self, w: &Worker<'_>) {
        if self.ordered {
            self.stage(w);
        }
    }

    fn finish(&mut self, w: &Worker<'_>) {
        self.stage(w);
    }
}
