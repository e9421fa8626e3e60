//! JSON Lines.

mod checked;
pub(crate) mod read;
mod write;

#[cfg(feature = "parquet")]
pub(crate) use checked::Checked;
pub(crate) use checked::to_json_text;
pub use read::{Jsonl, JsonlReader, JsonlSource};
pub use write::{JsonlFile, JsonlSink, JsonlWriter};
