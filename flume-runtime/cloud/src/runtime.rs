//! Runs the clients' async requests for callers that block.

use std::error::Error;
use std::sync::LazyLock;
use std::{io, thread};

use tokio::runtime::{Builder, Runtime};

pub(crate) type Outcome<T> = object_store::Result<T>;

/// Runs `requests` on another thread, so that the caller may be in an async task.
pub(crate) fn block_on<T: Send>(requests: impl AsyncFnOnce() -> T + Send) -> io::Result<T> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_multi_thread().thread_name("flume-cloud").enable_all().build()
    });
    let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::other(cause.to_string()))?;
    thread::scope(|scope| {
        let work = thread::Builder::new().spawn_scoped(scope, || runtime.block_on(requests()));
        work?.join().map_err(|_| io::Error::other("the store's client panicked"))
    })
}

const OURS: &str = "Flume";

/// One of our own errors, among the library's.
pub(crate) fn failure(cause: impl Into<Box<dyn Error + Send + Sync>>) -> object_store::Error {
    object_store::Error::Generic { store: OURS, source: cause.into() }
}

/// The message of `error`, and that of its first cause.
pub(crate) fn text_of(error: &object_store::Error) -> String {
    let text = match error {
        object_store::Error::Generic { store: OURS, source } => source.to_string(),
        _ => error.to_string(),
    };
    let root = std::iter::successors(Some(error as &dyn Error), |&cause| cause.source()).last();
    match root.map(ToString::to_string).filter(|root| !text.contains(root)) {
        Some(root) => format!("{text}: {root}"),
        None => text,
    }
}
