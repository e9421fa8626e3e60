//! Runs a task's stage, and beside it the joins that the driver has put inside the task.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;

use flume_core::dataset::Dataset;
use flume_core::monitor::Meter;
use flume_core::stage::{Blame, Context, Failure, STACK_SIZE, TaskQueue, Worker};
use flume_core::{Error, Result};
use flume_shuffle::Feed;

use crate::inbox::Inbox;
use crate::messages::{Assignment, BroadcastJoin, Step};
use crate::remote::Remote;

/// What the steps of one task share.
pub(super) struct Steps<'a> {
    context: &'a Arc<Context>,
    outputs: &'a [Dataset],
    meter: &'a Meter,
    broadcasts: BTreeMap<u32, Dataset>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(
        assignment: &Assignment,
        context: &'a Arc<Context>,
        outputs: &'a [Dataset],
        meter: &'a Meter,
    ) -> Result<Self> {
        let mut inbox = Inbox::new(&context.storage);
        assignment.broadcasts.values().flatten().try_for_each(|block| inbox.add(block))?;
        let numbers = assignment.broadcasts.keys();
        let broadcasts: BTreeMap<_, _> =
            numbers.map(|&number| (number, Dataset::empty(&context.storage))).collect();
        inbox.deliver(&Vec::from_iter(broadcasts.iter().map(|(&number, small)| (number, small))));
        Ok(Self { context, outputs, meter, broadcasts })
    }

    pub(super) fn run(
        &self,
        step: &'static Step,
        queue: &TaskQueue,
        inputs: &[Dataset],
        feed: Option<Feed>,
    ) -> Result<()> {
        let peers: Vec<_> = step.peers.iter().map(|&peer| self.dataset(peer)).collect();
        let (outputs, feed) = (&self.outputs[step.outputs.clone()], Cell::new(feed));
        let run = |body: &dyn Fn(&Worker<'_>)| {
            thread::scope(|scope| {
                // Dropping the worker ends the input of its joins, which the scope waits for.
                let worker = Worker::new(self.context, queue, inputs, outputs).with_peers(&peers);
                feed.take().into_iter().for_each(|feed| feed.attach_to(&worker));
                for join in &step.joins {
                    let small = self.dataset(Some(join.small));
                    let feed = Feed::from_writer(&worker, None, join.output, join.side, small);
                    let thread = thread::Builder::new().stack_size(STACK_SIZE);
                    if let Err(cause) = thread.spawn_scoped(scope, || self.follow(join, feed)) {
                        return worker.fail(Error::io("start a worker thread", cause));
                    }
                }
                body(&worker);
            });
        };
        step.entry.resolve()?(&mut Remote::new(&step.parcels, &run)).map_err(Failure::into_error)
    }

    fn follow(&self, join: &'static BroadcastJoin, feed: Feed) {
        if !feed.is_offered() {
            return;
        }
        let inputs = [0, 1].map(|side| self.dataset((side != join.side).then_some(join.small)));
        let queue = TaskQueue::new(0..u64::MAX);
        let outcome = Blame::catch(|| self.run(&join.step, &queue, &inputs, Some(feed)));
        if let Err(error) = outcome.flatten() {
            self.context.fail(error);
        }
        self.meter.add(&queue.meter.metrics().without_tasks());
    }

    /// One that was not broadcast is empty and unsealed, and so is not relied on.
    fn dataset(&self, number: Option<u32>) -> Dataset {
        match number {
            Some(number) => self.broadcasts[&number].clone(),
            None => Dataset::empty(&self.context.storage),
        }
    }
}
