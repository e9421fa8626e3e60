//! Streams records from the stage that writes them straight to the join that reads them.
//!
//! A stage keeps its state on the stack, so the join's is called first, and has the writer's run inside
//! it. The writer then calls back the join's loop for each batch, which is a *turn*. Whatever it does not
//! hand over is stored, and the join gets it when it runs in its own right.

use std::cell::{Cell, RefCell};

use crate::dataset::Dataset;

/// Each join takes room on the writer's stack, so those past this many read stored records.
const MOST_JOINS_ON_A_THREAD: usize = 16;

type Turn<'a> = &'a dyn Fn();

/// A dataset whose only reader is a stage with two inputs.
#[derive(Clone)]
pub struct Link<J> {
    /// Its number among the writer's outputs, and among the join's inputs.
    pub output: usize,
    pub side: usize,
    /// The join's other input.
    pub other_side: Dataset,
    pub join: J,
}

#[derive(Default)]
struct Stream {
    /// Keyed records that the join has yet to take.
    records: RefCell<Vec<u8>>,
    progress: Cell<f64>,
    /// `None` until the writer has made its offer.
    is_accepted: Cell<Option<bool>>,
    has_ended: Cell<bool>,
}

/// The writer's end.
#[derive(Clone, Copy)]
pub struct StreamSender<'a> {
    pub(super) output: usize,
    pub other_side: &'a Dataset,
    /// How many tasks the writer's stage has, if that is known.
    pub tasks: Option<u64>,
    stream: &'a Stream,
    turn: Turn<'a>,
}

/// The join's end.
#[derive(Clone, Copy)]
pub struct StreamReceiver<'a> {
    /// Which of the join's two inputs it stands in for.
    pub side: usize,
    stream: &'a Stream,
    run_writer: &'a dyn Fn(Turn<'_>),
}

/// A stage's way to its joins on one thread.
pub struct Links<'a, J> {
    pub links: &'a [Link<J>],
    /// How many tasks the stage has, if that is known.
    pub tasks: Option<u64>,
    /// Runs a join's stage, on a worker that has the receiver.
    pub run_join: &'a dyn Fn(&J, StreamReceiver<'_>),
}

impl<J> Links<'_, J> {
    /// Calls `writer` once, inside each of its joins.
    pub fn around(&self, writer: &dyn Fn(&[StreamSender<'_>])) {
        self.open(&[], writer);
    }

    fn open(&self, senders: &[StreamSender<'_>], writer: &dyn Fn(&[StreamSender<'_>])) {
        thread_local!(static JOINS: Cell<usize> = const { Cell::new(0) });
        let joins = JOINS.get();
        let next = self.links.get(senders.len()).filter(|_| joins < MOST_JOINS_ON_A_THREAD);
        let Some(&Link { output, side, ref other_side, ref join }) = next else {
            return writer(senders);
        };
        let (stream, has_run) = (&Stream::default(), Cell::new(false));
        let run_writer = |turn: Turn<'_>| {
            if !has_run.replace(true) {
                let sender = StreamSender { output, other_side, tasks: self.tasks, stream, turn };
                self.open(&[senders, &[sender]].concat(), writer);
            }
        };
        JOINS.set(joins + 1);
        (self.run_join)(join, StreamReceiver { side, stream, run_writer: &run_writer });
        JOINS.set(joins);
        // A stage in an arm that is not taken asks for no records.
        run_writer(&|| ());
    }
}

impl StreamSender<'_> {
    /// Says whether the join will take records this way. The first call gives it a turn to decide.
    pub fn offer(&self) -> bool {
        if self.stream.is_accepted.get().is_none() {
            self.stream.is_accepted.set(Some(false));
            (self.turn)();
        }
        self.stream.is_accepted.get() == Some(true)
    }

    /// Has the join use up `records`. One that takes no more has failed or has all the rows that it needs.
    pub fn hand_over(&self, records: &mut Vec<u8>, progress: f64) {
        self.stream.progress.set(progress);
        self.stream.records.replace(std::mem::take(records));
        (self.turn)();
        *records = self.stream.records.take();
        records.clear();
    }
}

impl StreamReceiver<'_> {
    /// Runs the writer, which calls `turn` for each batch. One more turn follows, if any was accepted.
    pub(super) fn run_writer(&self, turn: Turn<'_>) {
        (self.run_writer)(turn);
        self.stream.has_ended.set(true);
        if self.stream.is_accepted.get() == Some(true) {
            turn();
        }
    }

    /// The share of the first stage's input that had been read when this turn's records were made.
    pub fn progress(&self) -> f64 {
        self.stream.progress.get()
    }

    /// Answers the writer's offer. A reader that does not call this in its first turn declines.
    pub fn accept(&self) {
        self.stream.is_accepted.set(Some(true));
    }

    /// Whether this turn has records that are yet to be taken.
    pub fn has_records(&self) -> bool {
        !self.stream.records.borrow().is_empty()
    }

    /// Replaces `records` with those of this turn, and says whether there are any.
    pub fn take(&self, records: &mut Vec<u8>) -> bool {
        records.clear();
        *records = self.stream.records.replace(std::mem::take(records));
        !records.is_empty()
    }

    /// Whether the writer has ended, so that this is the last turn.
    pub fn has_ended(&self) -> bool {
        self.stream.has_ended.get()
    }
}
