//! One run of a job, as its generated driver code sees it.

use std::sync::Arc;

use super::{Context, Failure, Stage};
use crate::io::write::Outputs;
use crate::runner::{LocalRunner, Runner};
use crate::{Options, Result};

/// One run of a job.
pub struct Run {
    pub(crate) context: Arc<Context>,
    pub(crate) outputs: Outputs,
    runner: Box<dyn Runner>,
}

impl Run {
    pub(crate) fn start(_plan: &'static str, options: &Options) -> Result<Self> {
        options.check()?;
        let context = Arc::new(Context::new(options.clone())?);
        if let Some(handle) = &options.cancel {
            handle.watch(&context);
        }
        let runner = Box::new(LocalRunner::new(options.threads)?);
        Ok(Self { context, outputs: Outputs::default(), runner })
    }

    /// Runs `stages`, each after those that write what it reads.
    pub fn stages(&self, stages: Vec<Stage<'_>>) -> Result<(), Failure> {
        self.runner.run(&self.context, stages).map_err(Failure::of)
    }

    /// Publishes the outputs.
    pub(crate) fn finish(self) -> Result<()> {
        self.outputs.commit()
    }
}
