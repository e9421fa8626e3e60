//! Sinks, whatever their format.
//!
//! Workers format and compress records into *chunks* ([`batches`]), which are appended to hidden
//! files in the right order ([`delivery`], [`pieces`]). Such a file is a *piece*. Once the whole job
//! has succeeded, the pieces become one file or the *parts* of a directory, and take the place of
//! what an earlier run wrote ([`commit`]). A format plugs in through [`format::FileFormat`].

pub mod batches;
pub mod columns;
mod commit;
mod custom;
mod delivery;
mod disk;
mod extent;
pub mod fault;
mod field_names;
pub mod format;
mod gather;
mod manifest;
mod named_partitions;
mod names;
mod open;
mod parallel;
mod partition;
pub mod pieces;
mod replaceable;
pub mod request;
pub mod scalar;
mod shards;
mod staging;
mod table;
pub mod target;
pub mod text;
#[cfg(feature = "s3")]
mod upload;

pub use commit::Outputs;
pub(crate) use commit::{Input, list_between_commits};
pub use custom::Sink;
pub use manifest::Written;

pub(crate) mod generated {
    pub use super::commit::{RunSinks, with_sinks};
    pub use super::custom::{CustomSink, CustomWriter, OpenSink, Sinks};
    pub use super::field_names::field_names;
    pub use crate::store::s3::StoreSettings;
}
