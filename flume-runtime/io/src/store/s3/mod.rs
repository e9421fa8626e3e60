//! `s3://` paths.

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

use std::path::Path;

#[cfg(feature = "s3")]
pub(crate) use bucket::{Bucket, Object, PART_SIZE, Upload};
#[cfg(feature = "s3")]
pub(crate) use markers::{ADDING, INCOMPLETE, REPLACING, committed, is_marker};
pub use settings::StoreSettings;

#[cfg(not(feature = "s3"))]
pub(crate) const NEEDS_FEATURE: &str = "`s3://` paths need the `s3` feature of flume-runtime";

/// The bucket and the key, if `path` is on S3.
pub(crate) fn split(path: &Path) -> Option<(&str, &str)> {
    let rest = path.to_str()?.strip_prefix("s3://")?;
    Some(rest.split_once('/').unwrap_or((rest, "")))
}
