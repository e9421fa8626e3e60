//! Hands out one stage's tasks in order, and knows which have finished.

use std::any::Any;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::lock;
use crate::monitor::Meter;

/// How long a waiting worker goes without looking for a failure elsewhere.
const POLL: Duration = Duration::from_millis(20);

pub struct TaskQueue {
    pub meter: Arc<Meter>,
    state: Mutex<UnfinishedTasks>,
    finished: Condvar,
    ended: AtomicBool,
    shared: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

struct UnfinishedTasks {
    remaining: Range<u64>,
    running: BTreeSet<u64>,
}

impl TaskQueue {
    pub fn new(tasks: Range<u64>) -> Self {
        Self {
            meter: Arc::default(),
            state: Mutex::new(UnfinishedTasks { remaining: tasks, running: BTreeSet::new() }),
            finished: Condvar::new(),
            ended: AtomicBool::new(false),
            shared: Mutex::default(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, UnfinishedTasks> {
        lock(&self.state)
    }

    pub fn start(&self) -> Option<u64> {
        let mut state = self.lock();
        let task = state.remaining.next().filter(|_| !self.has_ended())?;
        state.running.insert(task);
        Some(task)
    }

    pub fn finish(&self, task: u64) {
        self.lock().running.remove(&task);
        self.finished.notify_all();
    }

    pub fn end(&self) {
        self.ended.store(true, Ordering::SeqCst);
    }

    pub fn has_ended(&self) -> bool {
        self.ended.load(Ordering::SeqCst)
    }

    pub fn has_tasks(&self) -> bool {
        !self.has_ended() && !self.lock().remaining.is_empty()
    }

    pub fn is_first(&self, task: u64) -> bool {
        self.lock().running.first() == Some(&task)
    }

    /// Blocks until fewer than `count` earlier tasks are running, or `give_up` says so.
    pub fn wait_until_among_first(&self, count: usize, task: u64, give_up: &dyn Fn() -> bool) {
        let mut state = self.lock();
        while state.running.range(..task).nth(count - 1).is_some() && !give_up() {
            state =
                self.finished.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    pub fn shared<T: Any + Send + Sync>(&self, create: impl FnOnce() -> T) -> Arc<T> {
        let mut shared = lock(&self.shared);
        shared.iter().find_map(|state| Arc::clone(state).downcast().ok()).unwrap_or_else(|| {
            let state = Arc::new(create());
            shared.push(Arc::clone(&state) as _);
            state
        })
    }
}
