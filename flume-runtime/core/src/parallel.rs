//! Many calls at once, outside a stage's own threads.

use std::sync::Mutex;

use crate::lock;

/// Starts no call after one has failed, and returns only when none is under way.
pub fn try_each<T, E: Send>(
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    threads: usize,
    call: impl Fn(T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let items = items.into_iter();
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    let (items, outcome) = (Mutex::new(items), Mutex::new(Ok(())));
    let next = || lock(&items).next().filter(|_| lock(&outcome).is_ok());
    let work = || {
        if let Err(cause) = std::iter::from_fn(next).try_for_each(&call) {
            *lock(&outcome) = Err(cause);
        }
    };
    std::thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        (1..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    std::mem::replace(&mut lock(&outcome), Ok(()))
}
