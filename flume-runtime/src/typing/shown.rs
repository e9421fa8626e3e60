//! Turns an element into text for `show`, by `Debug` if it has that and else by `Serialize`.

use std::any::type_name;
use std::fmt::Debug;

use flume_core::types::never;
use serde::Serialize;

use super::Probe;

#[doc(hidden)]
impl<T: Debug> Probe<&T> {
    #[must_use]
    pub fn __flume_shown(self) -> String {
        format!("{:?}", self.0)
    }
}

#[doc(hidden)]
pub trait ShownAsJson {
    fn __flume_shown(self) -> String;
}

impl<T: Serialize> ShownAsJson for Probe<&T> {
    fn __flume_shown(self) -> String {
        match serde_json::to_string(self.0) {
            // Brackets would be taken for a list, which has no columns.
            Ok(json) if type_name::<T>().starts_with('(') => {
                format!("({})", &json[1..json.len() - 1])
            }
            Ok(json) => json,
            Err(error) => format!("cannot be shown without `Debug`: {error}"),
        }
    }
}

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be shown, because it is neither `Debug` nor `Serialize`",
    label = "this prints its elements",
    note = "derive `Debug` for it"
)]
pub trait Showable {}

/// It takes a reference, so lookup tries it last.
#[doc(hidden)]
pub trait NotShown<T> {
    fn __flume_shown(&self) -> String
    where
        T: Showable,
    {
        never()
    }
}

impl<T> NotShown<T> for Probe<&T> {}
