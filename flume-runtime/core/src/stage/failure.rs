//! The error type that `?` converts to in a job's own code.

use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::Deref;

use crate::{BoxError, Error, ErrorKind};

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

/// Turns the errors of one place in a closure into [`Failure`]s that keep them as their source.
///
/// An error need only be `Display`, so how to keep it depends on its type. Method lookup decides
/// that in a call of `choose`, which follows the closure's body, when the type has been inferred.
/// It tries this type and then the one that it derefs to.
pub struct Conversion<E, How>(UnlessBoxable<E, How>);
pub struct UnlessBoxable<E, How>(PhantomData<fn(E) -> How>);

/// Makes a source of an error, if it can.
pub trait Keep<E> {
    fn keep(error: E) -> Option<BoxError>;
}

pub struct Boxed;
pub struct NotKept;

impl<E, How> Conversion<E, How> {
    pub const NEW: Self = Self(UnlessBoxable(PhantomData));

    #[inline(always)]
    pub fn apply<T>(&self, result: Result<T, E>) -> Result<T, Failure>
    where
        E: Display,
        How: Keep<E>, // If the error borrows, add `.map_err(|error| error.to_string())`.
    {
        result.map_err(fail::<E, How>)
    }
}

#[cold]
fn fail<E: Display, How: Keep<E>>(cause: E) -> Failure {
    let error = Error::new(ErrorKind::User, &cause);
    Failure(How::keep(cause).into_iter().fold(error, Error::caused_by))
}

impl<E: Into<BoxError>> Conversion<E, Boxed> {
    pub fn choose(&self) {}
}

impl<E> UnlessBoxable<E, NotKept> {
    pub fn choose(&self) {}
}

impl<E, How> Deref for Conversion<E, How> {
    type Target = UnlessBoxable<E, How>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

// Method lookup ignores lifetimes, so a `std::error::Error` that borrows does not compile.
// rustc then shows the bound of `Conversion::apply`, with its advice.
impl<E: Into<BoxError>> Keep<E> for Boxed {
    fn keep(error: E) -> Option<BoxError> {
        Some(error.into())
    }
}

impl<E> Keep<E> for NotKept {
    fn keep(_: E) -> Option<BoxError> {
        None
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as StdError;
    use std::fmt::{self, Debug};
    use std::num::ParseIntError;

    use super::*;

    #[derive(Debug)]
    struct Holding<T>(T);

    impl<T> Display for Holding<T> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("held")
        }
    }

    impl<T: Debug> StdError for Holding<T> {}

    macro_rules! converted {
        ($error:expr) => {{
            let conversion = Conversion::NEW;
            let result: Result<(), _> = conversion.apply(Err($error));
            conversion.choose();
            result.map_err(Failure::into_error).unwrap_err()
        }};
    }

    #[test]
    fn an_error_that_owns_its_data_is_the_source() {
        let cause = "x".parse::<u8>().unwrap_err();
        for error in [converted!(cause.clone()), converted!(BoxError::from(cause.clone()))] {
            assert_eq!(error.duplicate().source().unwrap().downcast_ref(), Some(&cause));
            assert_eq!(error.to_string(), ParseIntError::to_string(&cause));
        }
        assert!(converted!(Holding(vec![1_u8])).source().unwrap().is::<Holding<Vec<u8>>>());
    }

    #[test]
    fn an_error_that_cannot_be_boxed_leaves_its_message() {
        let line = String::from("held");
        let errors = [converted!(line.escape_debug()), converted!(Holding(std::rc::Rc::new(0)))];
        assert!(errors.iter().all(|error| error.source().is_none() && error.to_string() == "held"));
    }
}
