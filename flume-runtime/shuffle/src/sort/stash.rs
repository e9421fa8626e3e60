//! Keeps the rows of a sort, each with its key, until their ranges are known.

use flume_core::Result;
use flume_core::choices::Choice;
use flume_core::codec::frame;
use flume_core::codec::wire::Encode;
use flume_core::stage::{Collector, Reader, Worker};
use flume_core::types::Witness;

use super::key::SortKey;
use super::order::{RowOrder, SortRequest};
use super::sample::Sample;
use crate::lanes::{Outlet, or_fail};
use crate::rows::{RowReader, RowWriter};

const MAX_SAMPLES_PER_RANGE: usize = 32;
/// What the driver holds, however many processes take samples.
const MAX_SAMPLES_IN_ALL: usize = 1 << 18;

/// Writes the rows of a sort, and a sample of them.
pub struct Stash {
    operator: u32,
    key: SortKey,
    uses_keys: bool,
    /// Whether no row has yet shown that it survives serde.
    untried: bool,
    row: Vec<u8>,
    records: RowWriter,
    sample: Sample,
    sample_writer: RowWriter,
}

impl Stash {
    /// Writes to the stage's outputs number `rows` and `sample`.
    #[must_use]
    pub fn new(w: &Worker<'_>, rows: usize, sample: usize, operator: u32) -> Self {
        let writer = |index| RowWriter::new(w, Outlet { index, operator, aligned: false });
        let (options, storage) = (&w.context().options, &w.context().storage);
        let windows = w.window().map_or(1, |window| window.count);
        let limit = (MAX_SAMPLES_IN_ALL / windows.max(options.processes * storage.threads()))
            .clamp(2, MAX_SAMPLES_PER_RANGE * storage.partitions() as usize);
        Self {
            operator,
            key: SortKey::new(),
            uses_keys: options.chooses(Choice::SortByKeyBytes, true),
            untried: true,
            row: Vec::new(),
            records: writer(rows).of_keyed_records(),
            sample: Sample::new(limit, Outlet::share(w) / 4 / windows.div_ceil(storage.threads())),
            sample_writer: writer(sample),
        }
    }

    /// Adds a row whose key can be had only by decoding it as the sort's own type.
    #[inline]
    pub fn add<X: Encode<S>, S>(
        &mut self,
        w: &Worker<'_>,
        row: &X,
        _: Witness<S>,
        order: &RowOrder<'_>,
    ) {
        if or_fail(w, self.operator, self.read_back(row, order)).is_some() {
            let encoded = std::mem::take(&mut self.row);
            self.send(w, |out| {
                frame::put(out, &encoded);
                Ok(())
            });
            self.row = encoded;
        }
    }

    /// Adds a row whose key `put_key` writes.
    #[inline]
    pub fn add_keyed<X: Encode<S>, S>(
        &mut self,
        w: &Worker<'_>,
        row: &X,
        _: Witness<S>,
        order: &RowOrder<'_>,
        put_key: impl Fn(&X, &mut SortKey),
    ) {
        if !X::PLAIN && std::mem::take(&mut self.untried) {
            or_fail(w, self.operator, try_decoding(row, order));
        }
        self.key.clear();
        put_key(row, &mut self.key);
        self.send(w, |out| row.put_frame(out));
    }

    fn read_back<X: Encode<S>, S>(&mut self, row: &X, order: &RowOrder<'_>) -> Result<()> {
        self.row.clear();
        self.key.clear();
        row.encode(&mut self.row)?;
        order(SortRequest::Key(&self.row, &mut self.key))
    }

    #[inline(always)]
    fn send(&mut self, w: &Worker<'_>, put_row: impl FnOnce(&mut Vec<u8>) -> Result<()>) {
        if !self.uses_keys {
            self.key.clear();
            self.key.stop();
        }
        let encoded = self.records.write(w, |out| {
            frame::put(out, self.key.finish());
            put_row(out)
        });
        if let Some(record) = encoded {
            self.sample.offer(record);
        }
    }
}

/// Sorting one row decodes it, and computes no key.
fn try_decoding<X: Encode<S>, S>(row: &X, order: &RowOrder<'_>) -> Result<()> {
    let mut bytes = Vec::new();
    row.encode(&mut bytes)?;
    order(SortRequest::Sort(&[&bytes], &mut Vec::new()))
}

impl Collector for Stash {
    fn finish(&mut self, w: &Worker<'_>) {
        self.records.flush(w);
        std::mem::take(&mut self.sample).write(w, &mut self.sample_writer);
    }
}

/// Reads what was stashed, without decoding it.
pub struct Stashed(RowReader);

impl Stashed {
    /// A reader for one thread.
    #[must_use]
    pub fn new(w: &Worker<'_>, operator: u32) -> Self {
        Self(RowReader::new(w, operator))
    }

    /// The whole block.
    pub fn next(&mut self, _: &Worker<'_>) -> Option<&[u8]> {
        self.0.rest()
    }
}

impl Reader for Stashed {
    fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.0.next_task(w)
    }

    fn fill(&mut self, w: &Worker<'_>) -> bool {
        self.0.fill(w)
    }
}
