//! Runs a join beside the stage that writes its large side, so that the side can be streamed.
//!
//! The runner only makes this possible, for every stage with two inputs. The writer decides whether
//! it pays, and a reader that is no join declines.

use std::sync::Arc;
use std::thread;

use flume_core::choices::Choice;
use flume_core::dataset::Dataset;
use flume_core::monitor::Meter;
use flume_core::stage::{Blame, Context, STACK_SIZE, Stage, TaskQueue, Worker, only_reader};
use flume_core::{Error, Result};
use flume_shuffle::StreamReceiver;

type Body<'a> = &'a (dyn Fn(&Worker<'_>) + Sync);

/// A stage with two inputs, as it runs beside their writers.
struct StreamedJoin<'a> {
    inputs: Vec<Dataset>,
    outputs: Vec<Dataset>,
    peers: Vec<Dataset>,
    body: Body<'a>,
    queue: TaskQueue,
    joins: StreamedJoins<'a>,
}

#[derive(Clone)]
struct Link<'a> {
    /// The dataset's number among the writer's outputs, and among the join's inputs.
    output: usize,
    side: usize,
    join: Arc<StreamedJoin<'a>>,
}

/// The joins that one stage may stream to.
#[derive(Clone, Default)]
pub(super) struct StreamedJoins<'a> {
    links: Vec<Link<'a>>,
    /// What the stage has done while records were streamed to it.
    own_meter: Option<Arc<Meter>>,
}

impl<'a> StreamedJoins<'a> {
    /// Those of each stage. Nothing but `stages` may have taken a handle on their datasets yet.
    pub(super) fn of_each(context: &Context, stages: &[Stage<'a>]) -> Vec<Self> {
        // A checkpoint must hold every record of its dataset.
        let may_stream =
            context.options.chooses(Choice::BroadcastJoin, true) && !context.storage.needs_bytes();
        let readers = |stage: &Stage<'_>| -> Vec<_> {
            let outputs = stage.outputs.iter().filter(|_| may_stream);
            outputs.map(|output| only_reader(stages, output, 0)).collect()
        };
        let readers: Vec<_> = stages.iter().map(readers).collect();

        // Writers come before their readers, so each join is made before a link to it.
        let mut all = vec![Self::default(); stages.len()];
        let mut joins: Vec<Option<Arc<StreamedJoin<'a>>>> = vec![None; stages.len()];
        for (index, stage) in stages.iter().enumerate().rev() {
            let links = readers[index].iter().enumerate().filter_map(|(output, reader)| {
                let (reader, side) = (*reader)?;
                Some(Link { output, side, join: joins[reader].clone()? })
            });
            all[index].links = links.collect();
            if stage.input.datasets().len() == 2 {
                let join = StreamedJoin::new(stage, all[index].clone());
                all[index].own_meter = Some(Arc::clone(&join.queue.meter));
                joins[index] = Some(Arc::new(join));
            }
        }
        all
    }

    /// Adds to `meter` what the stage did with streamed records. Its time counts as its writer's.
    pub(super) fn add_metrics_to(&self, meter: &Meter) {
        if let Some(own) = &self.own_meter {
            meter.add(&own.metrics().without_tasks());
        }
    }

    /// Whether records were streamed to the stage, on the threads of their writer.
    pub(super) fn has_received(&self) -> bool {
        self.own_meter.as_ref().is_some_and(|own| own.metrics().tasks > 0)
    }

    /// Runs `body` on `worker`, whose stage has `tasks` tasks if that is known.
    pub(super) fn run(&self, worker: Worker<'_>, tasks: Option<u64>, body: Body<'_>) {
        thread::scope(|scope| {
            // Dropping the worker ends its joins' input, so that must come before the scope ends.
            let worker = worker;
            let start = |Link { output, side, join }: &Link<'a>| -> Result<()> {
                let other_side = join.inputs[1 - side].clone();
                let receiver =
                    StreamReceiver::from_writer(&worker, tasks, *output, *side, other_side);
                let (join, context) = (Arc::clone(join), Arc::clone(worker.context()));
                let builder =
                    thread::Builder::new().name("flume-join".into()).stack_size(STACK_SIZE);
                let started = builder.spawn_scoped(scope, move || join.run(&context, receiver));
                started.map(drop).map_err(|cause| Error::io("start a worker thread", cause))
            };
            let outcome = self.links.iter().try_for_each(start);
            // The run stops before the worker gives up its task, so no later task takes its turn.
            if let Err(error) = outcome.and_then(|()| Blame::catch(|| body(&worker))) {
                worker.fail(error);
            }
        });
    }
}

impl<'a> StreamedJoin<'a> {
    fn new(stage: &Stage<'a>, joins: StreamedJoins<'a>) -> Self {
        Self {
            inputs: stage.input.datasets().to_vec(),
            outputs: stage.outputs.clone(),
            peers: stage.peers.clone(),
            body: stage.body,
            queue: TaskQueue::new(0..u64::MAX),
            joins,
        }
    }

    fn run(&self, context: &Arc<Context>, receiver: StreamReceiver) {
        if receiver.is_offered() {
            let worker = Worker::new(context, &self.queue, &self.inputs, &self.outputs);
            receiver.attach_to(&worker);
            self.joins.run(worker.with_peers(&self.peers), None, self.body);
        }
    }
}
