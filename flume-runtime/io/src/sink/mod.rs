//! Sinks, whatever their format.
//!
//! Workers format and compress records into *chunks* ([`batches`]), which are appended to hidden
//! files in the right order (`delivery`, `pieces`). Such a file is a *piece*. Once the whole job
//! has succeeded, the pieces become one file or the *parts* of a directory, and take the place of
//! what an earlier run wrote ([`crate::table`]). A format plugs in through [`format::FileFormat`].

pub mod batches;
pub mod columns;
pub(crate) mod custom;
mod delivery;
pub mod fault;
mod field_names;
pub mod format;
mod gather;
pub(crate) mod manifest;
pub mod named_partitions;
pub(crate) mod names;
mod own_bytes;
mod own_format;
pub(crate) mod partition;
pub mod pieces;
pub mod request;
pub mod scalar;
pub(crate) mod shards;
pub(crate) mod small_pieces;
pub mod staging;
pub mod target;
pub mod text;
pub mod upload;
pub mod window;

pub use custom::Sink;
pub use manifest::Written;
pub use own_format::Format;

pub(crate) mod generated {
    pub use super::custom::{CustomSink, CustomWriter, OpenSink, Sinks};
    pub use super::field_names::field_names;
    pub use super::own_bytes::{BytesFile, BytesSink, BytesWriter};
    pub use super::own_format::{FormatFile, FormatWriter};
}
