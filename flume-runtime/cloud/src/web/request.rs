//! Asks a web server for a file, with errors that show nothing of its address.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use flume_core::lock;
use object_store::client::{HttpError, HttpErrorKind};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, RANGE};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, Response, StatusCode, Url};

use crate::retry::{Retries, Unavailable, is_busy};
use crate::runtime::{Outcome, block_on, failure, text_of};

/// How long the server may send nothing.
const SILENCE: Duration = Duration::from_secs(30);

static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| {
    let redirect = |attempt: Attempt<'_>| {
        let is_secure = |url: &Url| url.scheme() == "https";
        if attempt.previous().iter().any(is_secure) && !is_secure(attempt.url()) {
            return attempt.error("it leads from HTTPS to plain HTTP");
        }
        Policy::default().redirect(attempt)
    };
    let builder = Client::builder().user_agent(concat!("flume/", env!("CARGO_PKG_VERSION")));
    // A `Referer` would give the query to the next server.
    let builder = builder.redirect(Policy::custom(redirect)).referer(false);
    // Another crate of the program may turn these on, and ranges count the bytes as sent.
    let builder = builder.no_gzip().no_brotli().no_zstd().no_deflate();
    builder.connect_timeout(SILENCE).read_timeout(SILENCE).build()
});

pub(super) struct Address {
    url: Url,
    retries: Arc<Retries>,
}

impl Address {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        static SERVERS: Mutex<BTreeMap<String, Arc<Retries>>> = Mutex::new(BTreeMap::new());
        let url = Url::parse(&path.to_string_lossy()).map_err(io::Error::other)?;
        let server = url.origin().ascii_serialization();
        Ok(Self { url, retries: Arc::clone(lock(&SERVERS).entry(server).or_default()) })
    }

    /// What is between the host and the query.
    pub(super) fn path(&self) -> &str {
        self.url.path()
    }

    /// Makes `requests`, and all of them again if one fails for a passing reason.
    pub(super) fn run<T: Send, F>(&self, requests: impl Fn() -> F + Send) -> io::Result<T>
    where
        F: Future<Output = Outcome<T>>,
    {
        let outcome = block_on(async || self.retries.run(requests).await)?;
        outcome.map_err(|cause| io::Error::other(text_of(&cause)))
    }

    /// Asks for the bytes from `first` to `last`, or for all. Only the server's refusal of the range
    /// and its word that there is no such file are left to the caller.
    pub(super) async fn get(&self, range: Option<[u64; 2]>) -> Outcome<Response> {
        let client =
            CLIENT.as_ref().map_err(|cause| failure(format!("no HTTP client: {cause:?}")))?;
        let mut request = client.get(self.url.clone()).header(ACCEPT_ENCODING, "identity");
        if let Some([first, last]) = range {
            request = request.header(RANGE, format!("bytes={first}-{last}"));
        }
        let response = request.send().await.map_err(broken)?;
        match response.status() {
            StatusCode::OK | StatusCode::PARTIAL_CONTENT => self.check_encoding(response),
            StatusCode::NOT_FOUND | StatusCode::RANGE_NOT_SATISFIABLE => Ok(response),
            status if is_busy(status) => {
                Err(failure(Unavailable(format!("the server answered {status}"))))
            }
            _ => Err(refusal(&response)),
        }
    }

    /// Some servers give a `.gz` file's own compression as its encoding.
    fn check_encoding(&self, response: Response) -> Outcome<Response> {
        let is_named_gzip = [".gz", ".tgz"].iter().any(|ending| self.path().ends_with(ending));
        match header(&response, CONTENT_ENCODING.as_str()) {
            None | Some("" | "identity") => Ok(response),
            Some("gzip" | "x-gzip") if is_named_gzip => Ok(response),
            Some(other) => Err(failure(format!(
                "the server sends it only in the encoding `{other}`; download it first"
            ))),
        }
    }
}

pub(super) fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

/// The body is left out, since it may quote the query.
pub(super) fn refusal(response: &Response) -> object_store::Error {
    failure(format!("the server answered {}", response.status()))
}

pub(super) fn broken(cause: reqwest::Error) -> object_store::Error {
    let kind = match &cause {
        it if it.is_connect() => HttpErrorKind::Connect,
        it if it.is_builder() || it.is_redirect() => HttpErrorKind::Unknown,
        _ => HttpErrorKind::Interrupted,
    };
    failure(HttpError::new(kind, cause.without_url()))
}
