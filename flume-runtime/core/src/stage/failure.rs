//! The error type that `?` converts to in a job's own code.

use std::any::type_name;
use std::error::Error as StdError;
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
/// It tries this type and then each that it derefs to.
pub struct Conversion<E, How>(UnlessAnError<E, How>);
pub struct UnlessAnError<E, How>(UnlessBoxable<E, How>);
pub struct UnlessBoxable<E, How>(PhantomData<fn(E) -> How>);

/// Makes a source of an error, if it can.
pub trait Keep<E> {
    fn keep(error: E) -> Option<BoxError>;
}

pub struct IfOwned;
pub struct Boxed;
pub struct NotKept;

impl<E, How> Conversion<E, How> {
    pub const NEW: Self = Self(UnlessAnError(UnlessBoxable(PhantomData)));

    #[inline(always)]
    pub fn apply<T>(&self, result: Result<T, E>) -> Result<T, Failure>
    where
        E: Display,
        How: Keep<E>,
    {
        result.map_err(fail::<E, How>)
    }
}

#[cold]
fn fail<E: Display, How: Keep<E>>(cause: E) -> Failure {
    let error = Error::new(ErrorKind::User, &cause);
    Failure(How::keep(cause).into_iter().fold(error, Error::caused_by))
}

impl<E: StdError + Send + Sync> Conversion<E, IfOwned> {
    pub fn choose(&self) {}
}

impl<E: Into<BoxError>> UnlessAnError<E, Boxed> {
    pub fn choose(&self) {}
}

impl<E> UnlessBoxable<E, NotKept> {
    pub fn choose(&self) {}
}

impl<E, How> Deref for Conversion<E, How> {
    type Target = UnlessAnError<E, How>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<E, How> Deref for UnlessAnError<E, How> {
    type Target = UnlessBoxable<E, How>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

// Method lookup ignores lifetimes, so a `'static` bound here would not pass over an error that
// borrows from its record. It would refuse to compile it.
impl<E: StdError + Send + Sync> Keep<E> for IfOwned {
    fn keep(error: E) -> Option<BoxError> {
        type Borrowing<'a> = Box<dyn StdError + Send + Sync + 'a>;
        // SAFETY: a type that has no lifetime in it is `'static`, and nothing else is changed.
        let extend = |error| unsafe { std::mem::transmute::<Borrowing<'_>, BoxError>(error) };
        has_no_lifetime::<E>().then(|| extend(Box::new(error)))
    }
}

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

/// A name shows a lifetime as `'_`, except that of a reference, a trait object or a closure.
fn has_no_lifetime<T>() -> bool {
    let names_show_lifetimes = type_name::<std::str::Chars<'_>>().contains('\'');
    let name = type_name::<T>();
    names_show_lifetimes && !name.contains(['\'', '&', '{']) && !name.contains("dyn ")
}

#[cfg(test)]
mod tests {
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
    fn an_error_that_borrows_or_only_displays_leaves_its_message() {
        let line = String::from("a line");
        let object: Box<dyn Debug + Send + Sync + '_> = Box::new(&line);
        let errors = [
            converted!(Holding(line.as_str())),
            converted!(Holding(line.chars())),
            converted!(Holding(object)),
            converted!(&Holding(0)),
            converted!(Holding(std::rc::Rc::new(0))),
        ];
        assert!(errors.iter().all(|error| error.source().is_none() && error.to_string() == "held"));
        fn is_passed_over<T>(_: T) -> bool {
            !has_no_lifetime::<T>()
        }
        assert!(is_passed_over(|| line.len()));
    }
}
