//! A position in a sequence of frames, which is cheap to clone and holds one block at a time.

use std::sync::Arc;

use super::tasks;
use flume_core::codec::frame;
use flume_core::stage::{Context, Worker};
use flume_core::storage::Block;
use flume_core::{Error, Result};

/// Where a cursor reports a failure, since an iterator cannot return one.
pub(crate) struct Reporter {
    context: Arc<Context>,
    pub(crate) operator: u32,
}

impl Reporter {
    pub(crate) fn new(w: &Worker<'_>, operator: u32) -> Arc<Self> {
        Arc::new(Self { context: Arc::clone(w.context()), operator })
    }

    #[cold]
    pub(crate) fn fail(&self, error: Error) {
        self.context.fail(error.blaming(self.operator));
    }
}

/// Frames in memory, and the blocks that follow them.
pub(crate) struct Chunk {
    pub(crate) bytes: Vec<u8>,
    reporter: Arc<Reporter>,
    rest: Option<Rest>,
}

#[derive(Clone)]
struct Rest {
    blocks: Arc<Vec<Block>>,
    next: usize,
    /// Whether the blocks hold keyed records, of which only the values are wanted.
    keyed: bool,
}

impl Chunk {
    /// A chunk that nothing follows.
    pub(crate) fn whole(reporter: &Arc<Reporter>, bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { bytes, reporter: Arc::clone(reporter), rest: None })
    }

    fn successor(&self) -> Result<Self> {
        let mut rest = self.rest.clone().ok_or_else(frame::damaged)?;
        let mut bytes = Vec::new();
        rest.blocks.get(rest.next).ok_or_else(frame::damaged)?.copy_to(&mut bytes)?;
        rest.next += 1;
        if rest.keyed {
            drop_keys(&mut bytes);
        }
        Ok(Self { bytes, reporter: Arc::clone(&self.reporter), rest: Some(rest) })
    }
}

fn drop_keys(records: &mut Vec<u8>) {
    let (mut at, mut kept) = (0, 0);
    while at < records.len() {
        let value = frame::bounds(records, at).1;
        at = frame::bounds(records, value).1;
        records.copy_within(value..at, kept);
        kept += at - value;
    }
    records.truncate(kept);
}

#[derive(Clone)]
pub(crate) struct Cursor {
    chunk: Arc<Chunk>,
    at: usize,
    remaining: usize,
}

impl Cursor {
    /// The `count` frames that start at `at`.
    #[inline]
    pub(crate) fn within(chunk: Arc<Chunk>, at: usize, count: usize) -> Self {
        Self { chunk, at, remaining: count }
    }

    /// Every frame of `blocks`.
    pub(crate) fn over(reporter: &Arc<Reporter>, blocks: Vec<Block>) -> Self {
        Self::streaming(reporter, tasks::frames(&blocks), blocks, false)
    }

    /// The values of the keyed records in `blocks`.
    pub(crate) fn over_values(reporter: &Arc<Reporter>, blocks: Vec<Block>) -> Self {
        Self::streaming(reporter, tasks::frames(&blocks) / 2, blocks, true)
    }

    fn streaming(reporter: &Arc<Reporter>, count: usize, blocks: Vec<Block>, keyed: bool) -> Self {
        let rest = Some(Rest { blocks: blocks.into(), next: 0, keyed });
        Self::within(
            Arc::new(Chunk { bytes: Vec::new(), reporter: Arc::clone(reporter), rest }),
            0,
            count,
        )
    }

    #[inline]
    pub(crate) fn remaining(&self) -> usize {
        self.remaining
    }

    pub(crate) fn reporter(&self) -> &Arc<Reporter> {
        &self.chunk.reporter
    }

    /// The contents of the next frame. It ends early if the run has stopped.
    #[inline]
    pub(crate) fn next(&mut self) -> Option<&[u8]> {
        self.reach_frame()?;
        self.remaining -= 1;
        Some(frame::next(&self.chunk.bytes, &mut self.at))
    }

    /// What [`Self::next`] would give.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<&[u8]> {
        self.reach_frame()?;
        Some(frame::next(&self.chunk.bytes, &mut { self.at }))
    }

    #[inline]
    fn reach_frame(&mut self) -> Option<()> {
        if self.remaining > 0 && self.at == self.chunk.bytes.len() {
            self.load();
        }
        (self.remaining > 0).then_some(())
    }

    #[cold]
    fn load(&mut self) {
        match self.chunk.successor() {
            Ok(_) if self.chunk.reporter.context.stopped() => self.remaining = 0,
            Ok(chunk) => (self.chunk, self.at) = (Arc::new(chunk), 0),
            Err(error) => self.fail(error),
        }
    }

    /// Fails the run and ends the cursor.
    #[cold]
    pub(crate) fn fail(&mut self, error: Error) {
        self.chunk.reporter.fail(error);
        self.remaining = 0;
    }
}
