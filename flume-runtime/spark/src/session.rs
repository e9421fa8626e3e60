//! A Spark application, and what the driver knows of the data that it holds.

use super::application::{Application, Reply};
use super::catalog::Catalog;
use super::inbox::Inbox;
use super::slots::Id;
use super::submit::Submission;
use super::{messages, tasks};
use flume_core::dataset::Dataset;
use flume_core::stage::Context;
use flume_core::{Error, Result};

/// The default budget is a share of the driver's machine, which says nothing of a worker's.
const DEFAULT_WORKER_MEMORY: u64 = 512 << 20;

pub(crate) struct Session {
    pub(crate) application: Application,
    pub(crate) catalog: Catalog,
    pub(crate) cores: u32,
    pub(crate) worker_memory: u64,
    last_id: Id,
}

impl Session {
    pub(crate) fn start(submission: &Submission, context: &Context) -> Result<Self> {
        let options = &context.options;
        let worker_memory =
            if options.is_memory_set { options.memory } else { DEFAULT_WORKER_MEMORY };
        let name = format!("flume {}", context.monitor.plan.job_name());
        let application = Application::launch(submission, &name, worker_memory, context)
            .map_err(|cause| Error::io("start spark-submit", cause))?;
        let catalog = Catalog::default();
        let mut session = Self { application, catalog, cores: 1, worker_memory, last_id: 0 };
        session
            .await_request(0, context, &mut |_| Ok(()))
            .map_err(|e| e.within("Spark did not start"))?;
        Ok(session)
    }

    pub(crate) fn next_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// Waits for the end of one request, and passes on the blocks that it is answered with.
    fn await_request(
        &mut self,
        id: Id,
        context: &Context,
        take: &mut dyn FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        loop {
            match self.application.receive(context, Some(id))?.1 {
                Reply::Progress { .. } => {}
                Reply::Block(block) => take(block)?,
                Reply::Failed(exception) => return Err(messages::explain(&exception)),
                Reply::Done { cores } => {
                    self.cores = self.cores.max(cores);
                    return Ok(());
                }
            }
        }
    }

    /// Brings the blocks of the dataset with this number to the driver, as workers sent them.
    pub(crate) fn download(
        &mut self,
        context: &Context,
        number: u32,
        take: &mut dyn FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let tasks = tasks::of_datasets(&[self.catalog.extents(number)], &[], 1).selections;
        if tasks.is_empty() {
            return Ok(());
        }
        let id = self.next_id();
        self.application.fetch(id, &tasks)?;
        self.await_request(id, context, take)
    }

    pub(crate) fn fetch(&mut self, context: &Context, dataset: &Dataset) -> Result<()> {
        if dataset.bytes() > 0 {
            return Ok(());
        }
        let (number, mut inbox) = (self.catalog.number(dataset), Inbox::new(&context.storage));
        self.download(context, number, &mut |block| inbox.add(&block))?;
        inbox.deliver(&[(number, dataset)]);
        Ok(())
    }
}
