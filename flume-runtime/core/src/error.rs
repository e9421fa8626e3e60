//! Why a job failed.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// The result of running a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error, as a user's own source, sink or aggregator returns it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option, a path or the job's set-up is wrong.
    Config,
    /// The system refused to read or write.
    Io,
    /// A record cannot be read, written or added up as the job asks.
    Data,
    /// The job's own code returned an error.
    User,
    /// The job's own code panicked.
    Panic,
    /// The job was cancelled.
    Cancelled,
    /// The cluster could not run the job.
    Cluster,
    /// Another run changed what the job read. Nothing was written, and running it again is safe.
    Conflict,
}

/// Why a job failed. `Debug` prints the same text as `Display`, so `main` can return it.
///
/// If a closure of the job returned an error, [`source`](std::error::Error::source) gives that.
#[non_exhaustive]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// The operator at fault, until the run words it from the plan.
    operator: Option<u32>,
    /// Only ever read, so no panic can leave it half changed.
    source: Option<Arc<AssertUnwindSafe<BoxError>>>,
}

impl Error {
    /// The broad cause.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    #[cold]
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = format!("{message:#}");
        Self(Box::new(Details { kind, message, operator: None, source: None }))
    }

    /// Keeps the user's own error, which the message already quotes.
    #[doc(hidden)]
    pub fn caused_by(mut self, source: BoxError) -> Self {
        self.0.source = Some(Arc::new(AssertUnwindSafe(source)));
        self
    }

    /// `action` completes "cannot ...", as in `read data.csv`.
    #[cold]
    #[doc(hidden)]
    pub fn io(action: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, format_args!("cannot {action}: {cause}"))
    }

    /// Puts `context` before the message.
    #[doc(hidden)]
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Blames an operator of the plan, unless one is blamed already.
    #[doc(hidden)]
    pub fn blaming(mut self, operator: u32) -> Self {
        self.0.operator.get_or_insert(operator);
        self
    }

    #[doc(hidden)]
    pub fn take_operator(&mut self) -> Option<u32> {
        self.0.operator.take()
    }

    /// Not `Clone`, so that what an error may hold is not promised.
    #[doc(hidden)]
    pub fn duplicate(&self) -> Self {
        Self(self.0.clone())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0.source.as_ref()?.0)
    }
}
