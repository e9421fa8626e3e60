//! Runners drive the same stage functions, here or on a cluster.

mod local;
mod one_thread;
mod schedule;
mod streamed_joins;

use std::cell::RefCell;

use crate::checkpoint::Checkpoints;
use crate::options::Options;
use crate::report::with_progress;
use flume_core::Result;
use flume_core::dataset::Dataset;
use flume_core::options::RunnerKind;
use flume_core::stage::{Context, Run, Runner, Stage};
use local::LocalRunner;

/// The runner that `options` ask for. `job` tells this job's checkpoints from the program's others.
pub(crate) fn start(options: &Options, context: &Context, job: &str) -> Result<Box<dyn Runner>> {
    register_stores();
    let runner: Box<dyn Runner> = match options.run.runner {
        RunnerKind::Local => Box::new(LocalRunner),
        #[cfg(feature = "spark")]
        RunnerKind::Spark => Box::new(flume_spark::SparkRunner::new(
            options.spark_master.as_deref(),
            &options.spark_args,
        )?),
        #[cfg(not(feature = "spark"))]
        RunnerKind::Spark => {
            let message = "FLUME_RUNNER=spark needs the `spark` feature of flume-runtime";
            return Err(flume_core::Error::new(flume_core::ErrorKind::Config, message));
        }
    };
    let checkpoints = Checkpoints::open(context, job)?.map(RefCell::new);
    Ok(Box::new(Supervised { runner, checkpoints }))
}

/// Both the driver and a worker process need these before they look at a path.
fn register_stores() {
    #[cfg(any(feature = "azure", feature = "gcs", feature = "http", feature = "s3"))]
    flume_io::store::location::register(flume_cloud::CONNECTORS);
}

/// Any runner, with progress bars, and without the stages that checkpoints make needless.
struct Supervised {
    runner: Box<dyn Runner>,
    checkpoints: Option<RefCell<Checkpoints>>,
}

impl Runner for Supervised {
    fn run(&self, run: &Run, mut stages: Vec<Stage<'_>>) -> Result<()> {
        if let Some(checkpoints) = &self.checkpoints {
            stages = checkpoints.borrow_mut().resume(&run.context, stages)?;
        }
        with_progress(&run.context.monitor, || self.runner.run(run, stages))
    }

    fn fetch(&self, context: &Context, dataset: &Dataset) -> Result<()> {
        self.runner.fetch(context, dataset)
    }

    fn succeeded(&self) {
        if let Some(checkpoints) = &self.checkpoints {
            checkpoints.borrow().sweep();
        }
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
    register_stores();
    #[cfg(feature = "spark")]
    flume_spark::init();
}
