//! Sources.

pub(crate) mod generated {}
