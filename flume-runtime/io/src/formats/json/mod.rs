//! JSON Lines.

mod finite;
pub(crate) mod read;
mod write;

pub(crate) use finite::to_json_text;
pub use read::{Jsonl, JsonlReader, JsonlSource};
pub use write::{JsonlFile, JsonlSink, JsonlWriter};
