//! Sinks.
//!
//! Workers format and compress records into chunks ([`batches`]), which reach hidden files in
//! the right order ([`delivery`], [`pieces`]). Once the whole job has succeeded, the pieces are
//! put together and swapped for what an earlier run wrote ([`commit`]).

pub(crate) mod batches;
pub(crate) mod commit;
mod custom;
pub(crate) mod delivery;
pub(crate) mod fault;
pub(crate) mod field_names;
pub(crate) mod finite;
pub(crate) mod folder_name;
pub(crate) mod manifest;
pub(crate) mod pieces;
pub(crate) mod target;
#[cfg(test)]
mod tests;
pub(crate) mod text;

pub use commit::Outputs;
pub use custom::Sink;
pub use manifest::Written;

pub(crate) mod generated {
    pub use super::custom::{CustomSink, CustomWriter, OpenSink, RunSinks, Sinks, with_sinks};
    pub use super::field_names::field_names;
}
