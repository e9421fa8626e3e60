//! Records between stages: encoded, partitioned, combined, sorted and spilled.

use std::sync::Arc;

use crate::{Options, Result};

pub(crate) mod generated {
    pub use super::Dataset;
}

/// The memory budget and the spill folder.
pub(crate) struct Storage;

impl Storage {
    pub(crate) fn new(_options: &Options) -> Result<Self> {
        Ok(Self)
    }
}

/// What stages leave for later stages or for the driver.
#[derive(Clone)]
pub struct Dataset(Arc<()>);

impl Dataset {
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Called when the last stage that writes it has finished.
    pub(crate) fn seal(&self) {}

    pub(crate) fn bytes(&self) -> u64 {
        0
    }

    /// How many tasks a stage that reads `inputs` has.
    pub(crate) fn task_count(_inputs: &[Self]) -> u64 {
        0
    }
}
