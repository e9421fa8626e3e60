//! Records whose columns are known only at run time.

mod builder;
mod capture;
mod cell;
mod columns;
mod convert;
mod entries;
mod packing;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use builder::RowBuilder;
pub use cell::{Cell, Cells};
pub use columns::{Column, ColumnType, Columns};
pub(crate) use entries::Entries;
pub(crate) use packing::{columns_used_by, learn_columns};

use super::cast::Exact;
use super::names::name_of;
use super::scalar::Scalar;
use super::spelling::{Spelling, TextCell};
use crate::{Error, ErrorKind, Result};

/// The width of a cell's offset.
const OFFSET: usize = size_of::<u32>();

/// A record whose columns are known only at run time.
///
/// Every reader gives it and every writer takes it, and it crosses shuffles. It keeps the order and
/// the types of its columns, and a CSV cell keeps its text. Two rows are equal if they have the same
/// names and values in the same order; floats are compared by their bits, so NaN equals itself.
///
/// ```
/// use flume_runtime::Row;
///
/// let mut row = Row::new();
/// row.set("city", "Oslo")?;
/// row.set("rain", 12)?;
/// assert_eq!(row.get::<f64>("rain")?, 12.0);
/// assert_eq!(row.get::<Option<&str>>("country")?, None);
/// row.remove("rain");
/// assert!(row.names().eq(["city"]));
/// # Ok::<(), flume_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Row {
    columns: Arc<Columns>,
    /// The cells, and then the offset of each.
    bytes: Vec<u8>,
}

// SAFETY: it has no lifetime.
unsafe impl Exact for Row {}

impl Row {
    /// A row with no columns.
    #[must_use]
    pub fn new() -> Self {
        Self { columns: columns::remembered(0, Vec::new), bytes: Vec::new() }
    }

    /// The value in a column, converted as a struct's field of type `T` would be.
    ///
    /// # Errors
    ///
    /// If the value is not a `T`, or there is no such column and `T` is not an `Option`.
    #[inline(always)]
    pub fn get<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<T> {
        let Some(index) = self.columns.position(name).or_else(|| self.columns.like(name)) else {
            return self.get_missing(name);
        };
        let cell = self.cell(index);
        let value = match (cell, &self.columns[index].kind) {
            (Cell::Untyped { text, is_null }, ColumnType::Untyped(spelling)) => {
                T::deserialize(TextCell::spelled(text, is_null, spelling))
            }
            _ => T::deserialize(cell),
        };
        value.or_else(|cause| {
            // A quoted blank is text to a string, and missing to a number.
            let is_blank = matches!(cell, Cell::Untyped { text, .. } if text.trim().is_empty());
            let missing = is_blank.then(|| convert::missing().ok()).flatten();
            missing.ok_or_else(|| unreadable(name, cell, name_of::<T>(), &cause))
        })
    }

    fn get_missing<'a, T: Deserialize<'a>>(&self, name: &str) -> Result<T> {
        let near = self.columns.near_miss(name);
        let missing = near.is_none().then(|| convert::missing().ok()).flatten();
        missing.ok_or_else(|| self.no_column(name, near))
    }

    #[cold]
    fn no_column(&self, name: &str, near: Option<&str>) -> Error {
        const SHOWN: usize = 30;
        let advice = near.map(|near| format!("did you mean `{near}`?")).unwrap_or_else(|| {
            let more = if self.len() > SHOWN { " and more" } else { "" };
            format!("it has {:?}{more}", self.names().take(SHOWN).collect::<Vec<_>>())
        });
        Error::new(ErrorKind::Data, format_args!("the row has no column `{name}`; {advice}"))
    }

    /// Replaces the value in a column, or adds the column last.
    ///
    /// # Errors
    ///
    /// If the value refuses to serialize.
    pub fn set(&mut self, name: &str, value: impl Serialize) -> Result<()> {
        fn scalar_of<T>(_: &T) -> Option<Scalar> {
            Scalar::of::<T>().or(Scalar::of_option::<T>())
        }
        let end = self.body().len();
        let start = self.bytes.len();
        // Taken out, so that a `Serialize` that panics cannot leave half a cell in the row.
        let mut bytes = std::mem::take(&mut self.bytes);
        let outcome = capture::put(&mut bytes, &value);
        self.bytes = bytes;
        if let Err(cause) = outcome {
            self.bytes.truncate(start);
            let message = format!("cannot set the column `{name}`: {cause}");
            return Err(Error::new(ErrorKind::Data, message));
        }
        let kind = scalar_of(&value).map_or(ColumnType::Inferred, ColumnType::Scalar);
        self.place_last_cell(name, kind, end, start);
        Ok(())
    }

    /// Adds a column that `get` parses as it does a CSV cell, unless there is one of that name.
    #[doc(hidden)]
    pub fn push_untyped(&mut self, name: &str, text: &str, is_null: bool) {
        if !self.contains(name) {
            let (end, start) = (self.body().len(), self.bytes.len());
            Cell::Untyped { text, is_null }.put(&mut self.bytes);
            self.place_last_cell(name, ColumnType::Untyped(Spelling::default()), end, start);
        }
    }

    /// Moves the cell that was appended at `start` to its column. The other cells stop at `end`.
    fn place_last_cell(&mut self, name: &str, kind: ColumnType, end: usize, start: usize) {
        let size = self.bytes.len() - start;
        let Some(index) = self.columns.position(name) else {
            self.bytes[end..].rotate_right(size);
            self.bytes.extend_from_slice(&offset(end));
            self.columns = self.columns.with(name, kind);
            return;
        };
        let cell = Cells::trusted(&self.bytes[start..]).next().expect("a cell was just written");
        let columns =
            (!self.columns[index].kind.admits(&kind, cell)).then(|| self.columns.with(name, kind));
        let old = self.range(index, end);
        self.bytes[old.start..].rotate_right(size);
        self.bytes.drain(old.start + size..old.end + size);
        self.shift(self.len() - index - 1, size, old.len());
        if let Some(columns) = columns {
            self.columns = columns;
        }
    }

    /// Drops a column, and says whether there was one.
    pub fn remove(&mut self, name: &str) -> bool {
        let Some(index) = self.columns.position(name) else { return false };
        let end = self.body().len();
        let old = self.range(index, end);
        self.bytes.drain(end + index * OFFSET..end + (index + 1) * OFFSET);
        self.shift(self.len() - index - 1, 0, old.len());
        self.bytes.drain(old);
        self.columns = self.columns.without(index);
        true
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// Whether there is a column of exactly this name.
    #[must_use]
    pub fn contains(&self, name: &str) -> bool {
        self.columns.position(name).is_some()
    }

    /// The number of columns.
    #[inline]
    #[must_use]
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// Whether there are no columns.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn columns(&self) -> &Arc<Columns> {
        &self.columns
    }

    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn cells(&self) -> Cells<'_> {
        Cells::trusted(self.body())
    }

    #[doc(hidden)]
    #[inline(always)]
    #[must_use]
    pub fn cell(&self, index: usize) -> Cell<'_> {
        let body = self.body();
        let mut rest = Cells::trusted(&body[self.start(index, body.len())..]);
        rest.next().expect("each column has a cell")
    }

    #[inline]
    fn body(&self) -> &[u8] {
        &self.bytes[..self.bytes.len() - OFFSET * self.len()]
    }

    /// Where a cell starts, given that the last one stops at `end`.
    #[inline]
    fn start(&self, index: usize, end: usize) -> usize {
        let offsets = self.bytes[end..][..OFFSET * self.len()].as_chunks().0;
        offsets.get(index).map_or(end, |&offset| u32::from_le_bytes(offset) as usize)
    }

    fn range(&self, index: usize, end: usize) -> std::ops::Range<usize> {
        self.start(index, end)..self.start(index + 1, end)
    }

    /// Corrects the last `count` offsets for a cell before them that changed its size.
    fn shift(&mut self, count: usize, added: usize, removed: usize) {
        for start in self.bytes.as_rchunks_mut().1.iter_mut().rev().take(count) {
            *start = offset(u32::from_le_bytes(*start) as usize + added - removed);
        }
    }

    /// Each name, with its cell in a form that is equal exactly when the values are.
    fn comparable(&self) -> impl Iterator<Item = (&str, (u8, &[u8]))> {
        let end = self.body().len();
        let cells =
            (0..self.len()).map(move |at| cell::comparable(&self.bytes[self.range(at, end)]));
        self.names().zip(cells)
    }
}

#[inline]
fn offset(at: usize) -> [u8; OFFSET] {
    u32::try_from(at).expect("a row holds less than 4 GiB").to_le_bytes()
}

#[cold]
fn unreadable(name: &str, cell: Cell<'_>, wanted: &str, cause: &convert::Mismatch) -> Error {
    let shown: String = cell.to_string().chars().take(80).collect();
    let message = format!("cannot get {shown} from the column `{name}` as `{wanted}`: {cause}");
    Error::new(ErrorKind::Data, message)
}

impl Default for Row {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        self.comparable().eq(other.comparable())
    }
}

impl Eq for Row {}

impl Hash for Row {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.comparable().for_each(|(_, cell)| cell.hash(state));
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        for (name, cell) in self.names().zip(self.cells()) {
            map.entry(&name, &format_args!("{cell}"));
        }
        map.finish()
    }
}
