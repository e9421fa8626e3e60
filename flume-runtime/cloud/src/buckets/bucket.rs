//! The clients of one bucket, whose requests block and whose errors show no secret.

use std::io;
use std::ops::Deref;
use std::time::Duration;

use flume_io::store::StoreSettings;
use object_store::ObjectStore;
use object_store::list::PaginatedListStore;
use object_store::multipart::MultipartStore;

use crate::input::REPLACED;
use crate::retry::Retries;
use crate::runtime::{Outcome, block_on, text_of};

/// No request has a limit on its whole time, unless a setting gives one. These limit how long the
/// server may send nothing, which for an upload includes the time to send one part.
const QUICK: Duration = Duration::from_secs(30);
const PATIENT: Duration = Duration::from_secs(15 * 60);

pub(crate) trait Client: ObjectStore + MultipartStore + PaginatedListStore {}

impl<C: ObjectStore + MultipartStore + PaginatedListStore> Client for C {}

/// A client, and whatever else its service needs.
pub(crate) trait Handle: Deref<Target = dyn Client> + Send + Sync + 'static {}

impl<H: Deref<Target = dyn Client> + Send + Sync + 'static> Handle for H {}

pub(crate) type AnyClient = Box<dyn Client>;

/// Makes a client for a bucket, given how long its server may be silent. The client makes no
/// request twice. It adds to the settings any that it takes from this machine.
pub(crate) type Connect<C> = fn(&mut StoreSettings, &str, Duration) -> io::Result<C>;

pub(crate) struct Bucket<C> {
    /// For requests that the server answers at once.
    pub(crate) quick: C,
    /// For uploads and copies, which it answers when they are done.
    pub(crate) patient: C,
    pub(crate) retries: Retries,
    settings: StoreSettings,
}

impl<C: Handle> Bucket<C> {
    pub(crate) fn new(
        connect: Connect<C>,
        mut settings: StoreSettings,
        name: &str,
    ) -> io::Result<Self> {
        let quick = connect(&mut settings.clone(), name, QUICK)?;
        let patient = connect(&mut settings, name, PATIENT)?;
        Ok(Self { quick, patient, retries: Retries::default(), settings })
    }

    /// Makes one request, and again if it fails for a passing reason.
    pub(crate) fn request<T: Send, F>(&self, request: impl Fn() -> F + Send) -> io::Result<T>
    where
        F: Future<Output = Outcome<T>>,
    {
        self.run(async || self.retries.run(request).await)
    }

    /// Waits for `requests`, which see to their own retries.
    pub(crate) fn run<T: Send>(
        &self,
        requests: impl AsyncFnOnce() -> Outcome<T> + Send,
    ) -> io::Result<T> {
        block_on(requests)?.map_err(|cause| describe_error(&self.settings, &cause))
    }
}

pub(crate) fn describe_error(settings: &StoreSettings, error: &object_store::Error) -> io::Error {
    let kind = match error {
        object_store::Error::NotFound { .. } => io::ErrorKind::NotFound,
        object_store::Error::AlreadyExists { .. } => io::ErrorKind::AlreadyExists,
        object_store::Error::Precondition { .. } => {
            return io::Error::other(REPLACED);
        }
        _ => io::ErrorKind::Other,
    };
    io::Error::new(kind, without_secrets(settings, &text_of(error)))
}

/// A server's refusal may quote the whole request, so only its code and message are kept.
pub(crate) fn without_secrets(settings: &StoreSettings, text: &str) -> String {
    let element = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
    let text = match element("Code") {
        // Azure adds lines that identify the request.
        Some(code) => {
            let message = element("Message").and_then(|message| message.lines().next());
            format!("{code}: {}", message.unwrap_or("no message"))
        }
        None => text.to_owned(),
    };
    // A SAS token in an address may not be spelled as it was given.
    let mut stretches = text.split("sig=");
    let start = stretches.next().unwrap_or_default().to_owned();
    let is_of_signature = |c: char| c.is_ascii_alphanumeric() || "%+/=".contains(c);
    let text = stretches
        .fold(start, |text, rest| text + "sig=.." + rest.trim_start_matches(is_of_signature));
    settings.secrets().fold(text, |text, (name, value)| text.replace(value, &format!("<{name}>")))
}
