//! `write_delta`. Workers write Parquet files as for a folder, and the driver commits them.
//!
//! | step | modules |
//! |---|---|
//! | check the options against the table | [`sink`], [`features`] |
//! | describe and check the new files | [`new_rows`], [`added`], [`constraints`] |
//! | for an upsert or a delete, find and rewrite the files that have its keys | [`merge`], [`keys`] |
//! | choose what goes, and commit | [`transaction`], [`commit`] |

mod added;
mod commit;
mod constraints;
mod features;
mod keys;
mod merge;
mod new_rows;
mod operation;
mod sink;
mod transaction;

pub use sink::DeltaSink;
