//! Sorting. A whole collection takes three stages: the first stashes the rows and samples them,
//! the second divides them into the ranges that the sample suggests, and the third sorts each range.
//!
//! Each row travels as a keyed record whose key is a [`SortKey`]: bytes that order as the row does.
//! So the last two stages work on bytes, and decode only the rows that their keys leave tied.

mod in_memory;
mod key;
mod merge;
mod order;
mod range_partitioner;
mod ranges;
mod sample;
mod stash;
mod values;

pub use key::{SortKey, put_sort_key};
pub use order::row_order;
pub use ranges::{Ranges, Sorted};
pub use sample::{Splitters, splitters};
pub use stash::{Stash, Stashed};
pub use values::SortValues;
