//! Runners drive the same stage functions, here or on a cluster.

mod local;
mod schedule;
#[cfg(feature = "spark")]
pub(crate) mod spark;

pub(crate) use local::LocalRunner;

use crate::Result;
use flume_core::dataset::Dataset;
use flume_core::stage::{Context, Run, Stage};

pub(crate) trait Runner {
    /// Runs every stage after those that write its input, and drops each when it has finished,
    /// which frees the datasets that nothing else holds.
    fn run(&self, run: &Run, stages: Vec<Stage<'_>>) -> Result<()>;

    /// Brings a dataset that stages have written into this process.
    fn fetch(&self, _context: &Context, _dataset: &Dataset) -> Result<()> {
        Ok(())
    }
}

/// Lets this program run its jobs on Spark. Make it the first line of `main`.
///
/// Spark's executors start the same binary for each task, and there this call runs the task and
/// exits. Anywhere else, and without the `spark` feature, it returns at once.
///
/// ```
/// flume_runtime::init();
/// ```
pub fn init() {
    #[cfg(feature = "spark")]
    spark::init();
}
