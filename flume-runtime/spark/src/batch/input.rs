//! What each of a stage's tasks is given to read.

use crate::messages::Reads;
use crate::session::Session;
use crate::slots::Selection;
use crate::tasks;
use flume_core::Result;
use flume_core::choices::Choice;
use flume_core::stage::{Blame, Context, Input, Splits, Stage};
use flume_io::checkpoint::Windows;

/// An iterator's items travel inside Spark's tasks, which must stay small.
const ITEM_SLOT_BYTES: usize = 8 << 20;
/// What a split of the user's own source is taken to hold.
const UNKNOWN_SPLIT_BYTES: u64 = 64 << 20;

/// A stage's input, divided into Spark's tasks.
pub(super) struct Tasks {
    pub(super) reads: Reads,
    pub(super) selections: Vec<Selection>,
    pub(super) bytes: u64,
    pub(super) lineage: u32,
}

impl Session {
    /// The bytes of a source, or those written to datasets so far.
    pub(super) fn size_of(&self, input: &Input<'_>) -> u64 {
        match input {
            Input::Source(source) => source.bytes().unwrap_or_else(|| {
                source.task_count().unwrap_or_default().saturating_mul(UNKNOWN_SPLIT_BYTES)
            }),
            Input::Datasets(datasets) => {
                datasets.iter().map(|input| self.catalog.bytes(input)).sum()
            }
        }
    }

    /// Even an empty input gets a task, as it gets a thread on one machine.
    pub(super) fn divide(
        &mut self,
        context: &Context,
        stage: &Stage<'_>,
        is_single: bool,
    ) -> Result<Tasks> {
        let bytes = self.size_of(&stage.input);
        let mut tasks = match &stage.input {
            Input::Datasets(_) => self.divide_datasets(context, stage, is_single),
            Input::Source(_) if let Some(windows) = Windows::of_stage(context, stage.id) => {
                let shares = tasks::of_windows(&windows.all, self.cores);
                let selections = vec![Vec::new(); shares.len()];
                Tasks { reads: Reads::Windows(windows, shares), selections, bytes, lineage: 0 }
            }
            Input::Source(source) => match source.task_count() {
                Some(count) => {
                    let (size, cores) = if is_single { (0, 1) } else { (bytes, self.cores) };
                    let splits = tasks::of_source(count, size, cores);
                    let selections = vec![Vec::new(); splits.len()];
                    Tasks { reads: Reads::Splits(splits), selections, bytes, lineage: 0 }
                }
                None => self.upload(context, *source)?,
            },
        };
        if is_single || tasks.selections.is_empty() {
            tasks.selections = vec![tasks.selections.concat()];
        }
        if tasks.selections.len() == 1 && tasks.bytes > 0 {
            let reason = match is_single {
                true => "a `take` or an `enumerate` keeps one count, so it is one task".to_owned(),
                false => stage.input.why_one_task(),
            };
            context.monitor.note(stage.id, &format!("ran on one thread: {reason}"));
        }
        Ok(tasks)
    }

    fn divide_datasets(&mut self, context: &Context, stage: &Stage<'_>, is_single: bool) -> Tasks {
        let numbers: Vec<u32> =
            stage.input_datasets().iter().map(|d| self.catalog.number(d)).collect();
        // A dataset that is on both sides is read once, and so cannot be divided on one of them.
        let is_first = |side: &usize| !numbers[..*side].contains(&numbers[*side]);
        let sides =
            (0..numbers.len()).filter(is_first).map(|side| self.catalog.extents(numbers[side]));
        let mut sides: Vec<_> = sides.collect();
        let planned = context.monitor.plan.stages.get(stage.id as usize);
        let divisible = planned.map_or(&[][..], |planned| &planned.divisible_sides);
        // Such a join gives no rows. This is all that is left of one that was broadcast.
        if divisible.iter().any(|&side| self.catalog.extents(numbers[side]).is_empty()) {
            sides.clear();
        }
        let may_spread =
            sides.len() == 2 && !is_single && context.options.chooses(Choice::SpreadHotKey, true);
        let divisible = if may_spread { divisible } else { &[] };
        let tasks::Reading { selections, spread } =
            tasks::of_datasets(&sides, divisible, self.cores);

        let bytes = tasks::size(sides.into_iter().flatten());
        let note = |text: String| context.monitor.note(stage.id, &text);
        if !is_single && selections.len() > 1 {
            note(format!("{} tasks, by the bytes that earlier stages wrote", selections.len()));
        }
        if spread > 0 {
            note(format!(
                "spread hot keys over {spread} tasks, each with the other side's rows for them"
            ));
        }
        let lineage = self.catalog.lineage(&numbers);
        Tasks { reads: Reads::Datasets(numbers), selections, bytes, lineage }
    }

    /// Draws every item of an iterator, which exists only here.
    fn upload(&mut self, context: &Context, source: &dyn Splits) -> Result<Tasks> {
        let mut batches = Vec::new();
        let mut keep = |batch| context.take_error().map(|()| batches.push(batch));
        Blame::catch(|| source.export(&mut keep)).flatten()?;
        let bytes: usize = batches.iter().map(Vec::len).sum();
        let count = bytes.div_ceil(ITEM_SLOT_BYTES).max(self.cores as usize);
        let mut slots: Vec<Vec<Vec<u8>>> = Vec::new();
        let mut before = 0;
        for batch in batches {
            if before * count >= bytes * slots.len() {
                slots.push(Vec::new());
            }
            before += batch.len();
            slots.last_mut().expect("one was pushed").push(batch);
        }
        let part = self.next_id();
        if !slots.is_empty() {
            self.application.put(part, &slots)?;
            self.catalog.add_part(part);
        }
        let selections = (0..slots.len() as u32).map(|slot| vec![(part, slot..slot + 1)]).collect();
        Ok(Tasks { reads: Reads::Items, selections, bytes: bytes as u64, lineage: 0 })
    }
}
