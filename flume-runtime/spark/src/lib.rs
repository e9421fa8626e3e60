//! Runs stages on Apache Spark, which schedules, shuffles and retries.
//!
//! This process runs the job's driver code and steers a small Java driver. Each task starts this
//! same binary as a worker, and exchanges blocks with it that the JVM never decodes.

mod application;
mod batch;
mod catalog;
mod erasure;
mod function_offset;
mod inbox;
mod kept_variables;
mod messages;
mod packed_stage;
mod packed_variable;
mod packing;
mod pipe;
mod remote;
mod same_build;
mod session;
mod slots;
mod submit;
mod tasks;
mod worker;

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};

use self::batch::Batch;
use self::packed_stage::PackedStage;
use self::session::Session;
use self::submit::Submission;
use flume_core::dataset::Dataset;
use flume_core::stage::{Context, Run, Runner, Stage};
use flume_core::{Error, ErrorKind, Result};

/// The traits whose methods generated code calls.
pub mod traits {
    pub use super::kept_variables::FrameVariables as _;
    pub use super::packed_stage::Ship as _;
    pub use super::packing::{
        PackBorrowedItems as _, PackItems as _, PackNothing as _, PackReference as _,
        PackValue as _,
    };
}

/// What generated code calls.
pub mod generated {
    pub use super::erasure::{keep_closure, unpack_closure};
    pub use super::kept_variables::KeptVariables;
    pub use super::packed_variable::PackedVariable;
    pub use super::packing::PackingProbe;
    pub use super::remote::Remote;
}

static IS_INITIALIZED: AtomicBool = AtomicBool::new(false);

/// Never returns in a process that an executor started.
pub fn init() {
    IS_INITIALIZED.store(true, Ordering::Relaxed);
    if let [_, flag, task] = &std::env::args_os().collect::<Vec<_>>()[..]
        && flag == "--flume-spark-task"
        && let Some(task) = task.to_str().and_then(|task| task.parse().ok())
    {
        worker::serve(task)
    }
}

/// Runs stages on Spark.
pub struct SparkRunner {
    submission: Submission,
    /// Started by the first stage that can be shipped, so that a refusal needs no JVM.
    session: RefCell<Option<Session>>,
}

impl SparkRunner {
    pub fn new(master: Option<&str>, arguments: &[String]) -> Result<Self> {
        if !IS_INITIALIZED.load(Ordering::Relaxed) {
            let message =
                "the Spark runner needs `flume_runtime::init();` as the first line of `main`";
            return Err(Error::new(ErrorKind::Config, message));
        }
        Ok(Self { submission: Submission::new(master, arguments)?, session: RefCell::default() })
    }
}

impl Runner for SparkRunner {
    fn run(&self, run: &Run, stages: Vec<Stage<'_>>) -> Result<()> {
        let context = &run.context;
        let packed_stages = stages.iter().map(|stage| PackedStage::of(stage, context));
        let packed_stages = packed_stages.collect::<Result<_>>()?;
        let mut session = match self.session.take() {
            Some(session) => session,
            None => Session::start(&self.submission, context)?,
        };
        // A failure drops the session here, which ends the workers before their files are removed.
        let outcome = Batch::new(&mut session, run, stages, packed_stages).run();
        outcome.inspect_err(|error| context.fail(error.duplicate()))?;
        self.session.replace(Some(session));
        Ok(())
    }

    fn fetch(&self, context: &Context, dataset: &Dataset) -> Result<()> {
        self.session.borrow_mut().as_mut().map_or(Ok(()), |session| session.fetch(context, dataset))
    }
}
