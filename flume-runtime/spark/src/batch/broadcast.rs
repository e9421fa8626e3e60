//! Sends the small sides of a stage's joins to all its tasks.
//!
//! A task then joins its rows where they are. If the join cannot run there, the task still drops
//! the rows that have no match before it shuffles the rest.

use std::collections::BTreeMap;

use bytes::Bytes;
use bytesize::ByteSize;
use flume_core::Result;
use flume_core::choices::Choice;
use flume_core::dataset::Dataset;
use flume_core::stage::{Context, Stage};

use super::waiting::{Link, Waiting};
use crate::messages::{BroadcastJoin, TaskCode};
use crate::session::Session;

/// The most that is sent to each task of a stage.
const MAX_BYTES: u64 = 32 << 20;

/// Makes the code of one stage and its joins, and gathers what that needs.
pub(super) struct Broadcaster<'b, 'a> {
    session: &'b mut Session,
    context: &'b Context,
    stage: &'b Stage<'a>,
    waiting: &'b BTreeMap<usize, Waiting<'a>>,
    whole: &'b [Dataset],
    bytes_left: u64,
    pub(super) outputs: Vec<u32>,
    pub(super) broadcasts: BTreeMap<u32, Vec<Bytes>>,
}

impl<'b, 'a> Broadcaster<'b, 'a> {
    pub(super) fn new(
        session: &'b mut Session,
        context: &'b Context,
        stage: &'b Stage<'a>,
        waiting: &'b BTreeMap<usize, Waiting<'a>>,
        whole: &'b [Dataset],
        input_bytes: u64,
    ) -> Self {
        let bytes_left = MAX_BYTES.min(session.worker_memory / 8).min(input_bytes / 4);
        let (outputs, broadcasts) = Default::default();
        Self { session, context, stage, waiting, whole, bytes_left, outputs, broadcasts }
    }

    pub(super) fn code(
        &mut self,
        Waiting { stage, packed, links }: &Waiting<'_>,
    ) -> Result<TaskCode> {
        let first = self.outputs.len();
        self.outputs.extend(stage.outputs.iter().map(|output| self.session.catalog.number(output)));
        let outputs = first..self.outputs.len();
        let peers = stage.peers.iter().map(|peer| self.send(peer, Choice::KeyFilter));
        let peers = peers.collect::<Result<_>>()?;
        let mut joins = Vec::new();
        for &Link { output, side, join } in links {
            let join = &self.waiting[&join];
            if let Some(small) = self.send(join.other_side(side), Choice::BroadcastJoin)? {
                let note = "ran inside the tasks that made its large side, which was not shuffled";
                self.context.monitor.note(join.stage.id, note);
                joins.push(BroadcastJoin { output, side, small, code: self.code(join)? });
            }
        }
        Ok(TaskCode {
            entry: packed.entry,
            variables: packed.variables.clone(),
            outputs,
            peers,
            joins,
        })
    }

    /// Gives the dataset's number, if every task will have it for the sake of `choice`.
    fn send(&mut self, dataset: &Dataset, choice: Choice) -> Result<Option<u32>> {
        let catalog = &mut self.session.catalog;
        let (number, bytes) = (catalog.number(dataset), catalog.bytes(dataset));
        let is_sent = self.broadcasts.contains_key(&number);
        let pays = is_sent || bytes <= self.bytes_left;
        let is_whole = self.whole.iter().any(|whole| whole.is(dataset));
        if !is_whole || !self.context.options.chooses(choice, pays) {
            return Ok(None);
        }
        if !is_sent {
            let blocks = self.broadcasts.entry(number).or_default();
            self.session.download(self.context, number, &mut |block| {
                blocks.push(block.into());
                Ok(())
            })?;
            self.bytes_left = self.bytes_left.saturating_sub(bytes);
            let note = format!("broadcast a join's side of {}", ByteSize(bytes).display().si());
            self.context.monitor.note(self.stage.id, &note);
        }
        Ok(Some(number))
    }
}
