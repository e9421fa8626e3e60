//! A reason to think that serde loses part of a value, and how a comparison settles it.

use std::fmt;

use super::comparer::ErasedValue;
use super::debug_text;
use crate::codec::fault::does_not_round_trip;
use crate::{Error, ErrorKind, Result};

/// What a value is serialized for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A stage will read it from a block.
    Record,
    /// It is an item of `from_iter`, on its way to another process.
    Item,
    /// It is a variable, on its way to another process.
    Shipping,
    /// It is a variable, which is to be told from its earlier values.
    Checkpoint,
}

/// In order of seriousness.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    // These are true of too many faithful types to refuse one that cannot be compared.
    Padding,
    Flattened,
    OmitsEmptyField,
    OwnDeserialize,
    // These must be compared.
    OmitsField,
    Unseen,
    Converts,
    SkipsField,
    /// Only `==` can show it.
    SkipsUnprintedField,
}

#[derive(Clone, Copy)]
pub(super) struct PossibleLoss {
    pub(super) reason: Reason,
    pub(super) type_name: &'static str,
    /// Empty unless one field is to blame.
    pub(super) field: &'static str,
}

impl PossibleLoss {
    pub(super) fn must_be_settled(&self) -> bool {
        self.reason >= Reason::OmitsField
    }

    /// Compares `value` with the copy in `bytes`. Says whether that ruled the loss out, and fails if
    /// they differ.
    pub(super) fn settle(
        &self,
        value: &ErasedValue,
        bytes: &[u8],
        purpose: Purpose,
    ) -> Result<bool> {
        let has_equality = value.equals_itself().is_some();
        let may_print = match purpose {
            _ if self.reason == Reason::SkipsUnprintedField => false,
            Purpose::Record | Purpose::Item => true,
            // A variable may skip a secret, an atomic or a hasher, whose copy prints alike.
            Purpose::Shipping | Purpose::Checkpoint => has_equality || !self.must_be_settled(),
        };
        let is_same = |copy: &ErasedValue| match value.equals(copy) {
            Some(true) => Some(true),
            // A value that holds a NaN does not even equal itself.
            Some(false) if value.equals_itself() == Some(true) => Some(false),
            _ if may_print => print_alike(value, copy),
            _ => None,
        };
        if !has_equality && !may_print {
            return Ok(false);
        }
        match value.look_at_copy(bytes, purpose == Purpose::Record, is_same)? {
            Some(false) => {
                let how = format_args!("a value differs from its copy, and {self}");
                Err(does_not_round_trip(self.type_name, how))
            }
            outcome => Ok(outcome.is_some()),
        }
    }

    #[cold]
    pub(super) fn refusal(&self, whole: &str) -> Error {
        let message = format_args!(
            "`{}` may not round-trip through serde, and cannot be compared with its copy: {self}. \
             Derive `PartialEq` and `Debug` for `{whole}` and the types beside it (in generic code, \
             add those bounds), or `map` it to a plain struct first",
            self.type_name
        );
        Error::new(ErrorKind::Data, message)
    }
}

fn print_alike(value: &ErasedValue, copy: &ErasedValue) -> Option<bool> {
    let (value, copy) = (value.debug_text()?, copy.debug_text()?);
    let is_same = value == copy || debug_text::digest(&value) == debug_text::digest(&copy);
    (!is_same || !value.contains("..") || !debug_text::is_partial(&value)).then_some(is_same)
}

impl fmt::Display for PossibleLoss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = self.field;
        match self.reason {
            Reason::Padding | Reason::Flattened => f.write_str("serde may skip a field of it"),
            Reason::OwnDeserialize => f.write_str("its `Deserialize` is not plainly derived"),
            Reason::OmitsEmptyField | Reason::OmitsField if field.is_empty() => {
                f.write_str("a field of it is left out")
            }
            Reason::OmitsEmptyField | Reason::OmitsField => {
                write!(f, "`skip_serializing_if` leaves out `{field}`")
            }
            Reason::Unseen => f.write_str("its `Deserialize` does not show what fields it has"),
            Reason::Converts if field.is_empty() => f.write_str(
                "it is written as something else, as by `untagged`, `tag`, `transparent`, `into`, \
                 `with` or a hand-written `Serialize`",
            ),
            Reason::Converts => write!(
                f,
                "`{field}` is written by `serialize_with`, `with`, `tag` or a hand-written `Serialize`"
            ),
            Reason::SkipsField | Reason::SkipsUnprintedField => {
                f.write_str("it holds more than serde is given, as with a `skip` field")
            }
        }
    }
}
