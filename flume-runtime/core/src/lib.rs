//! What every other crate of Flume's runtime builds on. Users depend on `flume-runtime`, and only
//! what that crate re-exports is stable.
//!
//! [`stage`] holds the contracts between generated code, readers, collectors and runners. Stages
//! hand records to each other in a [`dataset`], encoded by the [`codec`] and kept in [`storage`].

#[deny(missing_docs)]
pub mod agg;
pub mod attachments;
pub mod choices;
pub mod codec;
#[deny(missing_docs)]
pub mod counter;
pub mod dataset;
pub mod digest;
#[deny(missing_docs)]
mod error;
pub mod hints;
pub mod monitor;
pub mod options;
pub mod out;
pub mod parallel;
pub mod record;
pub mod stage;
pub mod storage;
mod sync;
pub mod transform;
pub mod types;

pub use error::{BoxError, Error, ErrorKind, Result};
pub use options::Size;
pub use sync::lock;
