//! Streams records from the stage that writes them straight to the stage that reads them.
//!
//! A stage is a function that loops over its whole input, so it cannot be called for one batch. The
//! reading stage therefore runs on a thread of its own beside each writing thread. The two take
//! turns, and so never use more than the one core. Whatever the writer does not hand over is stored,
//! and the reading stage gets it when it runs in its own right.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, channel};

use flume_core::dataset::Dataset;
use flume_core::stage::Worker;

/// Keyed records, and the share of the first stage's input that had been read when they were made.
type Batch = (Vec<u8>, f64);

/// The writer's end.
pub(crate) struct StreamSender {
    /// The reading stage's other input.
    pub(crate) other_side: Dataset,
    batches: Sender<Batch>,
    returned: Receiver<Vec<u8>>,
    is_accepted: OnceCell<bool>,
}

/// The reader's end.
pub struct StreamReceiver {
    /// Which of the reading stage's two inputs it stands in for.
    pub(crate) side: usize,
    batches: Receiver<Batch>,
    returned: Sender<Vec<u8>>,
    progress: Cell<f64>,
}

/// The ends that one worker holds.
#[derive(Default)]
struct StreamEnds {
    /// Each with the number of the output that it stands in for.
    senders: RefCell<Vec<(usize, Rc<StreamSender>)>>,
    receiver: OnceCell<StreamReceiver>,
    tasks: Cell<Option<u64>>,
}

impl StreamSender {
    pub(crate) fn of(w: &Worker<'_>, output: usize) -> Option<Rc<Self>> {
        let senders = w.attached::<StreamEnds>().senders.borrow();
        senders.iter().find(|(index, _)| *index == output).map(|(_, sender)| Rc::clone(sender))
    }

    /// Starts the reading stage, and says whether it will take records this way.
    pub(crate) fn offer(&self, w: &Worker<'_>) -> bool {
        *self.is_accepted.get_or_init(|| self.hand_over(w, &mut Vec::new()))
    }

    /// Empties `records` and waits until they have been used. False if the reader wants no more.
    pub(crate) fn hand_over(&self, w: &Worker<'_>, records: &mut Vec<u8>) -> bool {
        let batch = (std::mem::take(records), progress(w).unwrap_or(1.0));
        let Some(buffer) = self.batches.send(batch).ok().and_then(|()| self.returned.recv().ok())
        else {
            return false;
        };
        *records = buffer;
        records.clear();
        true
    }
}

impl StreamReceiver {
    /// Lets `w` hand the records of its output number `output` to a stage that reads them as its
    /// input number `side`. `tasks` is how many `w`'s stage has, if that is known.
    pub fn from_writer(
        w: &Worker<'_>,
        tasks: Option<u64>,
        output: usize,
        side: usize,
        other_side: Dataset,
    ) -> Self {
        let ((send_batch, batches), (give_back, returned)) = (channel(), channel());
        let sender = StreamSender {
            other_side,
            batches: send_batch,
            returned,
            is_accepted: OnceCell::new(),
        };
        let ends = w.attached::<StreamEnds>();
        ends.senders.borrow_mut().push((output, Rc::new(sender)));
        ends.tasks.set(tasks);
        Self { side, batches, returned: give_back, progress: Cell::new(1.0) }
    }

    /// Waits until the writer offers its records, or has ended without doing so.
    pub fn is_offered(&self) -> bool {
        self.batches.recv().is_ok()
    }

    /// Makes it the input of `w`. A reader accepts the offer by asking for records, and declines it
    /// by ending.
    pub fn attach_to(self, w: &Worker<'_>) {
        w.attached::<StreamEnds>().receiver.get_or_init(|| self);
    }

    pub(crate) fn of<'w>(w: &'w Worker<'_>) -> Option<&'w Self> {
        w.attached::<StreamEnds>().receiver.get()
    }

    /// Lets the writer go on, and replaces `records` with its next ones. False once it has ended.
    pub(crate) fn next(&self, records: &mut Vec<u8>) -> bool {
        let given_back = self.returned.send(std::mem::take(records)).ok();
        let Some((next, progress)) = given_back.and_then(|()| self.batches.recv().ok()) else {
            return false;
        };
        *records = next;
        self.progress.set(progress);
        true
    }
}

/// The share of its input that `w`'s stage has read, or 1 if nobody can tell. `None` if the stage
/// has too few tasks for every thread, so that a join that it streamed to would leave threads idle.
pub(crate) fn progress(w: &Worker<'_>) -> Option<f64> {
    let ends = w.attached::<StreamEnds>();
    if let Some(receiver) = ends.receiver.get() {
        return Some(receiver.progress.get());
    }
    let started = w.task() + 1;
    let tasks = ends.tasks.get().unwrap_or(started);
    (tasks >= w.context().storage.threads() as u64).then(|| started as f64 / tasks as f64)
}
