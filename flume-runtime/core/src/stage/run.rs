//! One run of a job, as its generated driver code sees it.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Context, Failure, Stage};
use crate::Result;
use crate::dataset::Dataset;
use crate::options::RunOptions;
use crate::options::RunnerKind;
use crate::plan::Plan;
use crate::stage::Runner;
use flume_io::sink::Outputs;
use flume_runtime::checkpoint::Checkpoints;
use flume_runtime::report::with_progress;
use flume_runtime::runner::LocalRunner;

/// One run of a job.
pub struct Run {
    pub context: Arc<Context>,
    pub outputs: Outputs,
    runner: Box<dyn Runner>,
    checkpoints: Option<RefCell<Checkpoints>>,
}

impl Run {
    pub fn start(plan: &'static str, options: &RunOptions) -> Result<Self> {
        options.check()?;
        let mut context = Context::new(options.clone())?;
        context.monitor.plan = Plan::parse(plan);
        let context = Arc::new(context);
        if let Some(handle) = &options.cancel {
            handle.watch(&context);
        }
        let runner: Box<dyn Runner> = match options.runner {
            RunnerKind::Local => Box::new(LocalRunner::new(options.threads)?),
            #[cfg(feature = "spark")]
            RunnerKind::Spark => Box::new(flume_spark::SparkRunner::new(options)?),
            #[cfg(not(feature = "spark"))]
            RunnerKind::Spark => {
                let message = "FLUME_RUNNER=spark needs the `spark` feature of flume-runtime";
                return Err(crate::Error::new(crate::ErrorKind::Config, message));
            }
        };
        Ok(Self { context, outputs: Outputs::default(), runner, checkpoints: None })
    }

    /// Keeps checkpoints, if the options ask for them. `job` tells this job from the program's others.
    pub fn with_checkpoints(mut self, job: &str) -> Result<Self> {
        self.checkpoints = Checkpoints::open(&self.context, job)?.map(RefCell::new);
        Ok(self)
    }

    /// Runs `stages`, each after those that write what it reads.
    pub fn stages(&self, mut stages: Vec<Stage<'_>>) -> Result<(), Failure> {
        let context = &self.context;
        if let Some(checkpoints) = &self.checkpoints {
            stages = checkpoints.borrow_mut().resume(context, stages).map_err(Failure::of)?;
        }
        with_progress(&context.monitor, || self.runner.run(self, stages)).map_err(Failure::of)
    }

    /// Makes `dataset` readable on the driver.
    pub fn fetch(&self, dataset: &Dataset) -> Result<(), Failure> {
        self.runner.fetch(&self.context, dataset).map_err(Failure::of)
    }

    /// Publishes the outputs.
    pub fn finish(self) -> Result<()> {
        self.context.conclude()?;
        self.outputs.commit()?;
        self.checkpoints.inspect(|checkpoints| checkpoints.borrow().sweep());
        Ok(())
    }
}
