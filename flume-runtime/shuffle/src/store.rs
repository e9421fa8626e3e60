//! Collections that wait for a later stage. They keep their order and their type, which may borrow.

use serde::{Deserialize, Serialize};

use super::lanes::{Outlet, or_fail};
use super::rows::{RowReader, RowWriter};
use flume_core::codec::{self, frame};
use flume_core::stage::{Collector, Reader, Worker};

/// A type that a stored collection can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be serialized, so this collection cannot be stored",
    label = "this collection waits for a value, or is read in a loop",
    note = "derive `serde::Serialize` and `serde::Deserialize` for it"
)]
pub trait Storable<'de>: Serialize + Deserialize<'de> {}

#[diagnostic::do_not_recommend]
impl<'de, T: Serialize + Deserialize<'de>> Storable<'de> for T {}

/// A type that can be read from a stored collection, and may borrow from it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be deserialized, so this collection cannot be stored",
    label = "this collection waits for a value, or is read in a loop",
    note = "derive `serde::Deserialize` for it, or map it to an owned type first"
)]
pub trait Loadable<'a>: Serialize + Deserialize<'a> {}

#[diagnostic::do_not_recommend]
impl<'a, T: Serialize + Deserialize<'a>> Loadable<'a> for T {}

/// Stores a collection.
pub struct Store(RowWriter);

impl Store {
    /// Writes to the stage's output number `index`.
    #[must_use]
    pub fn new(w: &Worker<'_>, index: usize, operator: u32, aligned: bool) -> Self {
        Self(RowWriter::new(w, Outlet { index, operator, aligned }))
    }

    /// Adds a record.
    #[inline]
    pub fn add<'de, X: Storable<'de>>(&mut self, w: &Worker<'_>, record: &X) {
        self.0.write(w, |out| frame::put_with(out, |out| codec::put_record(record, out)));
    }

    /// Adds a record after its position in the input, for [`Load::next_positioned`].
    #[inline]
    pub fn add_positioned<'de, X: Storable<'de>>(
        &mut self,
        w: &Worker<'_>,
        position: Option<u64>,
        record: &X,
    ) {
        let put = |out: &mut Vec<u8>| {
            out.push(position.is_some().into());
            out.extend(position.iter().flat_map(|position| position.to_le_bytes()));
            codec::put_record(record, out)
        };
        self.0.write(w, |out| frame::put_with(out, put));
    }
}

impl Collector for Store {
    fn finish(&mut self, w: &Worker<'_>) {
        self.0.flush(w);
    }
}

/// Reads a stored collection.
pub struct Load(RowReader);

impl Load {
    /// A reader for one thread.
    #[must_use]
    pub fn new(w: &Worker<'_>, operator: u32) -> Self {
        Self(RowReader::new(w, operator))
    }

    /// The block's next record.
    #[inline]
    pub fn next<'a, T: Loadable<'a>>(&'a mut self, w: &Worker<'_>) -> Option<T> {
        let operator = self.0.operator;
        or_fail(w, operator, codec::take_record(&mut self.0.next()?))
    }

    /// The block's next record, after the position that [`Store::add_positioned`] was given.
    #[inline]
    pub fn next_positioned<'a, T: Loadable<'a>>(
        &'a mut self,
        w: &Worker<'_>,
    ) -> Option<(Option<u64>, T)> {
        let operator = self.0.operator;
        let (position, mut record) = match self.0.next()?.split_first()? {
            (0, record) => (None, record),
            (_, rest) => rest.split_first_chunk().map(|(at, record)| (Some(*at), record))?,
        };
        let record = or_fail(w, operator, codec::take_record(&mut record))?;
        Some((position.map(u64::from_le_bytes), record))
    }
}

impl Reader for Load {
    fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.0.next_task(w)
    }

    fn fill(&mut self, w: &Worker<'_>) -> bool {
        self.0.fill(w)
    }
}
