//! JSON Lines.

pub(crate) mod read;

pub use read::{Jsonl, JsonlReader, JsonlSource};
