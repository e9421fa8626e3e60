//! Deserializes one row: a struct or map by its header, and anything else by position.

use flume_core::record::{Scalar, is, is_decimal, is_option, make, tuple_width};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::batch::Batch;
use super::cell::Cell;
use super::columns::Binding;
use flume_io::source::fault::Fault;

/// Forwards each request for a plain value to the next cell.
macro_rules! next_cell {
    ($($method:ident($($name:ident: $kind:ty),*))*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, $($name: $kind,)* visitor: V) -> Result<V::Value, Fault> {
            self.take()?.$method($($name,)* visitor)
        }
    )*};
}

/// A row, or the columns of it that one field spans.
pub(super) struct RowCells<'r> {
    batch: &'r Batch<'r>,
    /// The offset of each cell, and of what follows the last.
    starts: &'r [u32],
    /// The first column that has not been read.
    pub(super) used: usize,
    scope: Scope,
}

/// How a struct or a map would find its fields here.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// It is the whole record, whose columns have been bound.
    Record,
    /// By what follows this many dots in the columns' names, as `city` does in `address.city`.
    Nested(usize),
    Position,
    /// By position, once an `Option` has looked at all the columns.
    Optional,
}

impl<'r> RowCells<'r> {
    #[inline(always)]
    pub(super) fn new(batch: &'r Batch<'r>) -> Self {
        Self { batch, starts: batch.row_starts(), used: 0, scope: Scope::Record }
    }

    #[inline(always)]
    pub(super) fn width(&self) -> usize {
        self.starts.len() - 1
    }

    /// A column past the last is one that a folder names.
    #[inline(always)]
    pub(super) fn cell(&self, column: usize) -> Cell<'r> {
        let (start, next) = match self.starts.get(column..column.wrapping_add(2)) {
            Some(&[start, next]) => (start, next),
            _ => folder_cell(self.batch, column),
        };
        Cell { batch: self.batch, start, end: next - 1 }
    }

    #[inline(always)]
    fn take(&mut self) -> Result<Cell<'r>, Fault> {
        if self.used == self.width() {
            return Err(too_short(self.used));
        }
        if let Scope::Nested(_) = self.scope {
            return Err(Fault::new("the field is one value, but this column is named as a part"));
        }
        self.used += 1;
        Ok(self.cell(self.used - 1))
    }

    /// Takes all the columns that are left.
    #[inline(always)]
    fn rest(&mut self) -> Self {
        let rest = Self { ..*self };
        self.used = self.width();
        rest
    }

    #[inline(always)]
    fn has_names(&self) -> bool {
        self.scope != Scope::Position && !self.batch.columns.names.is_empty()
    }

    #[inline(always)]
    fn by_name(&mut self) -> ByName<'r> {
        ByName { bound: &self.batch.columns.bound, row: self.rest(), value: None }
    }
}

/// Out of line, so that it takes the place of the check of an index that a file's own cells need.
#[cold]
#[inline(never)]
fn folder_cell(batch: &Batch<'_>, column: usize) -> (u32, u32) {
    let folder = column - batch.columns.names.len();
    (batch.folder_starts[folder], batch.folder_starts[folder + 1])
}

#[cold]
fn too_short(cells: usize) -> Fault {
    Fault::new(format_args!("the row has {cells} cells, too few for the record")).in_column(cells)
}

impl<'de> Deserializer<'de> for &mut RowCells<'de> {
    type Error = Fault;

    next_cell! {
        deserialize_bool() deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_i128() deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_u128() deserialize_f32() deserialize_f64() deserialize_char() deserialize_str()
        deserialize_string() deserialize_bytes() deserialize_byte_buf() deserialize_unit()
        deserialize_identifier() deserialize_ignored_any() deserialize_unit_struct(name: &'static str)
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.has_names() && !is_decimal::<V::Value>() {
            return visitor.visit_map(self.by_name());
        }
        self.take()?.deserialize_any(visitor)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let is_null = |column| column < self.width() && self.cell(column).is_null();
        let end = match self.scope {
            Scope::Nested(_) | Scope::Optional => self.width(),
            _ if may_span::<V::Value>() && is_null(self.used) => {
                self.used + tuple_width::<V::Value>()
            }
            _ => self.used + 1,
        };
        if (self.used..end).all(is_null) {
            self.used = end;
            return visitor.visit_none();
        }
        if matches!(self.scope, Scope::Record | Scope::Optional) {
            self.scope = Scope::Position;
        }
        visitor.visit_some(self)
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    #[inline(always)]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.scope = Scope::Position;
        visitor.visit_seq(ByPosition { row: self, is_fixed: false })
    }

    #[inline(always)]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.scope = Scope::Position;
        visitor.visit_seq(ByPosition { row: self, is_fixed: true })
    }

    #[inline(always)]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if !self.has_names() {
            return Err(Fault::new(
                "a map or a flattened struct must be the record, with a header",
            ));
        }
        visitor.visit_map(self.by_name())
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let columns = &*self.batch.columns;
        if self.scope == Scope::Record && !columns.sequence.is_empty() {
            let unread = self.batch.unread;
            visitor.visit_seq(InOrder { row: self.rest(), columns: &columns.sequence, unread })
        } else if self.has_names() {
            visitor.visit_map(self.by_name())
        } else {
            self.deserialize_seq(visitor)
        }
    }
}

/// Whether the `Option` type `T` may fill several cells.
#[inline(always)]
fn may_span<T>() -> bool {
    Scalar::of_option::<T>().is_none()
}

struct ByPosition<'a, 'r> {
    row: &'a mut RowCells<'r>,
    /// Whether the row must have another cell.
    is_fixed: bool,
}

impl<'de> SeqAccess<'de> for ByPosition<'_, 'de> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if !self.is_fixed && self.row.used == self.row.width() {
            return Ok(None);
        }
        match seed.deserialize(&mut *self.row) {
            Ok(value) => Ok(Some(value)),
            Err(fault) => Err(fault.in_column(self.row.used.saturating_sub(1))),
        }
    }

    /// An empty cell may be only the first of an optional struct's.
    #[inline(always)]
    fn next_element<T: serde::Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        let row = &mut *self.row;
        if is_option::<T>()
            && may_span::<T>()
            && row.used < row.width()
            && row.cell(row.used).is_null()
            && let Some(starts) = row.starts.get(..=row.used + row.batch.width_of::<T>())
            && starts.len() > row.used + 2
        {
            let mut part = RowCells { starts, scope: Scope::Optional, ..*row };
            let value = T::deserialize(&mut part);
            row.used = part.used;
            return value.map(Some).map_err(|fault| fault.in_column(row.used.saturating_sub(1)));
        }
        self.next_element_seed(std::marker::PhantomData)
    }
}

/// The column of each of a struct's fields.
struct InOrder<'r> {
    row: RowCells<'r>,
    columns: &'r [usize],
    /// A bit for each field from the next one on.
    unread: u64,
}

impl<'de> SeqAccess<'de> for InOrder<'de> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Some(&column) = self.columns.split_off_first() else { return Ok(None) };
        let is_unread = self.unread & 1 == 1;
        self.unread >>= 1;
        if is::<S::Value, String>() && is_unread {
            return Ok(Some(make(String::new())));
        }
        match self.row.cell(column).read(seed) {
            Ok(value) => Ok(Some(value)),
            Err(fault) => Err(fault.in_column(column)),
        }
    }

    // Serde's own version of this is not inlined into a struct of many fields.
    #[inline(always)]
    fn next_element<T: serde::Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        self.next_element_seed(std::marker::PhantomData)
    }
}

/// The fields that have columns, for a struct that lacks some or has others nested, or for a map.
struct ByName<'r> {
    row: RowCells<'r>,
    bound: &'r [Binding],
    /// The cells of the last key, and the number of their first column.
    value: Option<(RowCells<'r>, usize)>,
}

impl<'r> ByName<'r> {
    #[inline]
    fn advance(&mut self) -> Option<&'r str> {
        let (key, columns, scope) = if let Scope::Nested(dots) = self.row.scope {
            let (names, first) = (&self.row.batch.columns.names, self.row.used);
            let part = |name: &'r String, dots| name.trim().split('.').nth(dots);
            let key = part(names[..self.row.width()].get(first)?, dots).unwrap_or_default();
            let others = names[first + 1..self.row.width()].iter();
            self.row.used += 1 + others.take_while(|name| part(name, dots) == Some(key)).count();
            let scope = part(&names[first], dots + 1).map(|_| Scope::Nested(dots + 1));
            (key, first..self.row.used, scope)
        } else {
            let binding = self.bound.split_off_first()?;
            (binding.key.as_str(), binding.columns.clone(), binding.dots.map(Scope::Nested))
        };
        let (batch, scope) = (self.row.batch, scope.unwrap_or(Scope::Position));
        let (starts, used) = match columns.start.checked_sub(batch.columns.names.len()) {
            Some(folder) => (&batch.folder_starts[..folder + 2], folder),
            None => (&self.row.starts[..=columns.end], columns.start),
        };
        self.value = Some((RowCells { batch, starts, used, scope }, columns.start));
        Some(key)
    }
}

impl<'de> MapAccess<'de> for ByName<'de> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let key = self.advance();
        key.map(|key| seed.deserialize(BorrowedStrDeserializer::new(key))).transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let (mut value, column) =
            self.value.take().ok_or_else(|| Fault::new("a value came before its key"))?;
        seed.deserialize(&mut value).map_err(|fault| fault.in_column(column))
    }
}
