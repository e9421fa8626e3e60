//! Delta Lake tables, on the public contracts of core, io and the Parquet crate. Users depend on
//! `flume-runtime`, whose `delta` feature turns this crate on.
//!
//! | step | modules |
//! |---|---|
//! | the log's own terms | [`actions`], [`schema`], [`values`] |
//! | replay the log, and write checkpoints | [`kernel`], which alone knows `delta_kernel` |
//! | choose the files to read | [`source`], [`table`], [`skipping`], [`seen`] |
//! | write | [`mod@write`] |

#![allow(rustdoc::private_intra_doc_links)]

mod actions;
mod instant;
mod kernel;
mod schema;
mod seen;
mod skipping;
mod source;
mod table;
mod values;
mod write;

pub use source::{Delta, DeltaSource};
pub use write::DeltaSink;
