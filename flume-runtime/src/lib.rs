//! Batch pipelines of plain Rust closures, planned by the compiler and run on every core.

#![deny(missing_docs)]

pub mod agg;
mod cancel;
mod checkpoint;
mod error;
mod fused;
mod io;
mod job;
mod macros;
mod options;
mod plan;
mod report;
mod runner;
mod shuffle;
mod stage;
mod typing;

pub use cancel::CancelHandle;
pub use error::{BoxError, Error, ErrorKind, Result};
pub use io::read::{Reject, Source};
pub use io::write::{Compression, Sink};
pub use job::{Job, Outcome};
pub use options::{Options, Size};
pub use plan::Plan;
pub use report::{OperatorReport, Report, StageReport};
pub use runner::init;
pub use shuffle::Values;

/// What generated code calls. It is outside the compatibility promise.
#[doc(hidden)]
pub mod __private {
    // The user's crate may give these names other meanings.
    pub use std::cell::RefCell;
    pub use std::convert::Infallible;
    pub use std::prelude::v1::{Clone, Err, FnMut, None, Ok, Option, Result, Some, Sync};

    pub use flume_macros::plan;

    pub use crate::__flume_finish_walk as finish_walk;
    pub use crate::fused::*;
    pub use crate::job::JobBody;
    pub use crate::typing::*;
    pub use flume_core::agg::generated::*;
    pub use flume_core::agg::{Count, Fold, Sum};
    pub use flume_core::stage::*;
    pub use flume_io::generated::*;
    pub use flume_io::generated::*;
    pub use flume_shuffle::generated::*;
    #[cfg(feature = "spark")]
    pub use flume_spark::generated::*;
}
