//! Batch pipelines of plain Rust closures, planned by the compiler and run on every core.

#![deny(missing_docs)]

mod cancel;
mod checkpoint;
mod fused;
mod job;
mod macros;
mod options;
mod plan;
mod report;
mod runner;
mod typing;

pub use cancel::CancelHandle;
#[doc(inline)]
pub use flume_core::record::Row;
pub use flume_core::{BoxError, Error, ErrorKind, Result, Size, agg, monitor::Skipped};
#[doc(inline)]
pub use flume_io::{Compression, Reject, Sink, Source};
#[doc(inline)]
pub use flume_shuffle::Values;
pub use job::{Job, JobBody, Outcome};
pub use options::Options;
pub use plan::Plan;
pub use report::{OperatorReport, Report, StageReport};
pub use runner::init;

/// What generated code calls. It is outside the compatibility promise.
#[doc(hidden)]
pub mod __private {
    // The user's crate may give these names other meanings.
    pub use std::cell::RefCell;
    pub use std::convert::Infallible;
    pub use std::prelude::v1::{Clone, Err, FnMut, None, Ok, Option, Result, Some, Sync};

    pub use flume_core::agg::generated::*;
    pub use flume_core::agg::{Count, Fold, Sum};
    pub use flume_core::choices::Choice;
    pub use flume_core::codec::wire::{Decode, Encode, GroupKey, Wire};
    pub use flume_core::codec::{Codec, Portable};
    pub use flume_core::dataset::Dataset;
    pub use flume_core::stage::*;
    pub use flume_core::transform::*;
    pub use flume_core::types::*;
    pub use flume_io::generated::*;
    pub use flume_macros::plan;
    pub use flume_shuffle::generated::*;
    #[cfg(feature = "spark")]
    pub use flume_spark::generated::*;

    pub use crate::__flume_finish_walk as finish_walk;
    pub use crate::fused::*;
    pub use crate::job::JobBody;
    pub use crate::typing::*;
}
