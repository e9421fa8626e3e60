//! Takes threads through a stage's windows: restores those that are saved, and runs and saves the rest.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use flume_core::dataset::{Dataset, Slot};
use flume_core::lock;
use flume_core::monitor::{Metrics, Reuse};
use flume_core::options::RunnerKind;
use flume_core::stage::{Context, TaskQueue};

use super::file::{Saved, Writer};
use super::folder::PARTS_SUFFIX;
use super::header::{DAMAGED, Header, NotReusable};
use super::parts::{self, OTHER_COLUMNS, Sinks};
use super::windows::{PlannedWindow, Windows};
use crate::sink::pieces::SinksOfWindow;
use crate::sink::window::{WindowOrder, WindowTurn};

/// Runs the stage's function with a new worker, which has these tasks and outputs.
type Body<'a> = &'a dyn Fn(&TaskQueue, &[Dataset]);

/// Each thread has a window to itself. When none is left to start, threads help with those that run.
pub struct WindowRunner {
    context: Arc<Context>,
    windows: Arc<Windows>,
    order: Arc<WindowOrder>,
    running: Mutex<Vec<Arc<Running>>>,
    sinks: OnceLock<Sinks>,
    /// Set once the folder has refused a checkpoint, so that the others cost nothing.
    refusal: OnceLock<String>,
}

struct Running {
    number: usize,
    queue: TaskQueue,
    outputs: Vec<Dataset>,
    draft: Arc<Draft>,
}

/// A checkpoint, which is begun when it is first written to.
type Draft = Mutex<io::Result<Option<Writer>>>;

enum Next<'a> {
    Restore(&'a PlannedWindow),
    Run(Arc<Running>),
}

impl WindowRunner {
    /// For the windows that have these `numbers`, of the stage that has this `queue`.
    pub fn new(
        context: &Arc<Context>,
        queue: &TaskQueue,
        windows: Arc<Windows>,
        numbers: Range<usize>,
    ) -> Self {
        let numbers = numbers.start as u64..numbers.end as u64;
        let order = queue.shared(|| WindowOrder(TaskQueue::new(numbers)));
        let (context, (running, sinks, refusal)) = (Arc::clone(context), Default::default());
        Self { context, windows, order, running, sinks, refusal }
    }

    /// Returns when there is nothing left for this thread to do.
    pub fn work(&self, stage: &TaskQueue, outputs: &[Dataset], body: Body<'_>) {
        while let Some(next) = self.next(stage, outputs) {
            let running = match next {
                Next::Run(running) => running,
                Next::Restore(planned) => match self.restore(planned, stage, outputs, body) {
                    Err(reason) if !self.context.stopped() => {
                        let computed = planned.for_each_file(&reason);
                        tell(stage, Reuse { computed, ..Reuse::default() });
                        self.start(planned, stage, outputs, &mut lock(&self.running))
                    }
                    _ => {
                        self.order.0.finish(planned.window.number as u64);
                        continue;
                    }
                },
            };
            body(&running.queue, &running.outputs);
            lock(&self.running).retain(|other| !Arc::ptr_eq(other, &running));
            let Some(ended) = Arc::into_inner(running) else { continue };
            let planned = &self.windows.all[ended.number];
            self.order.0.finish(ended.number as u64);
            if let Err(reason) = self.end(ended, outputs)
                && !self.context.stopped()
            {
                tell(stage, Reuse { unsaved: planned.for_each_file(&reason), ..Reuse::default() });
            }
        }
    }

    fn next(&self, stage: &TaskQueue, outputs: &[Dataset]) -> Option<Next<'_>> {
        let running = &mut *lock(&self.running);
        if self.context.stopped() {
            return None;
        }
        match self.order.0.start().map(|number| &self.windows.all[number as usize]) {
            Some(planned) if planned.is_saved => Some(Next::Restore(planned)),
            Some(planned) => Some(Next::Run(self.start(planned, stage, outputs, running))),
            None => {
                let open = running.iter().filter(|running| running.queue.has_tasks());
                open.min_by_key(|running| Arc::strong_count(running)).cloned().map(Next::Run)
            }
        }
    }

    fn start(
        &self,
        planned: &PlannedWindow,
        stage: &TaskQueue,
        outputs: &[Dataset],
        running: &mut Vec<Arc<Running>>,
    ) -> Arc<Running> {
        tell(stage, Reuse { windows_run: 1, ..Reuse::default() });
        let (number, is_wanted) = (planned.window.number, self.refusal.get().is_none());
        let draft: Arc<Draft> = Arc::new(Mutex::new(Ok(None)));
        let stand_in = |(output, dataset): (usize, &Dataset)| {
            let (context, windows) = (Arc::clone(&self.context), Arc::clone(&self.windows));
            let (draft, target) = (Arc::clone(&draft), dataset.clone());
            dataset.stand_in(&self.context.storage, move |slot, block, frames| {
                if is_wanted {
                    let draft = &mut *lock(&draft);
                    *draft = begun(std::mem::replace(draft, Ok(None)), &context, &windows)
                        .and_then(|mut it| it.add_block(output, slot, block).map(|()| Some(it)));
                }
                target.add_block(&context.storage, in_order(&context, number, slot), block, frames)
            })
        };
        let outputs = outputs.iter().enumerate().map(stand_in).collect();
        let queue = stage.of_window(planned.window.clone(), planned.tasks.clone());
        Arc::clone(running.push_mut(Arc::new(Running { number, queue, outputs, draft })))
    }

    /// Hands on what the window has left, and saves it. The error says why it is not saved.
    fn end(&self, running: Running, outputs: &[Dataset]) -> Result<(), NotReusable> {
        let (context, Windows { folder, recipe, all, .. }) = (&*self.context, &*self.windows);
        let PlannedWindow { window, spans, stem, .. } = &all[running.number];
        let mut has_live_values = false;
        for (own, output) in running.outputs.iter().zip(outputs) {
            for value in own.take_live() {
                output.push_live((running.number as u64) << u32::BITS, value);
                has_live_values = true;
            }
        }
        let sinks = sinks_of(&running.queue);
        let ended = Vec::from_iter(sinks.values().map(|sink| {
            let (pieces, columns) = sink.end_window((window.stage, window.number))?;
            Some((&**sink, pieces, columns))
        }));
        let ended: Vec<_> = ended.into_iter().collect::<Option<_>>().ok_or(OTHER_COLUMNS)?;
        if has_live_values {
            return Err(Self::LIVE_VALUES.to_owned());
        } else if context.stopped() || running.queue.has_ended() {
            return Ok(());
        } else if let Some(refusal) = self.refusal.get() {
            return Err(refusal.clone());
        }
        let save = || {
            let draft = std::mem::replace(&mut *lock(&running.draft), Ok(None));
            let mut writer = begun(draft, context, &self.windows)?;
            let counts = BTreeMap::from([(window.stage, running.queue.counts())]);
            let mut header = Header::new(recipe.clone(), spans.clone(), counts);
            header.sinks = parts::save(context, ended, (folder, stem), &mut writer)?;
            writer.finish(context, header, (folder, stem))
        };
        save().map_err(|cause| {
            folder.remove([format!("{stem}{PARTS_SUFFIX}")].iter());
            self.refusal
                .get_or_init(|| format!("cannot write in {}: {cause}", folder.0.display()))
                .clone()
        })
    }

    /// Why a dataset that has live values is not saved.
    pub const LIVE_VALUES: &str = "its value holds a type that lacks `Serialize`, `Deserialize` or \
        `PartialEq`, or does not round-trip";

    /// An error means that nothing of it was restored.
    fn restore(
        &self,
        PlannedWindow { window, spans, stem, .. }: &PlannedWindow,
        stage: &TaskQueue,
        outputs: &[Dataset],
        body: Body<'_>,
    ) -> Result<(), NotReusable> {
        let (context, Windows { folder, recipe, .. }) = (&*self.context, &*self.windows);
        let mut saved = Saved::open(context, (folder, stem), |header| {
            recipe.check_against(&header.recipe)?;
            header.agree_on(&mut Some(context.storage.partitions()))?;
            if header.spans == *spans { Ok(()) } else { Err(DAMAGED.to_owned()) }
        })?;
        if !saved.header.sinks.is_empty() {
            // Only the stage's own code can open its sinks, which it does even if it has no task.
            let sinks = self.sinks.get_or_init(|| {
                let queue = TaskQueue::new(0..0).of_window(window.clone(), 0..0);
                body(
                    &queue,
                    &Vec::from_iter(outputs.iter().map(|_| Dataset::empty(&context.storage))),
                );
                sinks_of(&queue)
            });
            let (order, id) = (Arc::clone(&self.order), (window.stage, window.number));
            let turn = WindowTurn { id, order, context: Arc::clone(&self.context) };
            parts::restore(context, &saved, &folder.parts_of(stem), &turn, sinks)?;
        }
        let counts = saved.header.counts.remove(&window.stage).unwrap_or_default();
        let reuse = Reuse { windows_restored: 1, ..Reuse::default() };
        stage.meter.add(&Metrics { counts, reuse, ..Metrics::default() });
        let restored = saved.each_block(context, |output, slot, block| {
            outputs[output].import(&context.storage, in_order(context, window.number, slot), block)
        });
        restored.unwrap_or_else(|error| context.fail(error));
        Ok(())
    }
}

fn begun(
    draft: io::Result<Option<Writer>>,
    context: &Context,
    windows: &Windows,
) -> io::Result<Writer> {
    draft?.map_or_else(|| Writer::begin(context, &windows.folder), Ok)
}

fn sinks_of(queue: &TaskQueue) -> Sinks {
    lock(&queue.shared(SinksOfWindow::default).0).clone()
}

fn tell(stage: &TaskQueue, reuse: Reuse) {
    stage.meter.add(&Metrics { reuse, ..Metrics::default() });
}

/// Tasks are numbered anew in each run, so their numbers give an order only within their window. A
/// cluster's worker has one thread, whose blocks come in order, and has only 32 bits for the number.
fn in_order(context: &Context, window: usize, slot: Slot) -> Slot {
    match (slot, context.options.runner) {
        (Slot::Partition(_), _) => slot,
        (Slot::Order(task), RunnerKind::Local) => Slot::Order((window as u64) << u32::BITS | task),
        (Slot::Order(_), RunnerKind::Spark) => Slot::Order(window as u64),
    }
}
