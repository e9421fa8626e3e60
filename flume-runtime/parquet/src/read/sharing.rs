//! What the threads that read one source in one stage share.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};

use flume_core::lock;
use flume_core::stage::Window;

use super::pages::SharedPages;
use super::tasks::RowGroup;

#[derive(Default)]
pub(super) struct Sharing {
    pages: Mutex<HashMap<[usize; 3], Weak<SharedPages>>>,
    /// The memory that all threads' open row groups take.
    memory: Mutex<u64>,
    freed: Condvar,
}

impl Sharing {
    /// The pages of `group`, if it is cut into several tasks. Each window goes through them at its own pace.
    pub(super) fn pages(
        &self,
        group: &RowGroup,
        window: Option<&Window>,
    ) -> Option<Arc<SharedPages>> {
        (group.tasks > 1).then(|| {
            let mut groups = lock(&self.pages);
            let window = window.map_or(0, |window| window.number);
            let known = groups.entry([window, group.file, group.index]).or_default();
            let pages = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&pages);
            pages
        })
    }
}

/// One thread's claim on the memory for pages. When rows are so wide that not every thread can
/// hold a page of each column, the others wait.
pub(super) struct Claim {
    pub(super) sharing: Arc<Sharing>,
    bytes: u64,
}

impl Claim {
    /// Waits until `bytes` fit in `budget`, or no other thread has any. The caller must have no
    /// task, since those that it waits for may be waiting for that task to end.
    pub(super) fn wait_for(sharing: Arc<Sharing>, bytes: u64, budget: u64) -> Self {
        let is_full = |used: &mut u64| *used > 0 && *used + bytes > budget;
        *sharing
            .freed
            .wait_while(lock(&sharing.memory), is_full)
            .unwrap_or_else(PoisonError::into_inner) += bytes;
        Self { sharing, bytes }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        *lock(&self.sharing.memory) -= self.bytes;
        self.sharing.freed.notify_all();
    }
}
