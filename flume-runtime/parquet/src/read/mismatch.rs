//! A row that does not fit the record's type.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::marker::PhantomData;

use serde::de;

/// Why a row does not fit the record's type. It stands for the latest such reason on its thread.
///
/// It has no size, because a `Result` lays its error over its value, and the compiler then moves
/// each field of a record in pieces that stall the processor.
#[derive(Debug)]
pub(super) struct Mismatch(PhantomData<*const ()>);

#[derive(Default)]
struct Details {
    reason: String,
    /// The columns that lead to the value, innermost first.
    path: Vec<String>,
    is_about_columns: bool,
}

thread_local! {
    static LATEST: RefCell<Details> = RefCell::default();
}

impl Mismatch {
    #[cold]
    fn new(reason: String, is_about_columns: bool) -> Self {
        LATEST.set(Details { reason, path: Vec::new(), is_about_columns });
        Self(PhantomData)
    }

    /// The fault is in which columns there are, and not in a value.
    pub(super) fn of_columns(reason: impl Display) -> Self {
        Self::new(reason.to_string(), true)
    }

    /// Whether no row of the file can fit.
    pub(super) fn is_for_every_row(&self) -> bool {
        LATEST.with_borrow(|latest| latest.is_about_columns && latest.path.is_empty())
    }

    #[cold]
    pub(super) fn within(self, column: &str) -> Self {
        LATEST.with_borrow_mut(|latest| latest.path.push(column.to_owned()));
        self
    }
}

impl Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        LATEST.with_borrow(|Details { reason, path, .. }| {
            if !path.is_empty() {
                let path: Vec<_> = path.iter().rev().map(String::as_str).collect();
                write!(f, "column `{}`: ", path.join("."))?;
            }
            f.write_str(reason)
        })
    }
}

impl std::error::Error for Mismatch {}

impl de::Error for Mismatch {
    #[cold]
    #[inline(never)]
    fn custom<T: Display>(reason: T) -> Self {
        Self::new(reason.to_string(), false)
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
