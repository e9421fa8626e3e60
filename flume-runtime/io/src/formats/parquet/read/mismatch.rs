//! A row that does not fit the record's type.

use std::fmt::{self, Display};

use serde::de;

/// Why a row does not fit the record's type.
#[derive(Debug)]
pub(super) struct Mismatch(Box<Details>);

#[derive(Debug)]
struct Details {
    reason: String,
    /// The columns that lead to the value, innermost first.
    path: Vec<String>,
    is_about_columns: bool,
}

impl Mismatch {
    /// The fault is in which columns there are, and not in a value.
    pub(super) fn of_columns(reason: impl Display) -> Self {
        let mut mismatch: Self = de::Error::custom(reason);
        mismatch.0.is_about_columns = true;
        mismatch
    }

    /// Whether no row of the file can fit.
    pub(super) fn is_for_every_row(&self) -> bool {
        self.0.is_about_columns && self.0.path.is_empty()
    }

    #[cold]
    pub(super) fn within(mut self, column: &str) -> Self {
        self.0.path.push(column.to_owned());
        self
    }
}

impl Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.path.is_empty() {
            let path: Vec<_> = self.0.path.iter().rev().map(String::as_str).collect();
            write!(f, "column `{}`: ", path.join("."))?;
        }
        f.write_str(&self.0.reason)
    }
}

impl std::error::Error for Mismatch {}

impl de::Error for Mismatch {
    #[cold]
    fn custom<T: Display>(reason: T) -> Self {
        Self(Box::new(Details {
            reason: reason.to_string(),
            path: vec![],
            is_about_columns: false,
        }))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::of_columns(format_args!("there is no column `{field}`"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::of_columns(format_args!("two columns could be `{field}`"))
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        match found {
            de::Unexpected::Unit => Self::custom(format_args!(
                "found null, expected {expected}; make the field an `Option`"
            )),
            _ => Self::custom(format_args!("found {found}, expected {expected}")),
        }
    }
}

pub(super) type Result<T> = std::result::Result<T, Mismatch>;
