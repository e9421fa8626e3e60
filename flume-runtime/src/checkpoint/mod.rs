//! Keeps finished stages on disk, so that a rerun can skip them.

mod digest;

pub(crate) use digest::digest_of;
