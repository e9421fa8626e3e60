//! Which failed requests are made again, and when.
//!
//! The library's own retries are off. They give up on a busy server within seconds, count the time
//! that a stalled request took against it, and repeat a signature that may have expired by then.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use flume_core::lock;
use object_store::client::{HttpError, HttpErrorKind};
use reqwest::StatusCode;

/// A request is made at least this often, and then until it has been failing for [`OUTAGE`].
const LEAST_ATTEMPTS: u32 = 6;
const OUTAGE: Duration = Duration::from_secs(3 * 60);

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// S3 may give these with the status 200 or 400, or for one key of a deletion.
const PASSING_CODES: [&str; 4] =
    ["InternalError", "OperationAborted", "RequestTimeout", "SlowDown"];

/// Whether `status` says that the same request may succeed later.
pub(crate) fn is_busy(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..=504)
}

/// The server is busy or has stalled, so the same request may succeed later.
#[derive(Debug)]
pub(crate) struct Unavailable(pub(crate) String);

impl std::fmt::Display for Unavailable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Unavailable {}

#[derive(Clone, Copy, PartialEq)]
enum Failure {
    Lasting,
    Passing,
    /// No connection was made. The server may be restarting, or its address may be wrong.
    Unreachable,
}

impl Failure {
    fn of(error: &object_store::Error) -> Self {
        let causes = || std::iter::successors(Some(error as &dyn Error), |&cause| cause.source());
        let text = error.to_string();
        let has_code = |code: &&str| {
            text.contains(&format!("<Code>{code}</Code>"))
                || text.contains(&format!("code: {code})"))
        };
        if causes().any(|cause| cause.is::<Unavailable>()) || PASSING_CODES.iter().any(has_code) {
            return Self::Passing;
        }
        match causes().find_map(|cause| cause.downcast_ref().map(HttpError::kind)) {
            None | Some(HttpErrorKind::Unknown) => Self::Lasting,
            Some(HttpErrorKind::Connect) => Self::Unreachable,
            Some(_) => Self::Passing,
        }
    }
}

/// How a server has behaved of late.
#[derive(Clone, Copy, Default, PartialEq)]
enum Health {
    #[default]
    Untried,
    Answering,
    /// One request has waited out a whole outage. Those that clean up after it do not wait again.
    Down,
}

impl Health {
    /// Whether to make a request again that has failed `attempts` times over `failing_for`.
    fn allows_retry(self, failure: Failure, attempts: u32, failing_for: Duration) -> bool {
        match (failure, self) {
            (Failure::Lasting, _) => false,
            (_, Self::Down) => attempts < 3,
            (Failure::Unreachable, Self::Untried) => attempts < LEAST_ATTEMPTS,
            _ => attempts < LEAST_ATTEMPTS || failing_for < OUTAGE,
        }
    }
}

/// Shared by all requests to one bucket or web server.
#[derive(Default)]
pub(crate) struct Retries(Mutex<Health>);

impl Retries {
    /// Makes a request until it succeeds or is given up. It must be safe to make twice.
    pub(crate) async fn run<T, F>(&self, request: impl Fn() -> F) -> object_store::Result<T>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let (mut attempts, mut first_failure) = (0, None);
        loop {
            let outcome = request().await;
            let failure = outcome.as_ref().err().map(Failure::of);
            let Some(failure) = failure.filter(|&failure| failure != Failure::Lasting) else {
                *lock(&self.0) = Health::Answering;
                return outcome;
            };
            attempts += 1;
            let failing_for = first_failure.get_or_insert_with(Instant::now).elapsed();
            if !lock(&self.0).allows_retry(failure, attempts, failing_for) {
                if failing_for >= OUTAGE {
                    *lock(&self.0) = Health::Down;
                }
                return outcome;
            }
            drop(outcome);
            tokio::time::sleep(pause(attempts)).await;
        }
    }
}

/// Doubles with each attempt. It varies at random, so that requests do not come back together.
fn pause(attempts: u32) -> Duration {
    let most = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(attempts - 1)).min(LONGEST_PAUSE);
    most * (500 + (RandomState::new().hash_one(()) % 500) as u32) / 1000
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a request is made, and for how long, if each attempt fails after `takes`.
    fn persistence(health: Health, failure: Failure, takes: Duration) -> (u32, Duration) {
        let (mut attempts, mut elapsed) = (1, Duration::ZERO);
        while health.allows_retry(failure, attempts, elapsed) {
            elapsed += pause(attempts) + takes;
            attempts += 1;
        }
        (attempts, elapsed)
    }

    #[test]
    fn an_outage_is_waited_out_once_with_few_requests() {
        for failure in [Failure::Passing, Failure::Unreachable] {
            let (attempts, elapsed) = persistence(Health::Answering, failure, Duration::ZERO);
            assert!(attempts < 50 && elapsed >= OUTAGE, "{attempts} in {elapsed:?}");
            assert_eq!(persistence(Health::Down, failure, Duration::ZERO).0, 3);
        }
    }

    #[test]
    fn a_request_that_stalls_for_longer_than_an_outage_is_still_made_again() {
        assert_eq!(persistence(Health::Untried, Failure::Passing, 5 * OUTAGE).0, LEAST_ATTEMPTS);
    }

    #[test]
    fn a_wrong_address_or_a_refusal_fails_soon() {
        let (_, elapsed) = persistence(Health::Untried, Failure::Unreachable, Duration::ZERO);
        assert!(elapsed < Duration::from_secs(4));
        assert_eq!(persistence(Health::Answering, Failure::Lasting, Duration::ZERO).0, 1);
    }
}
