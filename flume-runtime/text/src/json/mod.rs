//! JSON Lines.

pub(crate) mod read;
mod write;

pub use read::{Jsonl, JsonlReader, JsonlSource};
pub use write::{JsonlFile, JsonlSink, JsonlWriter};
