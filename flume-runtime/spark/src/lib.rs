//! Runs stages on Apache Spark, which schedules, shuffles and retries.
//!
//! This process runs the job's driver code and steers a small Java driver. Each task starts this
//! same binary as a worker, and exchanges blocks with it that the JVM never decodes.

mod application;
mod batch;
mod carrier;
mod catalog;
mod entry;
mod erasure;
mod frames;
mod inbox;
mod layout;
mod messages;
mod parcel;
mod submit;
mod worker;

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};

use self::application::{Application, Id, Reply};
use self::batch::Batch;
use self::catalog::Catalog;
use self::entry::Entry;
use self::inbox::Inbox;
use self::parcel::Parcel;
use self::submit::Submission;
use self::worker::Remote;
use flume_core::dataset::Dataset;
use flume_core::stage::Runner;
use flume_core::stage::{Captures, Context, Failure, Run, Stage};
use flume_core::{Error, ErrorKind, Result};

/// The traits whose methods generated code calls.
pub mod traits {
    pub use super::Ship as _;
    pub use super::carrier::{
        CarryBorrowedItems as _, CarryItems as _, CarryNothing as _, CarryReference as _,
        CarryValue as _,
    };
    pub use super::parcel::FrameShipping as _;
}

/// What generated code calls.
pub mod generated {
    pub use super::carrier::Cargo;
    pub use super::erasure::{keep_closure, unpack_closure};
    pub use super::parcel::{Parcel, Shipping};
    pub use super::worker::Remote;
}

/// The default budget is a share of the driver's machine, which says nothing of a worker's.
const DEFAULT_WORKER_MEMORY: u64 = 512 << 20;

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

/// A stage's code and variables, as a worker needs them.
pub(crate) struct Shipment {
    entry: Entry,
    parcels: Vec<Parcel>,
}

impl Shipment {
    fn of(stage: &Stage<'_>, context: &Context) -> Result<Self> {
        let mut captures = Captures { shipment: Some(Box::new(())), ..Captures::default() };
        (stage.captures)(&mut captures);
        let refuse = |reason: &str| {
            let stage = context.monitor.plan.stage_name(stage.id as usize);
            Error::new(ErrorKind::Config, format!("cannot ship {stage} to Spark: {reason}"))
        };
        let shipment =
            captures.shipment.and_then(|given| given.downcast::<Result<Self>>().ok()).ok_or_else(
                || refuse("a `pipeline!` expression runs only locally; write the job as a `fn`"),
            )?;
        let shipment = shipment.map_err(|cause| refuse(&cause.to_string()))?;
        match shipment.parcels.iter().find_map(Parcel::obstacle) {
            None => Ok(shipment),
            Some(obstacle) => Err(refuse(&format!(
                "{obstacle}. Derive `Serialize` and `Deserialize` for it, or make it in the job by \
                 an immutable `let` from variables that do, which each worker then runs"
            ))),
        }
    }
}

/// Lets generated code hand over a stage.
pub trait Ship {
    /// Gives the stage's variables, and its body as a closure that captures only types.
    fn ship<F>(&mut self, parcels: &[Parcel], body: F)
    where
        F: Fn(&mut Remote<'_>) -> Result<(), Failure> + Copy;
}

impl Ship for Captures {
    fn ship<F>(&mut self, parcels: &[Parcel], body: F)
    where
        F: Fn(&mut Remote<'_>) -> Result<(), Failure> + Copy,
    {
        let shipment = Entry::of(body).map(|entry| Shipment { entry, parcels: parcels.to_vec() });
        self.shipment = Some(Box::new(shipment));
    }
}

/// Runs stages on Spark.
pub struct SparkRunner {
    submission: Submission,
    /// Started by the first stage that can be shipped, so that a refusal needs no JVM.
    session: RefCell<Option<Session>>,
}

/// An application and what it holds.
struct Session {
    application: Application,
    catalog: Catalog,
    cores: u32,
    worker_memory: u64,
    last_id: Id,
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
        let ship = |stage| Ok((Shipment::of(&stage, context)?, stage));
        let stages = stages.into_iter().map(ship).collect::<Result<Vec<_>>>()?;
        let mut session = match self.session.take() {
            Some(session) => session,
            None => Session::start(&self.submission, context)?,
        };
        // A failure drops the session here, which ends the workers before their files are removed.
        let outcome = Batch::new(&mut session, run).run(stages);
        outcome.inspect_err(|error| context.fail(error.duplicate()))?;
        self.session.replace(Some(session));
        Ok(())
    }

    fn fetch(&self, context: &Context, dataset: &Dataset) -> Result<()> {
        self.session.borrow_mut().as_mut().map_or(Ok(()), |session| session.fetch(context, dataset))
    }
}

impl Session {
    fn start(submission: &Submission, context: &Context) -> Result<Self> {
        let options = &context.options;
        let worker_memory =
            if options.is_memory_set { options.memory } else { DEFAULT_WORKER_MEMORY };
        let name = format!("flume {}", context.monitor.plan.job_name());
        let application = Application::launch(submission, &name, worker_memory, context)
            .map_err(|cause| Error::io("start spark-submit", cause))?;
        let catalog = Catalog::default();
        let mut session = Self { application, catalog, cores: 1, worker_memory, last_id: 0 };
        session
            .await_request(context, &mut |_| Ok(()))
            .map_err(|e| e.within("Spark did not start"))?;
        Ok(session)
    }

    fn next_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// Waits for the end of the only open request.
    fn await_request(
        &mut self,
        context: &Context,
        take: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        loop {
            match self.application.receive(context)?.1 {
                Reply::Progress { .. } => {}
                Reply::Block(block) => take(&block)?,
                Reply::Failed(exception) => return Err(messages::explain(&exception)),
                Reply::Done { cores } => {
                    self.cores = self.cores.max(cores);
                    return Ok(());
                }
            }
        }
    }

    fn fetch(&mut self, context: &Context, dataset: &Dataset) -> Result<()> {
        let number = self.catalog.number(dataset);
        let tasks = layout::reading_tasks(&self.catalog.extents(&[number]), 1);
        if tasks.is_empty() || dataset.bytes() > 0 {
            return Ok(());
        }
        let (id, mut inbox) = (self.next_id(), Inbox::new(&context.storage));
        self.application.fetch(id, &tasks);
        self.await_request(context, &mut |block| inbox.add(block))?;
        inbox.deliver(&[(number, dataset)]);
        Ok(())
    }
}
