//! The clients of one bucket, whose requests block and whose errors show no secret.

use std::sync::LazyLock;
use std::time::Duration;
use std::{io, thread};

use flume_io::store::StoreSettings;
use object_store::ObjectStore;
use object_store::list::PaginatedListStore;
use object_store::multipart::MultipartStore;
use tokio::runtime::{Builder, Runtime};

use crate::retry::Retries;

/// No request has a limit on its whole time, unless a setting gives one. These limit how long the
/// server may send nothing, which for an upload includes the time to send one part.
const QUICK: Duration = Duration::from_secs(30);
const PATIENT: Duration = Duration::from_secs(15 * 60);

pub(crate) type Outcome<T> = object_store::Result<T>;

pub(crate) trait Client: ObjectStore + MultipartStore + PaginatedListStore {}

impl<C: ObjectStore + MultipartStore + PaginatedListStore> Client for C {}

/// Makes a client for a bucket, given how long its server may be silent. It makes no request, and
/// the client makes none twice. It adds to the settings any that it takes from this machine.
pub(crate) type Connect = fn(&mut StoreSettings, &str, Duration) -> io::Result<Box<dyn Client>>;

pub(crate) struct Bucket {
    /// For requests that the server answers at once.
    pub(crate) quick: Box<dyn Client>,
    /// For uploads and copies, which it answers when they are done.
    pub(crate) patient: Box<dyn Client>,
    pub(crate) retries: Retries,
    settings: StoreSettings,
}

impl Bucket {
    pub(crate) fn new(
        connect: Connect,
        mut settings: StoreSettings,
        name: &str,
    ) -> io::Result<Self> {
        let [quick, patient] =
            [QUICK, PATIENT].map(|silence| connect(&mut settings, name, silence));
        Ok(Self { quick: quick?, patient: patient?, retries: Retries::default(), settings })
    }

    /// Makes one request, and again if it fails for a passing reason.
    pub(crate) fn request<T: Send, F>(&self, request: impl Fn() -> F + Send) -> io::Result<T>
    where
        F: Future<Output = Outcome<T>>,
    {
        self.run(async || self.retries.run(request).await)
    }

    /// Runs `requests` on another thread, so that the caller may be in an async task.
    pub(crate) fn run<T: Send>(
        &self,
        requests: impl AsyncFnOnce() -> Outcome<T> + Send,
    ) -> io::Result<T> {
        static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
            Builder::new_multi_thread().thread_name("flume-cloud").enable_all().build()
        });
        let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::other(cause.to_string()))?;
        let outcome = thread::scope(|scope| {
            let work = thread::Builder::new().spawn_scoped(scope, || runtime.block_on(requests()));
            work?.join().map_err(|_| io::Error::other("the store's client panicked"))
        });
        outcome?.map_err(|cause| describe_error(&self.settings, &cause))
    }
}

pub(crate) fn describe_error(settings: &StoreSettings, error: &object_store::Error) -> io::Error {
    let kind = match error {
        object_store::Error::NotFound { .. } => io::ErrorKind::NotFound,
        object_store::Error::AlreadyExists { .. } => io::ErrorKind::AlreadyExists,
        object_store::Error::Precondition { .. } => {
            return io::Error::other("it was replaced while the job was reading it");
        }
        _ => io::ErrorKind::Other,
    };
    let mut text = error.to_string();
    let root = std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source()).last();
    if let Some(root) = root.map(ToString::to_string).filter(|root| !text.contains(root)) {
        text = format!("{text}: {root}");
    }
    io::Error::new(kind, without_secrets(settings, &text))
}

/// A server's refusal may quote the whole request, so only its code and message are kept.
pub(crate) fn without_secrets(settings: &StoreSettings, text: &str) -> String {
    let element = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
    let text = match element("Code") {
        Some(code) => format!("{code}: {}", element("Message").unwrap_or("no message")),
        None => text.to_owned(),
    };
    settings.secrets().fold(text, |text, (name, value)| text.replace(value, &format!("<{name}>")))
}
