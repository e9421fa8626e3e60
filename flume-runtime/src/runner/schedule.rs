//! Which stage a free thread should join.

use std::sync::Arc;

use flume_core::dataset::Dataset;
use flume_core::monitor::{Meter, Monitor};
use flume_core::stage::{Context, Input, Product, Stage, TaskQueue, Worker};
use flume_io::checkpoint::{WindowRunner, Windows};

use super::one_thread;
use super::streamed_joins::StreamedJoins;
use crate::checkpoint::Draft;

pub(super) struct Schedule<'a> {
    context: &'a Arc<Context>,
    stages: Vec<StageProgress<'a>>,
    /// One for each dataset that these stages write.
    products: Vec<ProductProgress>,
    /// Stages whose inputs are whole, and that no thread has looked at.
    ready: Vec<usize>,
    /// Stages that can use another thread.
    open: Vec<usize>,
    unfinished: usize,
}

struct ProductProgress {
    writers_left: usize,
    readers: Vec<usize>,
    delivery: Option<Delivery>,
}

/// What is left to do for a dataset once this batch's last writer of it has finished.
pub(super) struct Delivery {
    dataset: Dataset,
    /// Takes the writers' records in its place, if they are to be saved.
    draft: Option<Draft>,
    /// Only a reader in this batch proves that no later batch has a writer.
    has_reader: bool,
}

struct StageProgress<'a> {
    waiting: Option<SharedStage<'a>>,
    active: Option<Arc<Active<'a>>>,
    /// The places of its outputs among the products.
    outputs: Vec<usize>,
    inputs_to_come: usize,
    joined: u64,
    left: u64,
}

/// The part of a [`Stage`] that threads may share.
struct SharedStage<'a> {
    id: u32,
    input: Input<'a>,
    outputs: Vec<Dataset>,
    peers: Vec<Dataset>,
    body: &'a (dyn Fn(&Worker<'_>) + Sync),
    streamed_joins: StreamedJoins<'a>,
}

pub(super) struct Active<'a> {
    work: SharedStage<'a>,
    queue: TaskQueue,
    /// If its results are saved in parts, this has queues of its own.
    windows: Option<WindowRunner>,
    tasks: u64,
    bytes: Option<u64>,
    estimated_output: Option<u64>,
}

/// A stage that its last thread has left.
pub(super) struct Finished<'a> {
    pub(super) stage: Active<'a>,
    pub(super) completed: Completed,
}

/// The datasets that a stage was the last to write.
#[derive(Default)]
pub(super) struct Completed {
    pub(super) deliveries: Vec<Delivery>,
    pub(super) products: Vec<usize>,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(context: &'a Arc<Context>, stages: Vec<Stage<'a>>) -> Self {
        context.storage.expect_input(stages.iter().filter_map(|stage| match &stage.input {
            Input::Source(source) => Some(source.bytes()),
            Input::Datasets(_) => None,
        }));
        let streamed_joins = StreamedJoins::of_each(context, &stages);
        let products = Product::list(&stages);
        let find = |dataset: &Dataset| products.iter().position(|p| p.dataset.is(dataset));
        let drafts: Vec<_> = products.iter().map(|product| Draft::take(&product.dataset)).collect();
        let entries = stages.into_iter().zip(streamed_joins).enumerate().map(
            |(index, (stage, streamed_joins))| {
                let Stage { id, input, mut outputs, peers, body, .. } = stage;
                input
                    .datasets()
                    .iter()
                    .filter(|input| find(input).is_none())
                    .for_each(Dataset::seal);
                outputs.iter().for_each(Dataset::assert_writable);
                let places: Vec<_> = outputs.iter().filter_map(find).collect();
                for (output, &place) in outputs.iter_mut().zip(&places) {
                    if let Some(draft) = &drafts[place] {
                        output.clone_from(&draft.records);
                    }
                }
                let readers = products.iter().flat_map(|product| &product.readers);
                StageProgress {
                    outputs: places,
                    waiting: Some(SharedStage { id, input, outputs, peers, body, streamed_joins }),
                    active: None,
                    inputs_to_come: readers.filter(|&&reader| reader == index).count(),
                    joined: 0,
                    left: 0,
                }
            },
        );
        let stages: Vec<_> = entries.collect();
        let progress = |(Product { dataset, writers, readers }, draft)| {
            let delivery = Some(Delivery { dataset, draft, has_reader: !readers.is_empty() });
            ProductProgress { writers_left: writers.len(), readers, delivery }
        };
        Self {
            context,
            products: products.into_iter().zip(drafts).map(progress).collect(),
            ready: (0..stages.len()).filter(|&index| stages[index].inputs_to_come == 0).collect(),
            open: Vec::new(),
            unfinished: stages.len(),
            stages,
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.unfinished == 0
    }

    /// Whether [`Self::join`] would give one more thread something to do.
    pub(super) fn has_room(&self) -> bool {
        self.open.iter().any(|&index| self.stages[index].wants_a_thread())
    }

    /// The stage with the least estimated output goes first.
    pub(super) fn join(&mut self, monitor: &Monitor) -> Option<(usize, Arc<Active<'a>>)> {
        for index in self.ready.drain(..) {
            let entry = &mut self.stages[index];
            entry.active =
                entry.waiting.take().map(|work| Arc::new(Active::new(work, self.context)));
            self.open.push(index);
        }
        self.open.retain(|&index| self.stages[index].wants_a_thread());
        let size = |index: &&usize| {
            self.stages[**index].active.as_ref().map(|active| active.estimated_output)
        };
        let index = *self.open.iter().min_by_key(size)?;
        let entry = &mut self.stages[index];
        let active = entry.active.clone()?;
        if entry.joined == 0 {
            monitor.begin(active.work.id, active.bytes, active.meter());
        }
        entry.joined += 1;
        Some((index, active))
    }

    /// The caller must have dropped its share of the stage.
    pub(super) fn leave(&mut self, index: usize) -> Option<Finished<'a>> {
        let entry = &mut self.stages[index];
        entry.left += 1;
        let active = entry.active.take_if(|_| entry.left == entry.joined)?;
        let mut stage = Arc::into_inner(active).expect("every thread has left");
        let mut completed = Completed::default();
        // Dropped under the lock, so that their reader is sure to be the last holder.
        stage.work.outputs.clear();
        for &product in &entry.outputs {
            let progress = &mut self.products[product];
            progress.writers_left -= 1;
            if progress.writers_left == 0 {
                completed.deliveries.extend(progress.delivery.take());
                completed.products.push(product);
            }
        }
        Some(Finished { stage, completed })
    }

    /// Counts a stage as finished, and lets the readers of what it completed start.
    pub(super) fn release(&mut self, products: &[usize]) {
        self.unfinished -= 1;
        for &reader in products.iter().flat_map(|&product| &self.products[product].readers) {
            self.stages[reader].inputs_to_come -= 1;
            if self.stages[reader].inputs_to_come == 0 {
                self.ready.push(reader);
            }
        }
    }
}

impl Delivery {
    pub(super) fn make(self, context: &Context) {
        if let Some(draft) = self.draft {
            self.dataset.absorb(draft.save(context));
        }
        if self.has_reader {
            self.dataset.seal();
        }
    }
}

impl StageProgress<'_> {
    /// A stage with no tasks gets one thread too, whose leaving finishes it.
    fn wants_a_thread(&self) -> bool {
        self.active.as_ref().is_some_and(|active| {
            let has_room = self.left == 0 && self.joined < active.tasks;
            self.joined == 0 || (has_room && active.queue.has_tasks())
        })
    }
}

impl<'a> Active<'a> {
    fn new(work: SharedStage<'a>, context: &Arc<Context>) -> Self {
        let (tasks, bytes) = match &work.input {
            Input::Source(source) => (source.task_count().unwrap_or(u64::MAX), source.bytes()),
            Input::Datasets(datasets) => {
                (Dataset::task_count(datasets), Some(datasets.iter().map(Dataset::bytes).sum()))
            }
        };
        let input_bytes = match &work.input {
            Input::Source(source) => source.size_hint(),
            Input::Datasets(_) => bytes,
        };
        let estimated_output =
            input_bytes.map(|it| context.monitor.plan.estimated_output(work.id, it));
        let windows = Windows::of_stage(context, work.id);
        let count = windows.as_ref().map_or(0, |windows| windows.all.len());
        let (tasks, bytes) =
            (tasks.max(count as u64), windows.as_ref().map(|it| it.bytes_to_read()).or(bytes));
        let queue = TaskQueue::new(0..tasks);
        let windows = windows.map(|windows| WindowRunner::new(context, &queue, windows, 0..count));
        work.streamed_joins.add_metrics_to(&queue.meter);
        Self { work, queue, windows, tasks, bytes, estimated_output }
    }

    /// Hands in its figures, once every thread has left it.
    pub(super) fn end(&self, context: &Context) {
        let SharedStage { id, input, streamed_joins, .. } = &self.work;
        context.monitor.end(self.meter());
        if !streamed_joins.has_received() {
            let notes = one_thread::notes(input, &self.meter().metrics(), context.options.threads);
            notes.iter().for_each(|note| context.monitor.note(*id, note));
        }
    }

    fn meter(&self) -> &Arc<Meter> {
        &self.queue.meter
    }

    pub(super) fn work(&self, context: &Arc<Context>) {
        let SharedStage { input, outputs, peers, body, streamed_joins, .. } = &self.work;
        let tasks = Some(self.tasks).filter(|tasks| *tasks < u64::MAX);
        let run = |queue: &TaskQueue, outputs: &[Dataset]| {
            let start = || Worker::new(context, queue, input.datasets(), outputs).with_peers(peers);
            streamed_joins.run(context, &start, (tasks, None), *body);
        };
        match &self.windows {
            Some(windows) => windows.work(&self.queue, outputs, &run),
            None => run(&self.queue, outputs),
        }
    }
}
