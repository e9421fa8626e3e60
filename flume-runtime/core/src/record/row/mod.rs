//! Records whose columns are known only at run time.

#![allow(unsafe_code)]

mod builder;
mod columns;
mod draft;
mod entries;
mod packed;
mod packing;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub use builder::RowBuilder;
pub use columns::Columns;
pub(crate) use entries::Entries;
pub(crate) use packing::{columns_used_by, learn_columns};

use self::draft::Draft;
use self::packed::Packed;
use super::cast::Exact;
use super::leaf_type::{LeafType, Zone};
use super::names::name_of;
use super::scalar::Scalar;
use super::schema::{Column, ColumnType, DataType, find_name, is_alike};
use super::value::{Mismatch, Value, Values, capture, encoding, missing};
use crate::{Error, ErrorKind, Result};

/// A row of more columns than this becomes a [`Draft`] once it has been changed so many times.
const MOST_COLUMNS_CHANGED_IN_PLACE: usize = 32;
const MOST_CHANGES_IN_PLACE: u8 = 8;

/// A record whose columns are known only at run time.
///
/// Every reader gives it and every writer takes it, and it crosses shuffles. It keeps the order and
/// the types of its columns, and a CSV cell keeps its text. Two rows are equal if they have the same
/// names and values, in any order; floats are compared by their bits, so NaN equals itself.
///
/// A name finds the column of that name. Failing that, it finds one that differs only in case and
/// surrounding space.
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
pub struct Row(Form);

#[derive(Clone)]
enum Form {
    Packed { packed: Packed, changes: u8 },
    Draft(Box<Draft>),
}

/// How a column answers to a name. The better way is the lesser.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    Exact,
    /// It differs only in case and surrounding space.
    Loose,
}

// SAFETY: it has no lifetime.
unsafe impl Exact for Row {}

impl Row {
    /// A row with no columns.
    #[must_use]
    pub fn new() -> Self {
        Self::of(columns::remembered(0, Vec::new), Vec::new())
    }

    #[inline]
    fn of(columns: Arc<Columns>, bytes: Vec<u8>) -> Self {
        Self(Form::Packed { packed: Packed { columns, bytes }, changes: 0 })
    }

    /// The value in a column, converted as a struct's field of type `T` would be.
    ///
    /// # Errors
    ///
    /// If the value is not a `T`, or there is no such column and `T` is not an `Option`.
    #[inline(always)]
    pub fn get<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<T> {
        let found = match &self.0 {
            Form::Packed { packed, .. } if let Some(at) = packed.columns.position(name) => {
                Some((packed.cell(at), &packed.columns[at].kind))
            }
            _ => self.cell_named(name),
        };
        let Some((cell, kind)) = found else { return self.get_missing(name) };
        T::deserialize(cell.reader(kind.text_options())).or_else(|cause| {
            get_otherwise(cell, kind).ok_or_else(|| unreadable(name, cell, name_of::<T>(), &cause))
        })
    }

    #[inline(never)]
    fn cell_named(&self, name: &str) -> Option<(Value<'_>, &ColumnType)> {
        let (_, at) = self.find(name, 0)?;
        let cell = match &self.0 {
            Form::Packed { packed, .. } => packed.cell(at),
            Form::Draft(draft) => draft.cell(at),
        };
        Some((cell, &self.column(at).kind))
    }

    fn get_missing<'a, T: Deserialize<'a>>(&self, name: &str) -> Result<T> {
        let near = self.names().find(|column| is_alike(name, column));
        near.is_none().then(missing).flatten().ok_or_else(|| self.no_column(name, near))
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

    /// Replaces the value that [`Self::get`] finds, or adds the column last. If several columns
    /// answer to the name equally well, each gets the value.
    ///
    /// # Errors
    ///
    /// If the value refuses to serialize.
    pub fn set(&mut self, name: &str, value: impl Serialize) -> Result<()> {
        fn scalar_of<T>(_: &T) -> Option<Scalar> {
            Scalar::of::<T>().or(Scalar::of_option::<T>())
        }
        let kind = scalar_of(&value)
            .map(LeafType::of_scalar)
            .map_or(ColumnType::Inferred, ColumnType::Set);
        // Taken out, so that a `Serialize` that panics cannot leave half a cell in the row.
        let mut bytes = std::mem::take(self.bytes_to_change());
        let start = bytes.len();
        let outcome = capture::put(&mut bytes, &value);
        if outcome.is_err() {
            bytes.truncate(start);
        }
        *self.bytes_mut() = bytes;
        outcome.map_err(|cause| {
            Error::new(ErrorKind::Data, format!("cannot set the column `{name}`: {cause}"))
        })?;
        self.place_last_cell(name, kind, start);
        Ok(())
    }

    /// Adds a column that `get` parses as it does a CSV cell, unless one has exactly that name.
    #[doc(hidden)]
    pub fn push_untyped(&mut self, name: &str, kind: ColumnType, text: &str, is_null: bool) {
        if !matches!(self.find(name, 0), Some((Match::Exact, _))) {
            let bytes = self.bytes_to_change();
            let start = bytes.len();
            Value::Untyped { text, is_null }.put(bytes);
            self.push(name, kind, start);
        }
    }

    /// Moves the cell that was appended at `start` to the columns that `name` finds.
    fn place_last_cell(&mut self, name: &str, kind: ColumnType, mut start: usize) {
        let Some((best, mut at)) = self.find(name, 0) else { return self.push(name, kind, start) };
        while let Some((_, next)) = self.find(name, at + 1).filter(|&(way, _)| way == best) {
            let cell = self.bytes_mut()[start..].to_vec();
            self.replace(at, &kind, start);
            (start, at) = (self.bytes_mut().len(), next);
            self.bytes_mut().extend(cell);
        }
        self.replace(at, &kind, start);
    }

    fn replace(&mut self, at: usize, kind: &ColumnType, start: usize) {
        let bytes = match &self.0 {
            Form::Packed { packed, .. } => &packed.bytes,
            Form::Draft(draft) => draft.bytes(),
        };
        let cell = Values::trusted(&bytes[start..]).next().expect("a cell was just written");
        let kind = self.column(at).kind.changed_by(kind, cell);
        match &mut self.0 {
            Form::Packed { packed, .. } => packed.replace(at, kind, start),
            Form::Draft(draft) => draft.replace(at, kind, start),
        }
    }

    fn push(&mut self, name: &str, kind: ColumnType, start: usize) {
        match &mut self.0 {
            Form::Packed { packed, .. } => packed.push(name, kind, start),
            Form::Draft(draft) => draft.push(name, kind, start),
        }
    }

    /// Drops every column that [`Self::get`] could find by this name, and says whether there was one.
    /// Of JSON keys that differ only in case, such as `t` and `T`, it drops the one named.
    pub fn remove(&mut self, name: &str) -> bool {
        let is_key =
            |(way, at)| way == Match::Exact && self.column(at).kind == ColumnType::Inferred;
        let is_json_key = self.find(name, 0).is_some_and(is_key);
        self.remove_matches(name, if is_json_key { Match::Exact } else { Match::Loose })
    }

    /// Drops the columns of exactly this name.
    #[doc(hidden)]
    pub fn remove_exact(&mut self, name: &str) {
        self.remove_matches(name, Match::Exact);
    }

    fn remove_matches(&mut self, name: &str, loosest: Match) -> bool {
        self.choose_form();
        let before = self.len();
        while let Some((_, at)) = self.find(name, 0).filter(|&(way, _)| way <= loosest) {
            match &mut self.0 {
                Form::Packed { packed, .. } => packed.remove(at),
                Form::Draft(draft) => draft.remove(at),
            }
        }
        self.len() < before
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        self.named_columns().iter().map(|column| column.name.as_str())
    }

    /// Whether [`Self::get`] finds a column by this name.
    #[must_use]
    pub fn contains(&self, name: &str) -> bool {
        self.find(name, 0).is_some()
    }

    /// The number of columns.
    #[inline]
    #[must_use]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Packed { packed, .. } => packed.columns.len(),
            Form::Draft(draft) => draft.len(),
        }
    }

    /// Whether there are no columns.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn columns(&self) -> &Arc<Columns> {
        &self.packed().columns
    }

    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn cells(&self) -> Values<'_> {
        Values::trusted(self.packed().body())
    }

    #[doc(hidden)]
    #[inline(always)]
    #[must_use]
    pub fn cell(&self, index: usize) -> Value<'_> {
        self.packed().cell(index)
    }

    #[inline(always)]
    fn packed(&self) -> &Packed {
        match &self.0 {
            Form::Packed { packed, .. } => packed,
            Form::Draft(draft) => draft.packed(),
        }
    }

    /// A list that has its names, though perhaps not their types.
    fn named_columns(&self) -> &Columns {
        match &self.0 {
            Form::Draft(draft) if let Some(columns) = draft.same_names() => columns,
            _ => self.columns(),
        }
    }

    /// The first of the columns that answer to `name` best, from the place `from` on.
    fn find(&self, name: &str, from: usize) -> Option<(Match, usize)> {
        let at = match &self.0 {
            Form::Packed { packed: Packed { columns, .. }, .. } => {
                let places = columns.candidates(name).iter().copied().filter(|&at| at >= from);
                find_name(name, places.map(|at| (at, columns[at].name.as_str())))
            }
            Form::Draft(draft) => {
                let places = draft.candidates(name).filter(|&at| at >= from);
                find_name(name, places.map(|at| (at, draft.column(at).name.as_str())))
            }
        }?;
        Some((if self.column(at).name == name { Match::Exact } else { Match::Loose }, at))
    }

    /// The column at a place that [`Self::find`] gave.
    fn column(&self, at: usize) -> &Column {
        match &self.0 {
            Form::Packed { packed, .. } => &packed.columns[at],
            Form::Draft(draft) => draft.column(at),
        }
    }

    /// Takes the form that suits one more change. Places from before no longer hold.
    fn choose_form(&mut self) {
        match &mut self.0 {
            Form::Packed { changes, .. } if *changes < MOST_CHANGES_IN_PLACE => *changes += 1,
            Form::Packed { packed, .. } if packed.columns.len() > MOST_COLUMNS_CHANGED_IN_PLACE => {
                self.0 = Form::Draft(Box::new(Draft::of(packed)));
            }
            Form::Draft(draft) if draft.is_mostly_garbage() => {
                **draft = Draft::of(&mut draft.pack());
            }
            _ => {}
        }
    }

    /// Begins a change that appends a cell to these bytes.
    fn bytes_to_change(&mut self) -> &mut Vec<u8> {
        self.choose_form();
        self.bytes_mut()
    }

    fn bytes_mut(&mut self) -> &mut Vec<u8> {
        match &mut self.0 {
            Form::Packed { packed, .. } => &mut packed.bytes,
            Form::Draft(draft) => draft.bytes_mut(),
        }
    }

    /// Each name, with its cell in a form that is equal exactly when the values are.
    fn comparable(&self) -> impl Iterator<Item = (&str, (u8, &[u8]))> {
        let packed = self.packed();
        let end = packed.body().len();
        let cells = (0..self.len())
            .map(move |at| encoding::comparable(&packed.bytes[packed.range(at, end)]));
        self.names().zip(cells)
    }
}

/// The second meaning of a value that a `T` has refused.
#[cold]
fn get_otherwise<'a, T: Deserialize<'a>>(cell: Value<'a>, kind: &'a ColumnType) -> Option<T> {
    match cell {
        // A quoted blank is text to a string, and missing to a number.
        Value::Untyped { text, .. } if text.trim().is_empty() => missing(),
        Value::Timestamp { nanos, .. }
            if matches!(
                kind.data_type(),
                DataType::Leaf(LeafType::Timestamp(_, Zone::Unstated))
            ) =>
        {
            let instant = Value::Timestamp { nanos, utc: true };
            T::deserialize(instant.reader::<Mismatch>(kind.text_options())).ok()
        }
        _ => None,
    }
}

#[cold]
fn unreadable(name: &str, cell: Value<'_>, wanted: &str, cause: &Mismatch) -> Error {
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
        fn by_name(row: &Row) -> Vec<(&str, (u8, &[u8]))> {
            let mut columns = Vec::from_iter(row.comparable());
            columns.sort_by_key(|&(name, _)| name);
            columns
        }
        self.comparable().eq(other.comparable())
            || self.len() == other.len()
                && !self.names().eq(other.names())
                && by_name(self) == by_name(other)
    }
}

impl Eq for Row {}

impl Hash for Row {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let column = |(name, (tag, cell)): (&str, (u8, _))| {
            xxh3_64_with_seed(cell, xxh3_64(name.as_bytes()) ^ u64::from(tag))
        };
        state.write_u64(self.comparable().map(column).fold(0, u64::wrapping_add));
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
