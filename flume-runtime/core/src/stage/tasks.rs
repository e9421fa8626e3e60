//! Hands out one stage's tasks in order, and knows which have finished.

use std::any::Any;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Window;
use crate::counter::Counts;
use crate::lock;
use crate::monitor::Meter;

/// How long a waiting worker goes without looking for a failure elsewhere.
const POLL: Duration = Duration::from_millis(20);

pub struct TaskQueue {
    pub meter: Arc<Meter>,
    state: Mutex<UnfinishedTasks>,
    finished: Condvar,
    ended: AtomicBool,
    shared: Arc<SharedState>,
    /// The same, unless it has a window.
    pub(super) of_stage: Arc<SharedState>,
    pub(super) window: Option<Window>,
    /// What its workers added to counters, if it has a window.
    pub(super) counts: Mutex<Counts>,
}

/// One value of each type.
#[derive(Default)]
pub(super) struct SharedState(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl SharedState {
    pub(super) fn get<T: Any + Send + Sync>(&self, create: impl FnOnce() -> T) -> Arc<T> {
        let mut shared = lock(&self.0);
        shared.iter().find_map(|state| Arc::clone(state).downcast().ok()).unwrap_or_else(|| {
            let state = Arc::new(create());
            shared.push(Arc::clone(&state) as _);
            state
        })
    }
}

struct UnfinishedTasks {
    remaining: Range<u64>,
    running: BTreeSet<u64>,
}

impl TaskQueue {
    pub fn new(tasks: Range<u64>) -> Self {
        let shared = Arc::default();
        Self {
            meter: Arc::default(),
            state: Mutex::new(UnfinishedTasks { remaining: tasks, running: BTreeSet::new() }),
            finished: Condvar::new(),
            ended: AtomicBool::new(false),
            of_stage: Arc::clone(&shared),
            shared,
            window: None,
            counts: Mutex::default(),
        }
    }

    /// A queue for the `tasks` of one window of this one's stage.
    #[must_use]
    pub fn of_window(&self, window: Window, tasks: Range<u64>) -> Self {
        let (meter, of_stage) = (Arc::clone(&self.meter), Arc::clone(&self.of_stage));
        Self { meter, of_stage, window: Some(window), ..Self::new(tasks) }
    }

    /// What the workers of a window have added to counters.
    pub fn counts(&self) -> Counts {
        lock(&self.counts).clone()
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
        self.shared.get(create)
    }
}
