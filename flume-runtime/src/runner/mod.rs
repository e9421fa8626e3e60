//! Runners drive the same stage functions, here or on a cluster.

mod local;
mod schedule;

use std::sync::Arc;

pub(crate) use local::LocalRunner;

use crate::Result;
use crate::stage::{Context, Stage};

pub(crate) trait Runner {
    /// Runs every stage after those that write its input, and drops each when it has finished,
    /// which frees the datasets that nothing else holds.
    fn run(&self, context: &Arc<Context>, stages: Vec<Stage<'_>>) -> Result<()>;
}
