//! What a source may skip because a `filter` after it would drop it anyway.
//!
//! A [`Predicate`] speaks of a record's fields. A reader binds it to one file's columns, and asks
//! the resulting [`ColumnFilter`] about statistics and values. Every answer errs towards keeping a
//! row, since the user's closure still runs on all that is kept.

mod column;
mod partition;
mod predicate;
mod ranges;
mod stored;

pub(crate) use column::{Bounds, ColumnFilter, ColumnTest, Statistics};
pub(crate) use partition::PartitionValue;
pub use predicate::Predicate;
pub(crate) use predicate::Tree;
pub(crate) use stored::{ColumnType, Stored};

pub(crate) mod generated {
    pub use super::Predicate;
}
