//! What goes wrong in writing a record or reading it back.

use std::fmt::{self, Display};

use crate::{Error, ErrorKind};

#[cold]
pub(super) fn does_not_round_trip(name: &str, how: impl Display) -> Error {
    let message = format_args!(
        "`{name}` does not round-trip through serde, so it cannot be shuffled, stored or shipped: {how}. \
         Make its `Deserialize` undo its `Serialize`, with a `serialize_with` for each \
         `deserialize_with`, the same names both ways and no skipped field, or \
         `map` it to a plain struct first"
    );
    Error::new(ErrorKind::Data, message)
}

/// What serde reports, before the type's name is added. It is one word wide.
#[derive(Debug)]
pub(super) struct Fault(pub(super) Error);

impl Fault {
    #[cold]
    pub(super) fn new(message: &dyn Display) -> Self {
        Self(Error::new(ErrorKind::Data, message))
    }

    #[cold]
    pub(super) fn writing(self, name: &str) -> Error {
        self.0.within(format_args!("cannot serialize a `{name}`"))
    }

    #[cold]
    pub(super) fn reading(self, name: &str) -> Error {
        does_not_round_trip(name, format_args!("it cannot read what it wrote ({self})"))
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Fault {}

impl serde::ser::Error for Fault {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(&message)
    }
}

impl serde::de::Error for Fault {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(&message)
    }
}
