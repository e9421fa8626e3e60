//! Runs stages on threads of this process.
//!
//! The threads are plain ones, not a rayon pool's. A job that waited for a pool from inside
//! `par_iter` would start other jobs on its own stack, and a closure's `rayon::spawn` would queue
//! behind the stage that waits for it.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, Scope};

use flume_core::stage::{Blame, Context, Run, Runner, STACK_SIZE, Stage};
use flume_core::{Error, Result, lock};

use super::schedule::{Finished, Schedule};

pub(crate) struct LocalRunner;

impl Runner for LocalRunner {
    fn run(&self, run: &Run, stages: Vec<Stage<'_>>) -> Result<()> {
        let state = Mutex::new(SharedSchedule {
            schedule: Schedule::new(&run.context, stages),
            started: 0,
            waiting: 0,
        });
        let threads = Threads { context: &run.context, state, changed: Condvar::new() };
        thread::scope(|scope| threads.start_one(scope, &mut lock(&threads.state)));
        run.context.take_error()
    }
}

/// The threads of one batch. Each starts another if there is work for it, so a small batch has few.
struct Threads<'a> {
    context: &'a Arc<Context>,
    state: Mutex<SharedSchedule<'a>>,
    changed: Condvar,
}

struct SharedSchedule<'a> {
    schedule: Schedule<'a>,
    started: usize,
    waiting: usize,
}

impl Threads<'_> {
    fn start_one<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        state: &mut SharedSchedule<'_>,
    ) {
        let name = format!("flume-{}", state.started);
        state.started += 1;
        let builder = thread::Builder::new().name(name).stack_size(STACK_SIZE);
        let started = builder.spawn_scoped(scope, || {
            if let Err(panic) = Blame::catch(|| self.work(scope)) {
                self.context.fail(panic);
            }
            // A thread waits only while another works, and that one wakes it here if the run stops.
            let _waiters_are_asleep = lock(&self.state);
            self.changed.notify_all();
        });
        if let Err(cause) = started {
            self.context.fail(Error::io("start the worker threads", cause));
        }
    }

    /// Joins one stage after another until none is left.
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let context = self.context;
        let mut state = lock(&self.state);
        while !context.stopped() && !state.schedule.is_done() {
            let Some((index, active)) = state.schedule.join(&context.monitor) else {
                state.waiting += 1;
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.waiting -= 1;
                continue;
            };
            let may_start = state.waiting == 0 && state.started < context.options.threads;
            if may_start && state.schedule.has_room() {
                self.start_one(scope, &mut state);
            }
            drop(state);
            active.work(context);
            drop(active);
            state = lock(&self.state);
            if context.stopped() {
                return;
            }
            if let Some(Finished { stage, completed }) = state.schedule.leave(index) {
                // Under the lock, since another writer may go on to save this stage's counts.
                stage.end(context);
                // Freeing inputs and saving outputs can be slow, and need not hold up other stages.
                drop(state);
                drop(stage);
                completed.deliveries.into_iter().for_each(|delivery| delivery.make(context));
                state = lock(&self.state);
                state.schedule.release(&completed.products);
                self.changed.notify_all();
            }
        }
    }
}
