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
#[cfg(feature = "s3")]
mod multipart;
#[cfg(feature = "s3")]
mod retry;
mod settings;

#[cfg(feature = "s3")]
pub(crate) use bucket::{Bucket, Object};
#[cfg(feature = "s3")]
pub(crate) use markers::{ADDING, INCOMPLETE, REPLACING, committed, is_marker};
#[cfg(feature = "s3")]
pub(crate) use multipart::{PART_SIZE, Upload};
pub use settings::StoreSettings;
