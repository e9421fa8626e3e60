//! The error type that `?` converts to in a job's own code.

use std::fmt::Display;

use crate::{Error, ErrorKind};

/// Any error at all. It is not `Display` itself, which lets it convert from everything that is.
pub struct Failure(Error);

impl Failure {
    /// Wraps one of the runtime's own errors, keeping its kind.
    #[must_use]
    pub fn of(error: Error) -> Self {
        Self(error)
    }

    pub fn into_error(self) -> Error {
        self.0
    }
}

impl<E: Display> From<E> for Failure {
    #[cold]
    fn from(error: E) -> Self {
        Self(Error::new(ErrorKind::User, error))
    }
}
