//! `from_iter`: an iterator that the workers take turns to draw from.

#![allow(unsafe_code)]

mod pace;
pub(crate) mod shipped;

use std::collections::VecDeque;
use std::iter::Fuse;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use flume_core::stage::{Blame, Failure, Reader, Run, Splits, Worker};
use flume_core::{Error, ErrorKind};

use self::pace::Pace;

/// The builder of `from_iter`.
pub struct Items<I>(Sent<I>);

/// An iterator that the workers can take turns with.
///
/// # Safety
///
/// The type must be `Send`.
#[diagnostic::on_unimplemented(
    message = "`from_iter` needs an iterator that is `Send`, since the workers take turns to draw from it",
    label = "this iterator cannot leave its thread",
    note = "collect it into a `Vec` first; or, if it is large, open it on a thread of its own that sends its \
            items to a `std::sync::mpsc::sync_channel`, and give `from_iter` the receiver"
)]
pub unsafe trait SendIterator {}

// SAFETY: it is `Send`.
#[diagnostic::do_not_recommend]
unsafe impl<I: Send> SendIterator for I {}

/// An iterator that was checked to be `Send` when it was wrapped. Were the check on the source's
/// type, a failure would be reported again for each stage that uses it.
struct Sent<I>(Fuse<I>);

// SAFETY: only `Items::new` makes one, and it asks for `SendIterator`, which only `Send` types have.
unsafe impl<I> Send for Sent<I> {}

impl<I: Iterator> Items<I> {
    /// Takes the items of `items`, in order.
    pub fn new(items: impl IntoIterator<IntoIter = I>) -> Self
    where
        I: SendIterator,
    {
        Self(Sent(items.into_iter().fuse()))
    }

    /// Draws nothing yet.
    pub fn open(self, _run: &Run, operator: u32) -> Result<ItemsSource<I>, Failure> {
        let count = self.0.0.size_hint().1;
        let size_hint =
            count.map(|count| (count as u64).saturating_mul(size_of::<I::Item>().max(1) as u64));
        let remaining = Mutex::new(Remaining { items: Some(self.0), position: 0, stride: 1 });
        Ok(ItemsSource {
            remaining,
            size_hint,
            is_claimed: AtomicBool::new(false),
            operator,
            codec: Default::default(),
        })
    }
}

/// An iterator that one stage may read, once.
pub struct ItemsSource<I: Iterator> {
    remaining: Mutex<Remaining<I>>,
    size_hint: Option<u64>,
    is_claimed: AtomicBool,
    operator: u32,
    codec: shipped::ItemCodec<I::Item>,
}

struct Remaining<I> {
    /// `None` in a worker process.
    items: Option<Sent<I>>,
    position: u64,
    /// How many items may be drawn between two looks at the clock.
    stride: usize,
}

impl<I: Iterator> Splits for ItemsSource<I> {
    fn export(
        &self,
        keep: &mut dyn FnMut(Vec<u8>) -> flume_core::Result<()>,
    ) -> flume_core::Result<()> {
        self.export_batches(keep)
    }

    fn task_count(&self) -> Option<u64> {
        None
    }

    fn bytes(&self) -> Option<u64> {
        None
    }

    fn size_hint(&self) -> Option<u64> {
        self.size_hint
    }

    fn fingerprint(&self) -> Option<Vec<u8>> {
        None
    }
}

impl<I: Iterator> ItemsSource<I> {
    /// One thread's reader.
    pub fn reader(&self, worker: &Worker<'_>) -> ItemsReader<'_, I> {
        claim(&self.is_claimed, self.operator, worker);
        ItemsReader {
            source: self,
            batch: VecDeque::new(),
            position: 0,
            is_fresh: false,
            pace: Pace::new::<I::Item>(
                &worker.context().options,
                worker.shared(BatchMultiple::default).0.load(Ordering::Relaxed).max(1),
            ),
        }
    }
}

fn claim(is_claimed: &AtomicBool, operator: u32, worker: &Worker<'_>) {
    struct WasClaimed(bool);
    if worker.shared(|| WasClaimed(is_claimed.swap(true, Ordering::SeqCst))).0 {
        let error = Error::new(ErrorKind::Config, "an iterator can be read only once");
        worker.fail(error.blaming(operator));
    }
}

/// What each batch's size is a multiple of.
#[derive(Default)]
struct BatchMultiple(AtomicUsize);

/// Has the stage draw batches that `chunks` can cut into full chunks of `items`.
pub fn draw_items_in_multiples_of(worker: &Worker<'_>, items: usize) {
    worker.shared(BatchMultiple::default).0.fetch_max(items, Ordering::Relaxed);
}

/// Reads batches of an iterator's items. Each batch is a task.
pub struct ItemsReader<'s, I: Iterator> {
    source: &'s ItemsSource<I>,
    batch: VecDeque<I::Item>,
    position: u64,
    is_fresh: bool,
    pace: Pace,
}

impl<I: Iterator> ItemsReader<'_, I> {
    /// The next item of the batch.
    #[inline]
    pub fn next(&mut self, worker: &Worker<'_>) -> Option<I::Item> {
        worker.set_position(self.position);
        self.position += 1;
        self.batch.pop_front()
    }
}

impl<I: Iterator> Reader for ItemsReader<'_, I> {
    /// Draws a batch.
    fn next_task(&mut self, worker: &Worker<'_>) -> bool {
        worker.finish_task();
        self.batch.clear();
        self.pace.end_batch();
        // The lock is poisoned if the iterator panicked, which that thread reports.
        let Ok(mut remaining) = self.source.remaining.lock() else { return false };
        // Numbering the task under the lock keeps tasks in the order of their items.
        if worker.next_task().is_none() {
            return false;
        }
        let blame = Blame(self.source.operator);
        if let Remaining { items: Some(Sent(items)), stride, .. } = &mut *remaining {
            self.pace.draw(items, &mut self.batch, stride);
        }
        self.import_batch(&mut remaining.position, worker);
        blame.clear();
        self.position = remaining.position;
        remaining.position += self.batch.len() as u64;
        self.is_fresh = !self.batch.is_empty();
        if !self.is_fresh {
            worker.end_input();
            worker.finish_task();
        }
        self.is_fresh
    }

    /// A task is one block.
    fn fill(&mut self, _worker: &Worker<'_>) -> bool {
        std::mem::take(&mut self.is_fresh)
    }
}
