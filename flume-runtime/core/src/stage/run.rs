//! One run of a job, as its generated driver code sees it.

use std::any::Any;
use std::sync::Arc;

use super::{Context, Failure, Stage};
use crate::attachments::Attachments;
use crate::dataset::Dataset;
use crate::monitor::Skipped;
use crate::options::{RunOptions, RunnerKind};
use crate::{Result, lock};

/// The stack of a thread that runs stages. Untouched stack costs nothing, so it is generous.
pub const STACK_SIZE: usize = 16 << 20;

/// Runs stages, on this machine or on a cluster.
pub trait Runner {
    /// Runs every stage after those that write its input, and drops each when it has finished,
    /// which frees the datasets that nothing else holds.
    fn run(&self, run: &Run, stages: Vec<Stage<'_>>) -> Result<()>;

    /// Brings a dataset that stages have written into this process.
    fn fetch(&self, _context: &Context, _dataset: &Dataset) -> Result<()> {
        Ok(())
    }

    /// Called once the job's outputs are in place.
    fn succeeded(&self) {}
}

/// One run of a job.
pub struct Run {
    pub context: Arc<Context>,
    attachments: Attachments<dyn Any>,
    pub runner: Box<dyn Runner>,
}

impl Run {
    #[must_use]
    pub fn new(context: Arc<Context>, runner: Box<dyn Runner>) -> Self {
        Self { context, attachments: Attachments::default(), runner }
    }

    /// A run whose stages the caller drives by hand, as a test of a reader or a sink does.
    pub fn without_runner(options: RunOptions) -> Result<Self> {
        struct NoRunner;
        impl Runner for NoRunner {
            fn run(&self, _: &Run, _: Vec<Stage<'_>>) -> Result<()> {
                unreachable!("this run has no runner")
            }
        }
        Ok(Self::new(Arc::new(Context::new(options)?), Box::new(NoRunner)))
    }

    /// Runs `stages`, each after those that write what it reads.
    pub fn stages(&self, stages: Vec<Stage<'_>>) -> Result<(), Failure> {
        self.runner.run(self, stages).map_err(Failure::of)
    }

    /// Makes `dataset` readable on the driver.
    pub fn fetch(&self, dataset: &Dataset) -> Result<(), Failure> {
        self.runner.fetch(&self.context, dataset).map_err(Failure::of)
    }

    /// Whether stages run in other processes, which must be sent their variables.
    #[must_use]
    pub fn ships(&self) -> bool {
        self.context.options.runner != RunnerKind::Local
    }

    /// Reports input that the source `operator` left out when it listed its files.
    pub fn count_skipped(&self, operator: u32, skipped: Skipped) {
        lock(&self.context.monitor.driver).count_skipped(operator, skipped);
    }

    /// What another crate keeps on the driver for this run, such as its staged outputs.
    pub fn attached<T: Any + Default>(&self) -> &T {
        self.attachments.get()
    }
}
