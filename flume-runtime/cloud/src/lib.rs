//! Object stores, through the `object_store` crate. Users depend on `flume-runtime`, whose `s3`
//! feature turns this crate on.
//!
//! Another service needs a row in [`SCHEMES`] and a function that makes its client.

#![deny(missing_docs)]

mod bucket;
mod input;
mod output;
mod retry;
mod s3;
mod service;

use flume_io::store::location::Scheme;

use crate::service::Service;

static S3: Service = Service::new(s3::connect);

/// The stores of this crate, for [`flume_io::store::location::register`].
pub static SCHEMES: &[Scheme] = &[Scheme {
    // Hadoop's `s3a` and `s3n` name the same objects.
    names: &["s3", "s3a", "s3n"],
    title: "S3",
    variables: &["AWS_", s3::INSTANCE_CREDENTIALS],
    store: &S3,
}];
