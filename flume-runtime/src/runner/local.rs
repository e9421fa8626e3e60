//! Runs stages on a pool of threads in this process.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::Runner;
use crate::shuffle::Dataset;
use crate::stage::{Blame, Context, Input, Stage, TaskQueue, Worker};
use crate::{Error, Result};

pub(crate) struct LocalRunner {
    pool: rayon::ThreadPool,
}

impl LocalRunner {
    pub(crate) fn new(threads: usize) -> Result<Self> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20);
        let pool = builder.thread_name(|index| format!("flume-{index}")).build();
        Ok(Self { pool: pool.map_err(|cause| Error::io("start the worker threads", cause))? })
    }
}

impl Runner for LocalRunner {
    fn run(&self, context: &Arc<Context>, stages: Vec<Stage<'_>>) -> Result<()> {
        let schedule = Mutex::new(Schedule {
            waiting: stages.into_iter().map(Work::of).collect(),
            active: Vec::new(),
        });
        let changed = Condvar::new();
        self.pool.broadcast(|_| {
            let mut state = schedule.lock().unwrap_or_else(PoisonError::into_inner);
            while !context.stopped() && !state.is_done() {
                let Some(active) = state.join_a_stage() else {
                    state = changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                    continue;
                };
                drop(state);
                active.work(context);
                state = schedule.lock().unwrap_or_else(PoisonError::into_inner);
                state.leave(active);
                changed.notify_all();
            }
        });
        context.take_error()
    }
}

/// The part of a [`Stage`] that threads may share.
struct Work<'a> {
    input: Input<'a>,
    outputs: Vec<Dataset>,
    peers: Vec<Dataset>,
    body: &'a (dyn Fn(&Worker<'_>) + Sync),
}

impl<'a> Work<'a> {
    fn of(stage: Stage<'a>) -> Self {
        Self { input: stage.input, outputs: stage.outputs, peers: stage.peers, body: stage.body }
    }
}

struct Active<'a> {
    stage: Work<'a>,
    queue: TaskQueue,
    bytes: u64,
}

impl<'a> Active<'a> {
    fn new(stage: Work<'a>) -> Self {
        let (tasks, bytes) = match &stage.input {
            Input::Source(source) => (source.task_count(), source.bytes()),
            Input::Datasets(datasets) => (
                Some(Dataset::task_count(datasets)),
                Some(datasets.iter().map(Dataset::bytes).sum()),
            ),
        };
        let queue = TaskQueue::new(0..tasks.unwrap_or(u64::MAX));
        Self { stage, queue, bytes: bytes.unwrap_or_default() }
    }

    fn work(&self, context: &Arc<Context>) {
        let worker =
            Worker::new(context, &self.queue, self.stage.input.datasets(), &self.stage.outputs)
                .with_peers(&self.stage.peers);
        if let Err(panic) = Blame::catch(|| (self.stage.body)(&worker)) {
            worker.fail(panic);
        }
    }
}

struct Schedule<'a> {
    waiting: Vec<Work<'a>>,
    /// Each worker in a stage holds a clone of its `Arc`.
    active: Vec<Arc<Active<'a>>>,
}

impl<'a> Schedule<'a> {
    fn is_done(&self) -> bool {
        self.waiting.is_empty() && self.active.is_empty()
    }

    fn will_write(&self, dataset: &Dataset) -> bool {
        let mut unfinished = self.waiting.iter().chain(self.active.iter().map(|a| &a.stage));
        unfinished.any(|stage| stage.outputs.iter().any(|output| output.is(dataset)))
    }

    /// Small inputs go first, so that a join's small side can filter its large one.
    fn join_a_stage(&mut self) -> Option<Arc<Active<'a>>> {
        let is_ready = |schedule: &Self, stage: &Work<'_>| {
            !stage.input.datasets().iter().any(|dataset| schedule.will_write(dataset))
        };
        while let Some(ready) = self.waiting.iter().position(|stage| is_ready(self, stage)) {
            let stage = self.waiting.remove(ready);
            self.active.push(Arc::new(Active::new(stage)));
        }
        // A stage with no tasks is joined too, so that leaving it finishes it.
        let open = self.active.iter().filter(|a| a.queue.has_tasks() || Arc::strong_count(a) == 1);
        open.min_by_key(|active| active.bytes).cloned()
    }

    fn leave(&mut self, active: Arc<Active<'a>>) {
        if Arc::strong_count(&active) == 2 {
            self.active.retain(|other| !Arc::ptr_eq(other, &active));
            for output in &active.stage.outputs {
                if !self.will_write(output) {
                    output.seal();
                }
            }
        }
    }
}
