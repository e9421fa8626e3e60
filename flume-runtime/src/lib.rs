//! Batch pipelines of plain Rust closures, planned by the compiler and run on every core.
//!
//! You write a job inside [`pipeline!`]. While your crate compiles, the macro builds the job's graph,
//! optimizes it as Google's FlumeJava does, and emits one function for each fused stage. When it runs,
//! the job uses every core, spills to disk past its memory budget, and never leaves a partial output.
//! The same binary runs on Apache Spark.
//!
//! ```
//! use flume_runtime::pipeline;
//!
//! #[derive(serde::Deserialize)]
//! struct Sale<'a> {
//!     shop: &'a str,
//!     cents: u64,
//! }
//!
//! pipeline! {
//!     /// Writes each shop's total, and returns the best shop.
//!     fn totals(input: &std::path::Path, output: &std::path::Path) -> Vec<(String, u64)> {
//!         let totals = read_csv::<Sale>(input)
//!             .map(|sale| (sale.shop, sale.cents))
//!             .reduce_by_key(|a, b| a + b);
//!         totals.write_csv(output).header(["shop", "cents"]);
//!         totals.top_by_key(1, |(_, cents)| *cents)
//!     }
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let [input, output] = ["sales.csv", "totals.csv"].map(|name| folder.path().join(name));
//! std::fs::write(&input, "shop,cents\nOslo,250\nLima,90\nOslo,40\n")?;
//! assert_eq!(totals(&input, &output).run()?, [("Oslo".to_owned(), 290)]);
//! # Ok::<(), flume_runtime::BoxError>(())
//! ```
//!
//! # The ideas
//!
//! - A **collection**, such as `totals`, is a bag of elements that is never held as a whole. It exists
//!   only inside the macro, and is computed once however often you use it. A collection of pairs is a
//!   **table**, which can be grouped and joined by its first field.
//! - A **record** is any type that derives serde's traits, and it may borrow from the file. Where the
//!   columns are known only at run time, it is a [`Row`].
//! - Operators such as `len`, `sum` and `collect` give a **value**, which later statements, closures,
//!   loops and branches use like any variable. The [`agg`] module has more ways to summarize.
//! - Calling a job's function gives a [`Job`] and does no work. [`Job::run`] does, under [`Options`].
//!   A mistake in the plan is a compile error; a bad record, a missing file or a panic is an [`Error`].
//! - A function that takes or returns a `PCollection` is a **transform**, which fuses into its callers.
//!
//! # Where to read on
//!
//! | page | covers |
//! |---|---|
//! | [Guide](manual::guide) | from a first job to joins, loops and testing a transform |
//! | [Operators](manual::operators) | every source, operator, aggregator and plan error |
//! | [Recipes](manual::recipes) | clap, tokio, SQLite, batched calls, pivot and upsert |
//! | [Analytics](manual::analytics) | lag and lead, rollup, windows, as-of and range joins, and a quality gate |
//! | [Migrating](manual::migrating) | the names in Beam, Spark and `Iterator` beside ours |
//! | [Formats](manual::formats), [Parquet](manual::parquet), [Outputs](manual::outputs), [Tables](manual::tables), [Stores](manual::stores) | reading and writing files, here and in the cloud |
//! | [Your own formats](manual::own_formats) | `read_with` and `write_with`, with recipes for WARC, tar, TFRecord, XML, Avro and Arrow |
//! | [Failures and the commit](manual::commit) | errors, and what an output holds after a failure |
//! | [Running](manual::running), [Clusters](manual::clusters) | options, memory, resuming, and Spark |
//!
//! # Cargo features
//!
//! | feature | adds |
//! |---|---|
//! | `parquet` | `read_parquet` and `write_parquet` |
//! | `delta` | those, and `read_delta` and `write_delta` |
//! | `xz`, `bzip2` | those compressions |
//! | `s3`, `azure`, `gcs`, `http` | paths on [those stores](manual::stores) |
//! | `spark` | the Spark runner |

#![deny(missing_docs)]

mod bounds;
mod cancel;
mod checkpoint;
mod editor;
mod fused;
mod job;
mod macros;
// The workspace's root crate runs the manual's examples.
#[cfg(all(doc, not(doctest)))]
pub mod manual;
mod options;
mod plan;
mod report;
mod runner;
mod typing;

pub use bounds::{Key, Record};
pub use cancel::CancelHandle;
#[doc(inline)]
pub use flume_core::counter::Counter;
#[doc(inline)]
pub use flume_core::record::Row;
pub use flume_core::{BoxError, Error, ErrorKind, Result, Size, agg, monitor::Skipped};
#[doc(inline)]
pub use flume_io::{Compression, Format, OutputReport, Reject, Sink, Source};
#[doc(inline)]
pub use flume_shuffle::{BorrowedValues, Values};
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
    pub use flume_core::record::field_of;
    pub use flume_core::stage::*;
    pub use flume_core::transform::*;
    pub use flume_core::types::*;
    #[cfg(feature = "delta")]
    pub use flume_delta::*;
    pub use flume_io::generated::*;
    pub use flume_macros::plan;
    #[cfg(feature = "parquet")]
    pub use flume_parquet::{
        Parquet, ParquetFile, ParquetReader, ParquetSink, ParquetSource, ParquetWriter,
    };
    pub use flume_shuffle::generated::*;
    #[cfg(feature = "spark")]
    pub use flume_spark::generated::*;
    pub use flume_text::*;

    pub use crate::__flume_finish_walk as finish_walk;
    pub use crate::fused::*;
    pub mod editor {
        pub use crate::editor::*;
    }

    pub use crate::job::JobBody;
    pub use crate::typing::*;
}
