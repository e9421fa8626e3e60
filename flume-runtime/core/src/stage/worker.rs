//! One thread's view of the stage that it is running.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::{Context, Failure, StreamReceiver, StreamSender, TaskQueue, Window};
use crate::Error;
use crate::attachments::Attachments;
use crate::counter::{Tally, add_counts};
use crate::dataset::Dataset;
use crate::monitor::{Metrics, Skipped};

/// One thread's view of the stage that it is running.
pub struct Worker<'a> {
    context: &'a Arc<Context>,
    stop: &'a AtomicBool,
    queue: &'a TaskQueue,
    inputs: &'a [Dataset],
    outputs: &'a [Dataset],
    peers: &'a [Dataset],
    senders: &'a [StreamSender<'a>],
    receiver: Option<StreamReceiver<'a>>,
    task: Cell<Option<u64>>,
    position: Cell<u64>,
    partition: Cell<Option<u32>>,
    task_started: Cell<Instant>,
    /// Once a task has its turn it keeps it, so the queue need not be asked again.
    has_turn: Cell<bool>,
    takes_turns: Cell<bool>,
    /// Whether the run's error is about this worker's record, and does not yet say where that is.
    must_locate: Cell<bool>,
    metrics: RefCell<Metrics>,
    tally: Tally,
    attachments: Attachments<dyn Any>,
}

impl<'a> Worker<'a> {
    pub fn new(
        context: &'a Arc<Context>,
        queue: &'a TaskQueue,
        inputs: &'a [Dataset],
        outputs: &'a [Dataset],
    ) -> Self {
        crate::codec::allow_positions(
            context.options.chooses(crate::choices::Choice::PositionalEncoding, true),
        );
        Self {
            context,
            stop: &context.stop,
            queue,
            inputs,
            outputs,
            peers: &[],
            senders: &[],
            receiver: None,
            task: Cell::new(None),
            position: Cell::new(0),
            partition: Cell::new(None),
            task_started: Cell::new(Instant::now()),
            has_turn: Cell::new(false),
            takes_turns: Cell::new(false),
            must_locate: Cell::new(false),
            metrics: RefCell::default(),
            tally: Tally::begin(),
            attachments: Attachments::default(),
        }
    }

    /// Lets a join's side drop rows that cannot match. Each peer must be whole once it is sealed.
    pub fn with_peers(mut self, peers: &'a [Dataset]) -> Self {
        self.peers = peers;
        self
    }

    /// Lets it stream to joins, and if it is a join, take what `receiver` is handed as its input.
    pub fn with_streams(
        mut self,
        senders: &'a [StreamSender<'a>],
        receiver: Option<StreamReceiver<'a>>,
    ) -> Self {
        (self.senders, self.receiver) = (senders, receiver);
        self
    }

    /// The way to the join that reads the output number `output`, if that runs on this thread.
    pub fn sender(&self, output: usize) -> Option<&'a StreamSender<'a>> {
        self.senders.iter().find(|sender| sender.output == output)
    }

    pub fn receiver(&self) -> Option<StreamReceiver<'a>> {
        self.receiver
    }

    /// Runs the loop of a stage with two inputs: once, or for each turn that a writer gives it. False if
    /// the stage is not to finish its collectors, because a panic may have left them halfway.
    pub fn in_turns(&self, turn: &mut dyn FnMut()) -> bool {
        let Some(receiver) = self.receiver else {
            turn();
            return true;
        };
        let turn = RefCell::new(turn);
        receiver.run_writer(&|| {
            if !self.stopped() {
                turn.borrow_mut()();
            }
        });
        !self.stopped()
    }

    pub fn peer(&self, index: usize) -> Option<&'a Dataset> {
        self.peers.get(index)
    }

    pub fn context(&self) -> &'a Arc<Context> {
        self.context
    }

    pub fn inputs(&self) -> &'a [Dataset] {
        self.inputs
    }

    pub fn output(&self, index: usize) -> &'a Dataset {
        &self.outputs[index]
    }

    pub fn outputs(&self) -> &'a [Dataset] {
        self.outputs
    }

    /// Finishes the current task and starts the next. Tasks start in input order.
    pub fn next_task(&self) -> Option<u64> {
        self.finish_task();
        self.task.set(if self.stopped() { None } else { self.queue.start() });
        self.task_started.set(Instant::now());
        self.task.get()
    }

    /// Lets later tasks have their turn. A reader calls this before it blocks for more input.
    pub fn finish_task(&self) {
        if let Some(task) = self.task.take() {
            self.queue.finish(task);
            self.has_turn.set(false);
            self.metrics.borrow_mut().count_task(self.task_started.get().elapsed());
        }
    }

    /// The task that is running.
    #[inline]
    pub fn task(&self) -> u64 {
        self.task.get().unwrap_or_default()
    }

    /// Starts no more tasks: the input has run out, or nothing needs the rest of it.
    pub fn end_input(&self) {
        self.queue.end();
    }

    pub fn input_has_ended(&self) -> bool {
        self.queue.has_ended()
    }

    /// Whether every earlier task has finished.
    pub fn has_turn(&self) -> bool {
        self.has_turn.set(self.has_turn.get() || self.queue.is_first(self.task()));
        self.has_turn.get()
    }

    /// Blocks until every earlier task has finished, or the run has stopped.
    pub fn wait_for_turn(&self) {
        self.wait_until_among_first(1);
    }

    /// As [`Self::wait_for_turn`], for a stage whose tasks all do so. The report gives the `reason`.
    #[inline]
    pub(super) fn take_turns(&self, reason: &str) {
        if !self.has_turn.get() {
            self.wait_for_turn();
        }
        if !self.takes_turns.replace(true) {
            self.metrics.borrow_mut().turns = Some(reason.to_owned());
        }
    }

    /// Blocks until fewer than `count` earlier tasks are running, or the run has stopped.
    pub fn wait_until_among_first(&self, count: usize) {
        if let Some(task) = self.task.get()
            && !self.has_turn()
        {
            self.queue.wait_until_among_first(count, task, &|| self.stopped());
        }
    }

    /// The only part of its source that it may read, if the stage's results are saved in parts.
    pub fn window(&self) -> Option<&'a Window> {
        self.queue.window.as_ref()
    }

    /// Like [`Self::shared`], across the stage's windows.
    pub fn shared_by_stage<T: Any + Send + Sync>(&self, create: impl FnOnce() -> T) -> Arc<T> {
        self.queue.of_stage.get(create)
    }

    /// State that the workers of this stage, or its window, share. There is one value of each type.
    pub fn shared<T: Any + Send + Sync>(&self, create: impl FnOnce() -> T) -> Arc<T> {
        self.queue.shared(create)
    }

    /// What another crate keeps with this worker alone.
    pub fn attached<T: Any + Default>(&self) -> &T {
        self.attachments.get()
    }

    /// Whether the run has failed or been cancelled.
    #[inline(always)]
    #[must_use]
    pub fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Fails the run.
    #[cold]
    pub fn fail(&self, error: Error) {
        self.context.fail(error);
    }

    /// Fails the run because `operator` returned an error for the current record.
    #[cold]
    pub fn fail_record(&self, operator: u32, failure: Failure) {
        if self.context.fail_first(failure.into_error().blaming(operator)) {
            self.must_locate.set(true);
        }
    }

    /// Adds the place of the current record, such as `data.csv:7`, to an error raised for it.
    pub fn locate_failure(&self, place: &dyn Fn() -> Option<String>) {
        if self.must_locate.take()
            && let Some(place) = place()
        {
            self.context.locate_error(&place);
        }
    }

    /// Identifies the current record within its source, whatever the split size.
    #[inline(always)]
    pub fn position(&self) -> u64 {
        self.position.get()
    }

    #[inline(always)]
    pub fn set_position(&self, position: u64) {
        self.position.set(position);
    }

    /// The shuffle partition that the current record came from, if it came from one.
    #[inline(always)]
    pub fn partition(&self) -> Option<u32> {
        self.partition.get()
    }

    pub fn set_partition(&self, partition: Option<u32>) {
        self.partition.set(partition);
    }

    /// Reports that `bytes` more of the input have been read.
    pub fn advance(&self, bytes: u64) {
        self.queue.meter.advance(bytes);
    }

    /// Reports bytes written to a shuffle or a stored collection.
    pub fn count_shuffled(&self, bytes: u64) {
        self.metrics.borrow_mut().bytes_shuffled += bytes;
    }

    /// Reports bytes written to spill files.
    pub fn count_spilled(&self, bytes: u64) {
        self.metrics.borrow_mut().bytes_spilled += bytes;
    }

    /// Reports input that the source `operator` left unread.
    pub fn count_skipped(&self, operator: u32, skipped: Skipped) {
        self.metrics.borrow_mut().count_skipped(operator, skipped);
    }

    /// Records a choice made at run time, for the report. Equal texts are shown once.
    pub fn decide(&self, operator: u32, decision: &str) {
        self.metrics.borrow_mut().decide(operator, decision);
    }

    /// Reports rows. Each entry of `table` is an operator less `base`, whether the rows leave it
    /// rather than enter it, and an index into `counters`.
    pub fn count_rows(&self, base: u32, table: &[(u32, bool, u32)], counters: &[Cell<u64>]) {
        let mut metrics = self.metrics.borrow_mut();
        for &(operator, are_leaving, counter) in table {
            metrics.count_rows(base + operator, are_leaving, counters[counter as usize].get());
        }
    }

    /// Reports the rows on one side of a join or a cogroup, and how many sides it has.
    pub fn count_side(&self, operator: u32, side: (usize, usize), rows: &Cell<u64>) {
        self.metrics.borrow_mut().count_side(operator, side, rows.get());
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.finish_task();
        let metrics = self.metrics.get_mut();
        (metrics.counts, metrics.threads) = (self.tally.take(), metrics.tasks.min(1));
        metrics.locks = crate::sync::take_lock_count();
        if self.queue.window.is_some() {
            add_counts(&mut crate::lock(&self.queue.counts), &metrics.counts);
        }
        self.queue.meter.add(metrics);
    }
}
