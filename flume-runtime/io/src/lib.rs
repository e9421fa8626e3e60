//! Sources, sinks, stores and tables: what every file format stands on. Users depend on `flume-runtime`, and only what that crate
//! re-exports is stable.

pub mod checkpoint;
mod commit;
mod compression;
pub mod fields;
pub mod filter;
pub mod json_text;
pub mod schema;
pub mod sink;
pub mod source;
pub mod store;
pub mod table;

pub use commit::{OutputReport, Outputs};
pub use compression::Compression;
pub use sink::{Format, Sink, Written};
pub use source::{ImportedItems, Reject, Source};

/// What generated code calls.
pub mod generated {
    pub use crate::commit::{RunSinks, with_sinks};
    pub use crate::fields::generated::*;
    pub use crate::filter::generated::*;
    pub use crate::sink::generated::*;
    pub use crate::source::generated::*;
    pub use crate::store::StoreSettings;
}

/// Attached to a worker whose tasks may be of any length, so that a sink does not have it wait for
/// the end of an earlier one.
#[derive(Default)]
struct LongTasks(std::cell::Cell<bool>);
