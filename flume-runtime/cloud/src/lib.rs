//! Remote stores. Users depend on `flume-runtime`, whose features `s3`, `azure`, `gcs` and `http`
//! turn on those of this crate.
//!
//! Another service with buckets needs a row in [`CONNECTORS`] and a function that makes its client.

#![deny(missing_docs)]
#![cfg(any(feature = "buckets", feature = "http"))]

#[cfg(feature = "azure")]
mod azure;
#[cfg(feature = "buckets")]
mod buckets;
#[cfg(feature = "gcs")]
mod gcs;
mod input;
mod retry;
mod runtime;
#[cfg(feature = "s3")]
mod s3;
#[cfg(feature = "http")]
mod web;

use flume_io::store::location::{self, Connector};

/// The stores of this build, for [`location::register`].
pub static CONNECTORS: &[Connector] = &[
    #[cfg(feature = "s3")]
    Connector { scheme: &location::S3, variables: s3::VARIABLES, store: &s3::STORE },
    #[cfg(feature = "azure")]
    Connector { scheme: &location::AZURE, variables: azure::VARIABLES, store: &azure::STORE },
    #[cfg(feature = "gcs")]
    Connector { scheme: &location::GCS, variables: gcs::VARIABLES, store: &gcs::STORE },
    #[cfg(feature = "http")]
    Connector { scheme: &location::WEB, variables: &[], store: &web::Web },
];
