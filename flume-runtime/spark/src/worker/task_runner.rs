//! Runs a task's stage, and beside it the joins that the driver has put inside the task.

use std::collections::BTreeMap;
use std::sync::Arc;

use flume_core::Result;
use flume_core::dataset::Dataset;
use flume_core::monitor::Meter;
use flume_core::stage::{Blame, Context, Failure, Link, Links, StreamReceiver, TaskQueue, Worker};
use flume_io::checkpoint::WindowRunner;

use crate::inbox::Inbox;
use crate::messages::{Assignment, BroadcastJoin, TaskCode};
use crate::remote::Remote;

/// What a task's stage and its joins share.
pub(super) struct TaskRunner<'a> {
    context: &'a Arc<Context>,
    outputs: &'a [Dataset],
    meter: &'a Meter,
    broadcasts: BTreeMap<u32, Dataset>,
}

impl<'a> TaskRunner<'a> {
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
        code: &'static TaskCode,
        queue: &TaskQueue,
        inputs: &[Dataset],
        receiver: Option<StreamReceiver<'_>>,
    ) -> Result<()> {
        let peers: Vec<_> = code.peers.iter().map(|&peer| self.dataset(peer)).collect();
        let link = |join: &'static BroadcastJoin| {
            let other_side = self.dataset(Some(join.small));
            Link { output: join.output, side: join.side, other_side, join }
        };
        let links = Links {
            links: &Vec::from_iter(code.joins.iter().map(link)),
            tasks: None,
            run_join: &|join, receiver| self.run_join(join, receiver),
        };
        let run = |body: &dyn Fn(&Worker<'_>)| {
            links.around(&|senders| {
                let worker =
                    Worker::new(self.context, queue, inputs, &self.outputs[code.outputs.clone()]);
                let worker = worker.with_peers(&peers).with_streams(senders, receiver);
                Blame::catch(|| body(&worker)).unwrap_or_else(|error| worker.fail(error));
            });
        };
        code.entry.resolve()?(&mut Remote::new(&code.variables, &run)).map_err(Failure::into_error)
    }

    /// Such a stage has no joins beside it.
    pub(super) fn run_windows(
        &self,
        code: &'static TaskCode,
        queue: &TaskQueue,
        windows: &WindowRunner,
    ) -> Result<()> {
        let run = |body: &dyn Fn(&Worker<'_>)| {
            windows.work(queue, self.outputs, &|queue, outputs| {
                let worker = Worker::new(self.context, queue, &[], outputs);
                Blame::catch(|| body(&worker)).unwrap_or_else(|error| worker.fail(error));
            });
        };
        code.entry.resolve()?(&mut Remote::new(&code.variables, &run)).map_err(Failure::into_error)
    }

    fn run_join(&self, join: &'static BroadcastJoin, receiver: StreamReceiver<'_>) {
        let inputs = [0, 1].map(|side| self.dataset((side != join.side).then_some(join.small)));
        let queue = TaskQueue::new(0..u64::MAX);
        let outcome = Blame::catch(|| self.run(&join.code, &queue, &inputs, Some(receiver)));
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
