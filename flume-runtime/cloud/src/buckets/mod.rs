//! What S3, Azure and GCS share: objects in buckets, through the `object_store` crate.

pub(crate) mod bucket;
pub(crate) mod client;
pub(crate) mod output;
mod responses;
pub(crate) mod service;
