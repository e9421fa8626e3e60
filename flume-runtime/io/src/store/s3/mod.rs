//! Objects on S3.

#[cfg(feature = "s3")]
mod bucket;
#[cfg(feature = "s3")]
mod client;
#[cfg(feature = "s3")]
pub(crate) mod input;
#[cfg(feature = "s3")]
mod listing;
#[cfg(feature = "s3")]
mod markers;
mod settings;

#[cfg(feature = "s3")]
pub(crate) use bucket::{Bucket, Object, PART_SIZE, Upload};
#[cfg(feature = "s3")]
pub(crate) use markers::{ADDING, INCOMPLETE, REPLACING, committed, is_marker};
pub use settings::StoreSettings;
