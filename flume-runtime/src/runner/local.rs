//! Runs stages on a pool of threads in this process.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::schedule::{Finished, Schedule};
use crate::{Error, Result, checkpoint};
use flume_core::lock;
use flume_core::stage::Runner;
use flume_core::stage::STACK_SIZE;
use flume_core::stage::{Blame, Context, Run, Stage};

pub(crate) struct LocalRunner {
    pool: rayon::ThreadPool,
}

impl LocalRunner {
    pub(crate) fn new(threads: usize) -> Result<Self> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE);
        let pool = builder.thread_name(|index| format!("flume-{index}")).build();
        Ok(Self { pool: pool.map_err(|cause| Error::io("start the worker threads", cause))? })
    }
}

impl Runner for LocalRunner {
    fn run(&self, run: &Run, stages: Vec<Stage<'_>>) -> Result<()> {
        let context = &run.context;
        let schedule = Mutex::new(Schedule::new(stages));
        let changed = Condvar::new();
        self.pool.broadcast(|_| {
            if let Err(panic) = Blame::catch(|| work(context, &schedule, &changed)) {
                context.fail(panic);
            }
            // A thread waits only while another works, and that one wakes it here if the run stops.
            let _waiters_are_asleep = lock(&schedule);
            changed.notify_all();
        });
        context.take_error()
    }
}

/// Joins one stage after another until none is left.
fn work(context: &Arc<Context>, schedule: &Mutex<Schedule<'_>>, changed: &Condvar) {
    let mut state = lock(schedule);
    while !context.stopped() && !state.is_done() {
        let Some((index, active)) = state.join(&context.monitor) else {
            state = changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            continue;
        };
        drop(state);
        active.work(context);
        drop(active);
        state = lock(schedule);
        if context.stopped() {
            return;
        }
        if let Some(Finished { stage, completed }) = state.leave(index) {
            // Freeing inputs and saving outputs can be slow, and need not hold up other stages.
            drop(state);
            context.monitor.end(stage.meter());
            drop(stage);
            for dataset in completed.datasets {
                dataset.seal();
                checkpoint::save(context, &dataset);
            }
            state = lock(schedule);
            state.release(&completed.products);
            changed.notify_all();
        }
    }
}
