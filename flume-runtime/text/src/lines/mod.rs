//! Lines of text.

mod grouping;
pub(crate) mod read;
pub(crate) mod write;

pub use read::{Lines, LinesReader, LinesSource};
pub use write::{LinesFile, LinesSink, LinesWriter};
