//! `s3://` paths.

#[cfg(feature = "s3")]
mod bucket;
#[cfg(feature = "s3")]
pub(crate) mod input;
#[cfg(feature = "s3")]
mod settings;

use std::path::Path;

#[cfg(feature = "s3")]
pub(crate) use bucket::{Bucket, Object, Upload};

/// Marks a directory output whose objects are being replaced, and so may be of two runs.
#[cfg(feature = "s3")]
pub(crate) const INCOMPLETE: &str = "_INCOMPLETE";

#[cfg(not(feature = "s3"))]
pub(crate) const NEEDS_FEATURE: &str = "`s3://` paths need the `s3` feature of flume-runtime";

/// The bucket and the key, if `path` is on S3.
pub(crate) fn split(path: &Path) -> Option<(&str, &str)> {
    let rest = path.to_str()?.strip_prefix("s3://")?;
    Some(rest.split_once('/').unwrap_or((rest, "")))
}
