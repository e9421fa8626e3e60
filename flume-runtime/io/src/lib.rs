//! Sources, sinks and file formats. Users depend on `flume-runtime`, and only what that crate
//! re-exports is stable.

mod compression;
mod filter;
mod formats;
mod schema;
mod sink;
mod source;
mod store;

pub use compression::Compression;
pub use sink::{Outputs, Sink, Written};
pub use source::{ImportedItems, Reject, Source};

/// What generated code calls.
pub mod generated {
    pub use crate::filter::generated::*;
    pub use crate::formats::generated::*;
    pub use crate::sink::generated::*;
    pub use crate::source::generated::*;
}
